"""Brings a target to the ledger's generation, and leaves a receipt."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import cast

from freshgraph.config.targets import TargetSettings
from freshgraph.engine.duck import Engine
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.receipts import Receipt, Receipts
from freshgraph.results import LoadResult
from freshgraph.targets.postgres.store import PostgresTarget
from freshgraph.targets.postgres.writer import TimelineWriter
from freshgraph.targets.protocol import Load, Marker, QuadStore, Target, Writer
from freshgraph.targets.quad_writer import QuadWriter
from freshgraph.targets.standing import Standing


class Loader:
    def __init__(
        self, ledger: Ledger, engine: Engine, name: str, settings: TargetSettings, target: Target, base: str
    ) -> None:
        self.ledger, self.name = ledger, name
        self.draft = Draft(ledger, engine)
        self.head = self.draft.head
        self.parts = sorted({*settings.graphs, "meta"})
        self.standing = Standing(self.draft, name, target, self.parts, base)
        self.names = self.standing.names
        self.goal = self.standing.marker_at(self.head.published)
        self.writer: Writer = (
            TimelineWriter(self.standing, target)
            if isinstance(target, PostgresTarget)
            else QuadWriter(self.standing, cast(QuadStore, target))
        )

    def catch_up(self) -> LoadResult:
        """Raises LoadPending while the store loads in the background. The result then covers that load too."""
        earlier = self.writer.resume()
        if earlier:
            self._leave_receipt(earlier.goal.generation, timed=not earlier.result.rebuilt)
        with self.writer.turn():
            result = self._finish(self.writer.write())
        self._leave_receipt(result.generation, timed=not result.rebuilt)
        if earlier is None:
            return result
        added, removed = result.added + earlier.result.added, result.removed + earlier.result.removed
        return replace(result, added=added, removed=removed, rebuilt=result.rebuilt or earlier.result.rebuilt)

    def disown(self) -> None:
        """Whatever the store holds, the next load replaces it."""
        self.writer.disown()

    def checked_marker(self) -> Marker | None:
        """The store's marker, once it is known to be of this ledger, at the last generation that changed quads."""
        marker = self.standing.checked_marker()
        return self._published(marker) if marker and marker.complete else marker

    def _finish(self, written: Load | Marker) -> LoadResult:
        if isinstance(written, Marker):
            return LoadResult(self.name, self._published(written).generation, 0, 0, rebuilt=False)
        self.writer.finish(written)
        return written.result

    def _published(self, marker: Marker) -> Marker:
        """A store of timelines marks every generation, but all targets are reported on the same scale."""
        published = self.ledger.manifest(marker.generation).published
        if published == marker.generation:
            return marker
        return replace(marker, generation=published, hash=self.ledger.hash_of(published))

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
