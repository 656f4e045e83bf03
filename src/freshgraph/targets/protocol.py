"""What a store must do to be a target."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from freshgraph.compiler.names import Names
from freshgraph.engine.sql import Sql
from freshgraph.errors import TransientError
from freshgraph.results import LoadResult
from freshgraph.targets.query import Answer

LOADING = "loading"


@dataclass(frozen=True)
class Marker:
    """What a store says it holds. It is kept in the store, so that a wipe or a restore takes it along."""

    generation: int
    hash: str
    graphs: str
    epoch: str = field(default="", compare=False)
    """Changes with each rebuild, in a store that can be read meanwhile."""

    @property
    def complete(self) -> bool:
        return self.hash != LOADING


@dataclass(frozen=True)
class Load:
    goal: Marker
    result: LoadResult


@dataclass(frozen=True)
class Limits:
    update_quads: int
    """In one transaction, unless a single subject has more."""
    bulk_from: int | None = None
    """How many added quads make a bulk load worth its fixed cost, if the store has such a thing."""
    scan_records: int | None = None
    """The largest graph whose subjects can be listed. Where there is a limit, facts are never scanned for."""


class CutShort(TransientError):
    """An answer that is not whole. A smaller question may be answered."""


class Target(Protocol):
    """What every store does, however it is written."""

    limits: Limits

    def spelled(self, term: Sql) -> Sql:
        """An object as this store can hold it."""

    def marker(self, names: Names) -> Marker | None: ...

    def graphs(self) -> list[str]:
        """At least the dated graphs that the store's own meta graphs name."""

    def holds_any(self, graphs: list[str]) -> bool: ...

    def purge(self) -> None:
        """Clear what was removed out of the store's own files too, as far as a client can."""

    def write_subjects(self, graph: str, among: str | None, file: Path) -> None:
        """A graph's subjects, as SPARQL results in TSV. One may be listed more than once."""

    def write_facts(self, graph: str, subjects: str | None, predicates: list[str], file: Path) -> None:
        """A graph's triples as TSV, or only those of some subjects, given as IRIs with spaces between.

        A predicate that is in `predicates` may come back as its position there, from 1. Several threads may call this.
        """

    def query(self, sparql: str, names: Names, prefixes: dict[str, str]) -> Answer:
        """With `current` as the default graph."""

    def probe(self, names: Names) -> Iterator[str]:
        """Try each permission that a load needs, changing nothing, and say what is wrong with each that fails."""


class QuadStore(Target, Protocol):
    def mark(self, names: Names, marker: Marker) -> None:
        """Replace the marker, atomically."""

    def clear(self, graphs: list[str], names: Names, marker: Marker) -> None:
        """Empty these graphs but for `marker`, which is set already. Interrupted, it leaves that or nothing at all."""

    def update(self, names: Names, removed: list[str], added: list[str]) -> None:
        """Remove, then add, atomically. Both are SPARQL quad data, a `GRAPH` block for each graph."""

    def add(self, names: Names, nquads: Iterable[memoryview]) -> None:
        """In bulk, by the time that `finish` returns. It need not be atomic, and may run beside `update`."""

    def finish(self, names: Names, load: Load) -> None:
        """Complete what `add` began, then mark the goal. May raise LoadPending, for `resume` to carry on."""

    def resume(self, names: Names) -> Load | None:
        """Finish the load that this or another worker left running, if there is one. May raise LoadPending."""


class Writer(Protocol):
    """Writes a view of the ledger into one kind of store."""

    def disown(self) -> None:
        """Whatever the store holds, the next load replaces it."""

    def resume(self) -> Load | None:
        """Finish the load that was left running, if there is one. May raise LoadPending."""

    def turn(self) -> AbstractContextManager[None]:
        """Encloses `write` and `finish`."""

    def write(self) -> Load | Marker:
        """All but the marker. If the store is up to date, nothing is written and its own marker is returned."""

    def finish(self, load: Load) -> None:
        """Mark the goal. May raise LoadPending."""
