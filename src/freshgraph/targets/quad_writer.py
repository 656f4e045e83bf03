"""Writes generations into an RDF store. Every step can be repeated, and the marker moves last."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context
from functools import partial

from freshgraph import progress
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, sql
from freshgraph.ledger.manifest import Manifest
from freshgraph.quadify.nquads import nquads
from freshgraph.resolve.weave import projection
from freshgraph.results import LoadResult
from freshgraph.targets.protocol import LOADING, Load, Marker, QuadStore
from freshgraph.targets.standing import Standing
from freshgraph.targets.transactions import transactions


class QuadWriter:
    def __init__(self, standing: Standing, target: QuadStore) -> None:
        self.standing, self.target, self.draft, self.engine = standing, target, standing.draft, standing.draft.engine
        self.name, self.names, self.parts = standing.name, standing.names, standing.parts
        self.goal = standing.marker_at(standing.head.published)
        self.loading = Marker(0, LOADING, self.goal.graphs)

    def disown(self) -> None:
        self.target.mark(self.names, self.loading)

    def resume(self) -> Load | None:
        # Giving up a stale bulk load overwrites the marker, which must therefore be ours.
        if (marker := self.target.marker(self.names)) and marker.complete:
            self.standing.check(marker)
        return self.target.resume(self.names)

    def turn(self) -> AbstractContextManager[None]:
        """Opening the store has taken it."""
        return nullcontext()

    def write(self) -> Load | Marker:
        marker = self.standing.checked_marker()
        if marker is None or not marker.complete or marker.graphs != self.goal.graphs:
            return self._rebuild()
        if marker.generation >= self.goal.generation:
            return marker
        generations = list(self.draft.ledger.changes_since(marker.generation, self.draft.head))
        if self.standing.needs_rebuild(marker, generations):
            return self._rebuild()
        with self.engine.on_worker():
            return self._written(*self._apply(generations), rebuilt=False)

    def finish(self, load: Load) -> None:
        self.target.finish(self.names, load)

    def _rebuild(self) -> Load:
        self.disown()
        self.target.clear(self.standing.graphs(), self.names, self.loading)
        latest = self.draft.ledger.manifest(self.goal.generation)
        # A first generation's changes are the whole graph, already rendered.
        whole = latest.changes and not latest.previous_change
        total, added = sum(segment.rows for segment in latest.changes) if whole else None, 0
        for quads in [Sql(f"FROM {self.draft.read(latest.changes)}")] if whole else projection(self.draft):
            wanted = self._spelled(sql("FROM ($quads) WHERE part IN $parts", quads=quads, parts=self.parts))
            with self.engine.on_worker():
                in_bulk = self.target.limits.bulk_from
                added += self._add(wanted, total, self.engine) if in_bulk else self._update(wanted)
        return self._written(added, 0, rebuilt=True)

    def _apply(self, generations: list[Manifest]) -> tuple[int, int]:
        engine = self.engine
        segments = [segment for each in generations for segment in each.changes]
        changes = sql("FROM $files WHERE part IN $parts", files=self.draft.read(segments), parts=self.parts)
        if generations[1:]:
            # The last word on each quad, even if it undoes an earlier one: an interrupted load may have applied that.
            # A file's name starts with its generation.
            changes = Sql(
                "SELECT arg_max(added, parse_filename(filename)) AS added, part, graph, subject, predicate, object"
                f" {changes} GROUP BY ALL"
            )
        engine.table("changes", changes := self._spelled(changes))
        [(added, removed, history, rewrites)] = engine.rows(
            "SELECT count(*) FILTER (added), count(*) FILTER (NOT added), count(*) FILTER (added AND part = 'sources'),"
            " count(*) FILTER (NOT added AND part = 'sources') FROM changes"
        )
        if history < (self.target.limits.bulk_from or math.inf):
            self._update(Sql("FROM changes"), added + removed)
            return added, removed
        in_bulk = "added AND part = 'sources'"
        with engine.beside() as other, ThreadPoolExecutor(1) as pool:
            add = partial(copy_context().run, self._add, Sql(f"FROM ({changes}) WHERE {in_bulk}"), history, other)
            # A store removes by value, so a removal could take a new spelling with it unless it goes first.
            adding = None if rewrites else pool.submit(add)
            self._update(Sql(f"FROM changes WHERE NOT ({in_bulk})"), added + removed - history)
            (adding or pool.submit(add)).result()
        return added, removed

    def _spelled(self, quads: Sql) -> Sql:
        return Sql(f"SELECT * REPLACE ({self.target.spelled(Sql('object'))} AS object) FROM ({quads})")

    def _update(self, changes: Sql, total: int | None = None) -> int:
        with progress.counted(f"{self.name}: updating quads", total) as count:
            for removed, added, quads in transactions(self.engine, changes, self.target.limits.update_quads):
                self.target.update(self.names, removed, added)
                count(quads)
        return count.done

    def _add(self, quads: Sql, total: int | None, engine: Engine) -> int:
        with progress.counted(f"{self.name}: loading quads", total) as count:
            self.target.add(self.names, nquads(engine, quads, count))
        return count.done

    def _written(self, added: int, removed: int, *, rebuilt: bool) -> Load:
        return Load(self.goal, LoadResult(self.name, self.goal.generation, added, removed, rebuilt))
