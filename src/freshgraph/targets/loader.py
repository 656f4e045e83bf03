"""Brings a target to the ledger's generation. Every step can be repeated, and the marker moves last."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import UTC, datetime
from functools import partial

from freshgraph import progress
from freshgraph.config.targets import TargetSettings
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.errors import TargetMismatch
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.manifest import Manifest
from freshgraph.ledger.receipts import Receipt, Receipts
from freshgraph.quadify.names import Names
from freshgraph.quadify.nquads import nquads, projection
from freshgraph.results import LoadResult
from freshgraph.targets.protocol import LOADING, Marker, Target

# Below this a bulk load's fixed cost, and the small files it leaves in the store, outweigh its speed.
BULK_QUADS = 5000


class Loader:
    def __init__(
        self, ledger: Ledger, engine: Engine, name: str, settings: TargetSettings, target: Target, base: str
    ) -> None:
        self.ledger, self.engine, self.name, self.target = ledger, engine, name, target
        self.draft = Draft(ledger, engine)
        self.head = self.draft.head
        self.bases = self.head.bases or [base]
        self.names = Names(self.bases[-1])
        self.parts = sorted({*settings.graphs, "meta"})
        self.goal = Marker(self.head.published, ledger.hash_of(self.head.published), " ".join(self.parts))

    def catch_up(self) -> LoadResult:
        marker = self.checked_marker()
        if marker == self.goal:
            self._leave_receipt([])
            return LoadResult(self.name, self.goal.generation, 0, 0, rebuilt=False)
        if marker is None or not marker.complete or marker.graphs != self.goal.graphs:
            return self.rebuild()
        generations = list(self.ledger.changes_since(marker.generation, self.head))
        if any(
            each.bases[-1:] != [self.names.base] for each in [*generations, self.ledger.manifest(marker.generation)]
        ):
            return self.rebuild()
        added, removed = self._apply(generations)
        self.target.mark(self.names, self.goal)
        self._leave_receipt(generations)
        return LoadResult(self.name, self.goal.generation, added, removed, rebuilt=False)

    def checked_marker(self) -> Marker | None:
        """The store's marker, once it is known to be a generation of this ledger."""
        markers = (self.target.marker(Names(base)) for base in reversed(self.bases))
        marker = next(filter(None, markers), None)
        if marker is None and self.target.holds_any(self._owned):
            raise self._mismatch("has quads in this project's graphs but names no generation")
        if marker and marker.complete:
            if marker.generation > self.head.generation:
                raise self._mismatch(
                    f"is at generation {marker.generation}, but the ledger ends at {self.head.generation}"
                )
            if marker.hash != self.ledger.hash_of(marker.generation):
                raise self._mismatch(f"holds a generation {marker.generation} that is not this ledger's")
        return marker

    def rebuild(self) -> LoadResult:
        self.target.clear(self._owned, self.names, Marker(0, LOADING, self.goal.graphs))
        added = 0
        latest = self.ledger.manifest(self.head.published)
        # A first generation's changes are the whole graph, already rendered.
        whole = latest.changes and not latest.previous_change
        for quads in [Sql(f"FROM {self.draft.read(latest.changes)}")] if whole else projection(self.draft):
            total = sum(segment.rows for segment in latest.changes) if whole else None
            added += self._add(
                sql("FROM ($quads) WHERE part IN $parts", quads=quads, parts=self.parts), total, self.engine
            )
        if added >= BULK_QUADS:
            with progress.step(f"{self.name}: compacting"):
                self.target.settle()
        self.target.mark(self.names, self.goal)
        self._leave_receipt([])
        return LoadResult(self.name, self.goal.generation, added, 0, rebuilt=True)

    def _apply(self, generations: list[Manifest]) -> tuple[int, int]:
        engine = self.engine
        segments = [segment for each in generations for segment in each.changes]
        changes = sql("FROM $files WHERE part IN $parts", files=self.draft.read(segments), parts=self.parts)
        if generations[1:]:
            # The last word on each quad, even if it undoes an earlier one: an interrupted load may have applied that.
            # A file's name starts with its generation.
            changes = Sql(
                "SELECT arg_max(added, filename) AS added, part, graph, subject, predicate, object"
                f" {changes} GROUP BY ALL"
            )
        engine.table("changes", changes)
        [(added, removed, history, rewrites)] = engine.rows(
            "SELECT count(*) FILTER (added), count(*) FILTER (NOT added), count(*) FILTER (added AND part = 'sources'),"
            " count(*) FILTER (NOT added AND part = 'sources') FROM changes"
        )
        if history < BULK_QUADS:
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

    def _update(self, changes: Sql, total: int) -> None:
        """In bounded transactions, each with the whole of every subject in it."""
        self.engine.table(
            "updates",
            "SELECT hash(subject) % $count AS chunk, added, graph,"
            " concat(subject, ' ', predicate, ' ', object, ' .') AS triple FROM ($changes) ORDER BY chunk",
            count=(count := max(1, math.ceil(total / self.target.max_update_quads))),
            changes=changes,
        )
        with progress.step(f"{self.name}: updating quads", total) as advance:
            for chunk in range(count):
                graphs = self.engine.rows(
                    "SELECT added, concat('GRAPH ', graph, ' { ', string_agg(triple, chr(10)), ' }'), count(*)"
                    " FROM updates WHERE chunk = $chunk GROUP BY added, graph",
                    chunk=chunk,
                )
                self.target.update(
                    *(joined((text for added, text, _ in graphs if added == op), "\n") for op in (False, True))
                )
                advance(sum(size for *_, size in graphs))

    def _add(self, quads: Sql, total: int | None, engine: Engine) -> int:
        with progress.counted(f"{self.name}: loading quads", total) as count:
            self.target.add(nquads(engine, quads, count))
        return count.done

    def _leave_receipt(self, generations: list[Manifest]) -> None:
        receipts, now = Receipts(self.ledger.storage, self.name), datetime.now(UTC)
        before = receipts.latest()
        reached = before.generation if before else 0
        lags: dict[str, list[tuple[float, int]]] = {}
        # Facts that a restored store is given again were not late the first time.
        for manifest in (each for each in generations if each.generation > reached):
            for source, times in manifest.commit_times.items():
                lags.setdefault(source, []).extend((max(now.timestamp() - at, 0), facts) for at, facts in times)
        if reached != self.goal.generation:
            receipts.add(Receipt(generation=self.goal.generation, written_at=now, lags=lags))

    def _owned(self, graph: str) -> bool:
        return any(Names(base).owns(graph) for base in self.bases)

    def _mismatch(self, how: str) -> TargetMismatch:
        return TargetMismatch(
            f"The target {self.name} {how}, so nothing is loaded into it. If the ledger in {self.ledger.storage.root} "
            f"is the right one, run `freshgraph rebuild {self.name}`, which replaces this project's graphs there."
        )
