"""Reading the graph, now or at another time."""

import json
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

from freshgraph import progress
from freshgraph.api.arguments import Moment, as_moment
from freshgraph.api.base import Base, Known
from freshgraph.compiler.names import Names
from freshgraph.config.vocabulary import PREFIXES
from freshgraph.errors import TransientError, UsageError
from freshgraph.ledger.past import Past
from freshgraph.lookup.asking import ask
from freshgraph.lookup.describe import Entity, describe, known_record
from freshgraph.lookup.periods import Timeline, timeline_of
from freshgraph.lookup.search import Hit, search
from freshgraph.output import Location, Output, opened
from freshgraph.quadify.formats import write_rdf
from freshgraph.resolve.weave import projection
from freshgraph.results import Syntax
from freshgraph.shapes.derived import write_shapes
from freshgraph.targets.query import Answer
from freshgraph.temporal.arangodb import write_collections
from freshgraph.temporal.diff import differences
from freshgraph.temporal.events import EventsWritten, write_events

log = logging.getLogger(__name__)
_SYNTAXES: dict[str, Syntax] = {".trig": "trig", ".ttl": "turtle", ".jsonld": "jsonld"}


class Reading(Base):
    """`as_of` asks what was true at a time, and `known_at` goes by what the ledger knew at a time or generation."""

    def query(
        self, sparql: str, target: str | None = None, *, as_of: Moment | None = None, known_at: Known | None = None
    ) -> Answer:
        """Ask a target, or for another time or Postgres the ledger, with `current` as the default graph."""
        of_the_past = as_of is not None or known_at is not None
        if of_the_past and target:
            raise UsageError("A query at another time is answered from the ledger. Leave out the target.")
        if of_the_past or self.config.target(target)[1].type == "postgres":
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

    def export(
        self, out: Output, *, format: Syntax | None = None, as_of: Moment | None = None, known_at: Known | None = None
    ) -> int:
        """Write every graph, from the ledger alone, and return the number of quads. Turtle has only `current`.

        Without a `format`, the file's name decides, and failing that it is N-Quads.
        """
        syntax = format or _SYNTAXES.get(Path(str(out).lower().removesuffix(".gz")).suffix, "nquads")
        if syntax not in get_args(Syntax):
            raise UsageError(f'"{syntax}" is not a format. Formats: {", ".join(get_args(Syntax))}.')
        prefixes = {name: PREFIXES[name] for name in ("fg", "owl", "prov", "rdf", "schema", "xsd")}
        with self._view(as_of, known_at) as draft, opened(out) as stream, progress.counted("Exporting quads") as count:
            parts = projection(draft, only_current=syntax == "turtle")
            write_rdf(draft.engine, parts, stream, syntax, prefixes | self.config.settings.prefixes, count)
            return count.done

    def export_shapes(self, out: Output) -> int:
        """Write SHACL shapes and a vocabulary that follow from the mappings, as Turtle. Counts the node shapes."""
        self._named(())
        with self._view() as draft, opened(out) as stream:
            return write_shapes(draft, self.config, stream)

    def export_arangodb(self, folder: Location, *, known_at: Known | None = None) -> dict[str, int]:
        """Write vertices and edges with their valid times, for `arangoimport`. Returns each collection's size."""
        with self._view(known_at=known_at) as draft:
            return write_collections(draft, Path(folder))

    def show(self, source: str, *key: str | int, as_of: Moment | None = None, known_at: Known | None = None) -> Entity:
        """One record's entity, why each value won, and its history. A composite key is given part by part."""
        with self._view(as_of, known_at) as draft:
            return describe(known_record(draft, source, list(map(str, key))))

    def timeline(self, source: str, *key: str | int, known_at: Known | None = None, limit: int = 200) -> Timeline:
        """Each record, value and relationship that a record's entity has had, with its valid time."""
        with self._view(known_at=known_at) as draft:
            return timeline_of(known_record(draft, source, list(map(str, key))), limit)

    def diff(
        self,
        first: Known,
        second: Known,
        *,
        known: bool = False,
        as_of: Moment | None = None,
        known_at: Known | None = None,
        kinds: Iterable[str] | str = (),
    ) -> Iterator[dict[str, Any]]:
        """How `current` at the second valid time differs from the first. With `known`, both are known times."""
        buffers = self._differences(first, second, known, as_of, known_at, kinds)
        return (change for buffer in buffers for change in json.loads(b"[" + buffer[1:] + b"]"))

    def write_diff(
        self,
        out: Output,
        first: Known,
        second: Known,
        *,
        known: bool = False,
        as_of: Moment | None = None,
        known_at: Known | None = None,
        kinds: Iterable[str] | str = (),
    ) -> None:
        """Write what `diff` yields as a JSON array, a member to a line."""
        buffers = self._differences(first, second, known, as_of, known_at, kinds)
        # Taken first, so that a refusal leaves no half array.
        start = next(buffers, memoryview(b""))
        with opened(out) as stream:
            stream.write(b"[" + start[1:])
            for buffer in buffers:
                stream.write(buffer)
            stream.write(b"\n]\n")

    def _differences(
        self,
        first: Known,
        second: Known,
        known: bool,
        as_of: Moment | None,
        known_at: Known | None,
        kinds: Iterable[str] | str,
    ) -> Iterator[memoryview]:
        if (known_at if known else as_of) is not None:
            raise UsageError(
                "The two times are on one clock, and only the other can be fixed: "
                "give --known-at without --known, or --as-of with it."
            )
        head = self.ledger.head()
        sides = [(as_of, each) if known else (_valid_time(each), known_at) for each in (first, second)]
        clocks = [
            (None if valid is None else as_moment(valid), None if by is None else self._generation(by, head))
            for valid, by in sides
        ]
        wanted = [kinds] if isinstance(kinds, str) else list(kinds)

        def changes() -> Iterator[memoryview]:
            with self._run() as run:
                before, after = (Past(self.ledger, run.engine, head, as_of=valid, known=by) for valid, by in clocks)
                yield from differences(before, after, wanted)

        return changes()

    def events(self, out: Output, *, since: Known | None = None, until: Known | None = None) -> EventsWritten:
        """Write, as JSON Lines, the events of the generations after `since`, up to and with `until`."""
        with self._view() as draft:
            first = 0 if since is None else self._generation(since, draft.head)
            last = draft.head.generation if until is None else self._generation(until, draft.head)
            if first > last:
                raise UsageError(f"--since is at generation {first}, after --until at {last}. Swap them.")
            with opened(out) as stream:
                return write_events(draft, stream, first, last)

    def search(self, text: str, source: str | list[str] | None = None, limit: int = 50) -> list[Hit]:
        """Records whose key, or a value that they have had lately, holds the text, in any letter case."""
        with self._view() as draft:
            if isinstance(source, str) and source and source not in draft.head.sources:
                self.config.mapping(source)  # Names the nearest, if it is a typo.
            sources = source if isinstance(source, list) else [source] if source else sorted(draft.head.sources)
            return search(draft, text, sources, limit)


def _valid_time(given: Known) -> Moment:
    if isinstance(given, int) or (isinstance(given, str) and given.isdigit() and len(given) < 8):
        raise UsageError(f'"{given}" is not a time. Write it like 2024-03-05, or add --known to compare generations.')
    return given
