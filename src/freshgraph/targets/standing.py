"""Where a target stands against one view of the ledger."""

from freshgraph.compiler.names import Names
from freshgraph.errors import TargetMismatch
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import Manifest
from freshgraph.quadify.nquads import dated_days
from freshgraph.targets.protocol import Marker, Target


class Standing:
    def __init__(self, draft: Draft, name: str, target: Target, parts: list[str], base: str) -> None:
        self.draft, self.ledger, self.head = draft, draft.ledger, draft.head
        self.name, self.target, self.parts = name, target, parts
        self.bases = self.head.bases or [base]
        self.names = Names(self.bases[-1])

    def marker_at(self, generation: int) -> Marker:
        return Marker(generation, self.ledger.hash_of(generation), " ".join(self.parts))

    def checked_marker(self) -> Marker | None:
        """The store's marker, once it is known to be a generation of this ledger."""
        markers = (self.target.marker(Names(base)) for base in reversed(self.bases))
        marker = next(filter(None, markers), None)
        if marker is None and self.target.holds_any(self.graphs()):
            raise self._mismatch("holds this project's graphs or tables but names no generation")
        if marker and marker.complete:
            self.check(marker)
        return marker

    def check(self, marker: Marker) -> None:
        # Another worker may have committed and loaded since this one read the ledger.
        if marker.generation > self.head.generation and marker.generation > (end := self.ledger.head().generation):
            raise self._mismatch(f"is at generation {marker.generation}, but the ledger ends at {end}")
        if marker.hash != self.ledger.hash_of(marker.generation):
            raise self._mismatch(f"holds a generation {marker.generation} that is not this ledger's")

    def needs_rebuild(self, marker: Marker, later: list[Manifest]) -> bool:
        """Whether these generations cannot be applied on top of the marker's."""
        bases = (each.bases[-1:] for each in [*later, self.ledger.manifest(marker.generation)])
        return any(each.purged for each in later) or any(base != [self.names.base] for base in bases)

    def graphs(self) -> list[str]:
        """This project's, as far as the store or the ledger knows. A large store cannot be asked to list them all."""
        with self.draft.engine.on_worker():
            days = [(source, day) for source in self.head.sources for day in dated_days(self.draft, source)]
        listed, graphs = self.target.graphs(), set()
        for names in map(Names, self.bases):
            graphs |= {names.current, names.meta, *filter(names.owns, listed)}
            graphs |= {f"{names.dated_graphs(source)}{day}" for source, day in days}
        return sorted(graphs)

    def _mismatch(self, how: str) -> TargetMismatch:
        return TargetMismatch(
            f"The target {self.name} {how}, so nothing is loaded into it. If the ledger in {self.ledger.storage.root} "
            f"is the right one, run `freshgraph rebuild {self.name}`, which replaces this project's data there."
        )
