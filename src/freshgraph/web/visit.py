"""One request by someone who has logged in: their project, their rights, and links that work under any prefix."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, Form, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from freshgraph.api.project import Project
from freshgraph.errors import ConfigError
from freshgraph.ledger.reviews import Review
from freshgraph.web.access import Visitor
from freshgraph.web.projects import current_project
from freshgraph.web.rendering import render

_OUTCOME = ("done", "n", "lapsed")
Text = Annotated[str, Form()]
Shown = Annotated[int | None, Form()]
"""The sweep that a form was drawn from. A script has seen no page, and may leave it out."""


@dataclass
class Visit:
    request: Request
    visitor: Visitor
    root: Path

    @cached_property
    def project(self) -> Project:
        try:
            return current_project(self.root)
        except ConfigError as error:
            # The mappings' problems come with it, and those quote sources that the visitor may not read.
            root = self.root.resolve()
            raise ConfigError(each for each in error.problems if Path(each.file).resolve().parent == root) from None

    @cached_property
    def sources(self) -> list[str]:
        """Those that the visitor may see, whether they have a mapping or only a past."""
        config = self.project.config
        every = {*config.mappings, *config.broken, *self.project.ledger.head().sources}
        return sorted(filter(self.visitor.may_read, every))

    def reading(self, source: str) -> None:
        if not self.visitor.may_read(source):
            raise HTTPException(403, "This belongs to a source whose DAG you may not read.")

    def writing(self, sources: Iterable[str]) -> None:
        for source in sources:
            self.reading(source)
            if not self.visitor.may_write(source):
                raise HTTPException(403, f"Only someone who may trigger the DAG of {source} can do this.")

    def chosen(self, source: str) -> list[str]:
        """The one source that a request names, or with no name all that the visitor may see."""
        if not source:
            return self.sources
        self.reading(source)
        if source not in self.sources:
            raise HTTPException(404, f'No source is called "{source}".')
        return [source]

    def url(self, path: str, **query: object) -> str:
        return str(self.request.scope["root_path"]) + _with_query(path, query)

    def path(self, path: str, **query: object) -> str:
        """Within the site."""
        return _with_query(path, query)

    def may_see(self, review: Review) -> bool:
        """A steward's review shows the values of all the records that it concerns."""
        return all(map(self.visitor.may_read, sources_of(review)))

    def here(self, **changes: object) -> str:
        """This page as a path within the site, without the outcome of the last action."""
        path = self.request.scope["path"].removeprefix(self.request.scope["root_path"])
        return _with_query(path, {**self.request.query_params, **dict.fromkeys(_OUTCOME), **changes})

    def page(self, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
        return render(template, status, visit=self, url=self.url, **values)

    def done(self, back: str, what: str, **figures: int) -> RedirectResponse:
        """Only a word and numbers travel, so that a link cannot make a page say anything else."""
        return RedirectResponse(self.url(within_site(back), done=what, **figures), 303)


def source_of(record: str) -> str:
    return record.partition("/")[0]


def sources_of(review: Review) -> set[str]:
    return {review.source, *map(source_of, review.detail.get("records", ()))}


def refuse_unseen(shown: int | None, latest: int) -> None:
    """A decision applies the latest sweep, which must be the one that the person looked at."""
    if shown not in (None, latest):
        raise HTTPException(
            409, "Another sweep has run since the one you looked at. Nothing was changed: look again, or sweep again."
        )


def within_site(path: str) -> str:
    return path if re.fullmatch(r"/([a-z]+(/[\w-]+)*)?(\?.*)?", path) else "/"


def _with_query(path: str, query: dict[str, object]) -> str:
    path, _, existing = path.partition("?")
    encoded = urlencode({name: value for name, value in (dict(parse_qsl(existing)) | query).items() if value})
    return f"{path}?{encoded}" if encoded else path


def _admitted(request: Request) -> Visit:
    visit: Visit = request.state.visit
    return visit


Visiting = Annotated[Visit, Depends(_admitted)]
