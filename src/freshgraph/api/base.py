"""What every part of the API shares: a project's config, its ledger and an engine for each call."""

import getpass
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from freshgraph.config.project import ProjectConfig, load_project
from freshgraph.engine.duck import UNREADABLE_FILE, open_engine
from freshgraph.errors import ConfigError
from freshgraph.files import Location
from freshgraph.ledger.draft import Draft, transact
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.storage import open_storage
from freshgraph.runs import Run

T = TypeVar("T")


class Base:
    def __init__(self, directory: Location | ProjectConfig | None = None) -> None:
        self.config = directory if isinstance(directory, ProjectConfig) else load_project(directory)
        self.ledger = Ledger(open_storage(self.config))

    def _named(self, sources: Iterable[str] | str) -> list[str]:
        """These sources, or all of them, provided that their mappings can be used."""
        names = [sources] if isinstance(sources, str) else list(dict.fromkeys(sources))
        if not names and self.config.broken:
            raise ConfigError(self.config.problems)
        return [self.config.mapping(name).source_name for name in names] or list(self.config.mappings)

    @contextmanager
    def _run(self) -> Iterator[Run]:
        with open_engine(self.config.settings.memory) as engine:
            try:
                yield Run(self.config, self.ledger, engine)
            except UNREADABLE_FILE:
                self.ledger.verify_head(engine.scratch)
                raise

    @contextmanager
    def _view(self) -> Iterator[Draft]:
        with self._run() as run:
            yield Draft(self.ledger, run.engine)

    def _change(self, change: Callable[[Draft], T]) -> T:
        with self._run() as run:
            return transact(self.ledger, run.engine, change)


def who(by: str | None) -> str:
    return by or getpass.getuser()
