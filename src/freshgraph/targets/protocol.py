"""What a store must do to be a target."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from freshgraph.quadify.names import Names


@dataclass(frozen=True)
class Marker:
    """What a store says it holds. It is kept in the store, so that a wipe or a restore takes it along."""

    generation: int
    hash: str
    graphs: str

    @property
    def complete(self) -> bool:
        return self.hash != LOADING


LOADING = "loading"


class Target(Protocol):
    max_update_quads: int

    def marker(self, names: Names) -> Marker | None: ...

    def mark(self, names: Names, marker: Marker) -> None:
        """Replace the marker, atomically."""

    def holds_any(self, owned: Callable[[str], bool]) -> bool:
        """Whether any of these graphs has a quad."""

    def clear(self, owned: Callable[[str], bool], names: Names, marker: Marker) -> None:
        """Empty these graphs but for `marker`. Interrupted, it leaves `marker` or nothing at all."""

    def add(self, nquads: Iterable[memoryview]) -> None:
        """In bulk. It need not be atomic."""

    def settle(self) -> None:
        """Finish whatever a whole load left for later, so that the next small one does not pay for it."""

    def update(self, removed: str, added: str) -> None:
        """Remove, then add, atomically. Both are SPARQL quad data."""

    def graphs(self) -> list[str]: ...

    def write_subjects(self, graph: str, file: Path) -> None:
        """A graph's subjects, as SPARQL results in TSV. One may be listed more than once."""

    def write_facts(self, graph: str, subjects: str | None, predicates: list[str], file: Path) -> None:
        """A graph's triples as TSV, or only those of some subjects, given as IRIs with spaces between.

        A predicate that is in `predicates` comes back as its position there, from 1. Several threads may call this.
        """
