"""Reading the graph, now or at another time."""

import logging

from freshgraph import progress
from freshgraph.api.base import Base, Known
from freshgraph.errors import TransientError
from freshgraph.files import Moment, Output, opened
from freshgraph.quadify.names import Names
from freshgraph.quadify.nquads import nquads
from freshgraph.quadify.search import Hit, search
from freshgraph.resolve.describe import Entity, describe
from freshgraph.resolve.records import find_record
from freshgraph.resolve.weave import projection
from freshgraph.targets.query import Answer
from freshgraph.temporal.asking import ask

log = logging.getLogger(__name__)


class Reading(Base):
    """`as_of` asks what was true at a time, and `known_at` goes by what the ledger knew at a time or generation."""

    def query(
        self, sparql: str, target: str | None = None, *, as_of: Moment | None = None, known_at: Known | None = None
    ) -> Answer:
        """Ask a target, or for another time the ledger, with `current` as the default graph."""
        if as_of is not None or known_at is not None:
            with self._view(as_of, known_at) as draft:
                names = Names([self.config.settings.base, *draft.bases][-1])
                return ask(draft, sparql, names, self.config.settings.prefixes)
        name = self.config.target(target)[0]
        with self._run() as run, run.open_target(name) as store:
            loader = run.loader(name, store)
            marker = loader.checked_marker()
            if marker and not marker.complete:
                raise TransientError(f"{name} is part way through a whole load. Wait for it; any refresh resumes it.")
            if (held := marker.generation if marker else 0) != loader.goal.generation:
                log.warning(
                    "%s is at generation %d of %d; a refresh will catch it up.",
                    name,
                    held,
                    loader.goal.generation,
                )
            return store.query(sparql, loader.names, self.config.settings.prefixes)

    def export(self, out: Output, *, as_of: Moment | None = None, known_at: Known | None = None) -> int:
        """Write every graph as N-Quads, from the ledger alone, and return the number of quads."""
        with self._view(as_of, known_at) as draft, opened(out) as stream, progress.counted("Exporting quads") as count:
            for quads in projection(draft):
                for buffer in nquads(draft.engine, quads, count):
                    stream.write(buffer)
            return count.done

    def show(self, source: str, *key: str | int, as_of: Moment | None = None, known_at: Known | None = None) -> Entity:
        """One record's entity, why each value won, and its history. A composite key is given part by part."""
        with self._view(as_of, known_at) as draft:
            return describe(find_record(draft, source, list(map(str, key))))

    def search(self, text: str, source: str | list[str] | None = None, limit: int = 50) -> list[Hit]:
        """Records whose key, or a value that they have had lately, holds the text, in any letter case."""
        with self._view() as draft:
            sources = source if isinstance(source, list) else [source] if source else sorted(draft.head.sources)
            return search(draft, text, sources, limit)
