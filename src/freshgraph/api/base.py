"""What every part of the API shares: a project's config, its ledger and an engine for each call."""

import getpass
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime

from freshgraph.api.arguments import Moment, as_moment
from freshgraph.config.project import ProjectConfig, load_project
from freshgraph.engine.duck import UNREADABLE_FILE, Engine, open_engine
from freshgraph.errors import ConfigError, LedgerError, TransientError, UsageError
from freshgraph.ledger.draft import Draft, transact
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.manifest import Manifest
from freshgraph.ledger.past import Past
from freshgraph.ledger.storage import open_storage
from freshgraph.output import Location
from freshgraph.runs.erasures import unfinished
from freshgraph.runs.run import Run

Known = Moment | int
"""A time, or the number of a generation."""


class Base:
    def __init__(self, directory: Location | ProjectConfig | None = None) -> None:
        self.config = directory if isinstance(directory, ProjectConfig) else load_project(directory)
        self.ledger = Ledger(open_storage(self.config))

    def _named(self, sources: Iterable[str] | str) -> list[str]:
        """These sources, or all of them, provided that their mappings can be used."""
        names = [sources] if isinstance(sources, str) else list(dict.fromkeys(sources))
        if not names and self.config.broken:
            raise ConfigError(self.config.problems)
        return [self.config.mapping(name).source_name for name in self.config.with_parts(names)] or list(
            self.config.mappings
        )

    def _engine(self, *, reading: bool) -> AbstractContextManager[Engine]:
        """A page or a look-up does not wait for a cluster."""
        settings = self.config.settings
        if reading or settings.engine == "duckdb":
            return open_engine(settings.memory)
        from freshgraph.engine.spark.engine import open_spark_engine

        return open_spark_engine(settings.spark, self.config.root, settings.memory)

    @contextmanager
    def _run(self, *, reading: bool = False) -> Iterator[Run]:
        began = datetime.now(UTC)
        with self._engine(reading=reading) as engine:
            try:
                yield Run(self.config, self.ledger, engine)
            except UNREADABLE_FILE:
                self.ledger.verify_head(engine.scratch)
                raise
            except LedgerError as error:
                if not self._erased_since(began):
                    raise
                raise TransientError(
                    f"Run again, since an erasure has been rewriting files. If this stays: {error}"
                ) from error

    def _erased_since(self, moment: datetime) -> bool:
        head = self.ledger.head()
        since = range(self.ledger.generation_at(moment, head) + 1, head.generation + 1)
        return bool(unfinished(self.ledger.storage)) or any(
            self.ledger.manifest(each).summary.startswith("erasure") for each in since
        )

    @contextmanager
    def _view(self, as_of: Moment | None = None, known_at: Known | None = None) -> Iterator[Draft]:
        head = self.ledger.head()
        valid = None if as_of is None else as_moment(as_of)
        known = None if known_at is None else self._generation(known_at, head)
        with self._run(reading=True) as run:
            yield Past(self.ledger, run.engine, head, as_of=valid, known=known)

    def _generation(self, known_at: Known, head: Manifest) -> int:
        # Eight digits are a date.
        if not (isinstance(known_at, int) or (isinstance(known_at, str) and re.fullmatch("[0-9]{1,7}", known_at))):
            return self.ledger.generation_at(as_moment(known_at), head)
        if not 0 <= int(known_at) <= head.generation:
            raise UsageError(f"There is no generation {known_at}: the last is {head.generation}. Give one, or a date.")
        return int(known_at)

    def _change[T](self, change: Callable[[Draft], T]) -> T:
        with self._run() as run:
            return transact(self.ledger, run.engine, change)


def who(by: str | None) -> str:
    return by or getpass.getuser()
