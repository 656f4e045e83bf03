"""Brings a target to the ledger's generation. Every step can be repeated, and the marker moves last."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from freshgraph import progress
from freshgraph.config.targets import TargetSettings
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, sql
from freshgraph.errors import TargetMismatch
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.manifest import Manifest
from freshgraph.ledger.receipts import Receipt, Receipts
from freshgraph.quadify.names import Names
from freshgraph.quadify.nquads import dated_days, nquads
from freshgraph.resolve.weave import projection
from freshgraph.results import LoadResult
from freshgraph.targets.protocol import LOADING, Load, Marker, Target
from freshgraph.targets.transactions import transactions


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
        self.loading = Marker(0, LOADING, self.goal.graphs)

    def catch_up(self) -> LoadResult:
        """Raises LoadPending while the store loads in the background. The result then covers that load too."""
        # Giving up a stale bulk load overwrites the marker, which must therefore be ours.
        if (marker := self.target.marker(self.names)) and marker.complete:
            self._check(marker)
        earlier = self.target.resume(self.names)
        if earlier:
            self._leave_receipt(earlier.goal.generation, timed=not earlier.result.rebuilt)
        result = self._load()
        self._leave_receipt(result.generation, timed=not result.rebuilt)
        if earlier is None:
            return result
        added, removed = result.added + earlier.result.added, result.removed + earlier.result.removed
        return replace(result, added=added, removed=removed, rebuilt=result.rebuilt or earlier.result.rebuilt)

    def disown(self) -> None:
        """Whatever the store holds, the next load replaces it."""
        self.target.mark(self.names, self.loading)

    def checked_marker(self) -> Marker | None:
        """The store's marker, once it is known to be a generation of this ledger."""
        markers = (self.target.marker(Names(base)) for base in reversed(self.bases))
        marker = next(filter(None, markers), None)
        if marker is None and self.target.holds_any(self._graphs()):
            raise self._mismatch("has quads in this project's graphs but names no generation")
        if marker and marker.complete:
            self._check(marker)
        return marker

    def _check(self, marker: Marker) -> None:
        # Another worker may have committed and loaded since this one read the ledger.
        if marker.generation > self.head.generation and marker.generation > (end := self.ledger.head().generation):
            raise self._mismatch(f"is at generation {marker.generation}, but the ledger ends at {end}")
        if marker.hash != self.ledger.hash_of(marker.generation):
            raise self._mismatch(f"holds a generation {marker.generation} that is not this ledger's")

    def _load(self) -> LoadResult:
        marker = self.checked_marker()
        if marker is None or not marker.complete or marker.graphs != self.goal.graphs:
            return self._rebuild()
        if marker.generation >= self.goal.generation:
            return LoadResult(self.name, marker.generation, 0, 0, rebuilt=False)
        generations = list(self.ledger.changes_since(marker.generation, self.head))
        if any(each.purged for each in generations) or any(
            each.bases[-1:] != [self.names.base] for each in [*generations, self.ledger.manifest(marker.generation)]
        ):
            return self._rebuild()
        return self._finish(*self._apply(generations), rebuilt=False)

    def _rebuild(self) -> LoadResult:
        self.disown()
        self.target.clear(self._graphs(), self.names, self.loading)
        latest = self.ledger.manifest(self.head.published)
        # A first generation's changes are the whole graph, already rendered.
        whole = latest.changes and not latest.previous_change
        total, added = sum(segment.rows for segment in latest.changes) if whole else None, 0
        for quads in [Sql(f"FROM {self.draft.read(latest.changes)}")] if whole else projection(self.draft):
            wanted = self._spelled(sql("FROM ($quads) WHERE part IN $parts", quads=quads, parts=self.parts))
            added += self._add(wanted, total, self.engine) if self.target.limits.bulk_from else self._update(wanted)
        return self._finish(added, 0, rebuilt=True)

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

    def _finish(self, added: int, removed: int, *, rebuilt: bool) -> LoadResult:
        result = LoadResult(self.name, self.goal.generation, added, removed, rebuilt)
        self.target.finish(self.names, Load(self.goal, result))
        return result

    def _leave_receipt(self, generation: int, *, timed: bool) -> None:
        receipts, now = Receipts(self.ledger.storage, self.name), datetime.now(UTC)
        before = receipts.latest()
        if (reached := before.generation if before else 0) == generation:
            return
        lags: dict[str, list[tuple[float, int]]] = {}
        # Facts that a restored store is given again were not late the first time.
        for manifest in self.ledger.changes_since(reached, self.head) if timed and before else ():
            for source, times in manifest.commit_times.items() if manifest.generation <= generation else ():
                lags.setdefault(source, []).extend((max(now.timestamp() - at, 0), facts) for at, facts in times)
        receipts.add(Receipt(generation=generation, written_at=now, lags=lags))

    def _graphs(self) -> list[str]:
        """This project's, as far as the store or the ledger knows. A large store cannot be asked to list them all."""
        days = [(source, day) for source in self.head.sources for day in dated_days(self.draft, source)]
        listed, graphs = self.target.graphs(), set()
        for names in map(Names, self.bases):
            graphs |= {names.current, names.meta, *filter(names.owns, listed)}
            graphs |= {f"{names.dated_graphs(source)}{day}" for source, day in days}
        return sorted(graphs)

    def _mismatch(self, how: str) -> TargetMismatch:
        return TargetMismatch(
            f"The target {self.name} {how}, so nothing is loaded into it. If the ledger in {self.ledger.storage.root} "
            f"is the right one, run `freshgraph rebuild {self.name}`, which replaces this project's graphs there."
        )
