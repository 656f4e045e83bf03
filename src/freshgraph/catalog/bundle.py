"""A partition's concepts as the pages of a valid bundle, keeping what has not changed."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from importlib.metadata import version

import yaml

from freshgraph.catalog.concepts import Concepts
from freshgraph.catalog.coverage import coverage
from freshgraph.catalog.markdown import Concept, moment, page, plain
from freshgraph.catalog.store import Folder, Page
from freshgraph.catalog.view import View
from freshgraph.errors import FreshgraphError

_LINK = re.compile(r"(?<!\\)\]\(([^)]+)\)")


@dataclass
class Bundle:
    pages: dict[str, Page] = field(default_factory=dict)
    regenerated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)

    @property
    def folders(self) -> list[Folder]:
        """Stored apart, so that a generation adds only those that changed."""
        folders: dict[str, Folder] = defaultdict(Folder)
        for path, each in sorted(self.pages.items()):
            folders[posixpath.dirname(path)].pages[path] = each
        return list(folders.values())


def build(view: View, before: dict[str, Page], inventoried: set[str], now: datetime) -> Bundle:
    """A concept is dirty from a change in one that it links to until its own source is next inventoried."""
    concepts, manifest, actor = list(Concepts(view)), coverage(view), f"freshgraph/{version('freshgraph')}"
    digests = {each.path: each.digest for each in (*concepts, manifest)}
    changed = {path for path, digest in digests.items() if path not in before or before[path].digest != digest}
    bundle = Bundle(regenerated=sorted(changed - {manifest.path}))
    bundle.removed = sorted(path for path, each in before.items() if each.digest and path not in digests)
    for each in (*concepts, manifest):
        old, dirty = before.get(each.path), set[str]()
        if old and each.path not in changed and each is not manifest:
            dirty = each.links & {*changed, *(() if inventoried.intersection(each.sources) else old.dirty)}
        generated_at = old.generated_at if old and each.path not in changed else now
        stale = [view.sources[name].stale_after for name in each.sources or view.sources]
        front = each.front | {
            "generated": {"by": actor, "at": moment(generated_at)},
            "stale_after": moment(min(filter(None, stale), default=generated_at)),
            "dirty": sorted(map(each.relative, dirty)),
        }
        text = page(front | each.passing, each.lines)
        bundle.pages[each.path] = Page(
            text=text, digest=digests[each.path], generated_at=generated_at, dirty=sorted(dirty)
        )
    bundle.pages |= _indexes([manifest, *concepts])
    validate({path: each.text for path, each in bundle.pages.items()})
    return bundle


def _indexes(concepts: list[Concept]) -> dict[str, Page]:
    entries: dict[str, dict[str, None]] = defaultdict(dict)
    for each in concepts:
        folder, name = posixpath.split(each.path)
        entries[folder][f"* [{plain(each.front['title'])}]({name}) - {plain(each.front['description'])}"] = None
        while folder:
            folder, name = posixpath.split(folder)
            entries[folder][f"* [{plain(name)}]({name}/)"] = None
    pages = {}
    for folder, lines in entries.items():
        body = [f"# {plain(posixpath.basename(folder) or 'Catalog')}", "", *lines, ""]
        text = "\n".join(body) if folder else page({"okf_version": "0.2"}, body)
        pages[posixpath.join(folder, "index.md")] = Page(text=text)
    return pages


def validate(pages: dict[str, str]) -> None:
    """OKF's rules of conformance, and beyond them that no link is dead."""
    for path, text in pages.items():
        front, body = re.fullmatch(r"(?s)(?:---\n(.*?\n)---\n)?(.*)", text).groups()  # type: ignore[union-attr]
        said = yaml.load(front or "{}", yaml.CSafeLoader)
        if posixpath.basename(path) == "index.md":
            is_sound = set(said) <= {"okf_version"} and all(line[:2] in ("# ", "* ", "") for line in body.split("\n"))
        else:
            is_sound = bool(said.get("type"))
        targets = (posixpath.normpath(posixpath.join(posixpath.dirname(path), each)) for each in _LINK.findall(body))
        if not is_sound or any(each not in pages and f"{each}/index.md" not in pages for each in targets):
            raise FreshgraphError(f"The bundle's {path} is not valid OKF, or has a dead link. Nothing was published.")
