"""How long facts take from the source's commit to the store's write."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate

from freshgraph.ledger.draft import Draft
from freshgraph.ledger.receipts import Receipts

WINDOW = timedelta(hours=24)
Lags = list[tuple[float, int]]


@dataclass(frozen=True)
class Freshness:
    """In seconds, over the last 24 hours; None if no regular run brought a fact."""

    facts: int
    p50: float | None
    p95: float | None
    worst: float | None
    target: float | None


@dataclass(frozen=True)
class TargetStatus:
    generation: int
    """As of its last load."""
    loaded_at: datetime | None
    behind: int
    """How many generations wait to be loaded."""
    lag: float
    """For how many seconds the oldest of them has."""


def percentiles(lags: Lags, target: timedelta | None) -> Freshness:
    ordered = sorted(lags)
    running = list(accumulate(facts for _, facts in ordered))
    p50, p95, worst = (
        ordered[bisect_left(running, share * running[-1])][0] if ordered else None for share in (0.5, 0.95, 1)
    )
    return Freshness(running[-1] if running else 0, p50, p95, worst, target.total_seconds() if target else None)


class Loads:
    """What the targets' receipts say. No store is opened, so this never waits for a load."""

    def __init__(self, draft: Draft, targets: Iterable[str]) -> None:
        self.written: dict[str, Lags] = defaultdict(list)
        self.waiting: dict[str, Lags] = defaultdict(list)
        self.targets: dict[str, TargetStatus] = {}
        for target in targets:
            receipts = Receipts(draft.ledger.storage, target)
            for receipt in receipts.between(draft.now - WINDOW, draft.now):
                for source, lags in receipt.lags.items():
                    self.written[source] += lags
            latest = receipts.latest()
            reached = latest.generation if latest else 0
            unloaded = list(draft.ledger.changes_since(reached, draft.head))
            # A target that has never been loaded is waiting for its first load, which is not lateness.
            for manifest in unloaded if latest else ():
                for source, times in manifest.commit_times.items():
                    self.waiting[source] += [(draft.now.timestamp() - at, facts) for at, facts in times]
            oldest = (unloaded[-1].committed_at if unloaded else None) or draft.now
            lag = max((draft.now - oldest).total_seconds(), 0)
            self.targets[target] = TargetStatus(reached, latest.written_at if latest else None, len(unloaded), lag)

    def freshness(self, source: str, target: timedelta | None) -> Freshness:
        """A fact that is overdue counts at its age so far, or a store that is down would look fresh."""
        overdue = [each for each in self.waiting[source] if target and each[0] > target.total_seconds()]
        return percentiles(self.written[source] + overdue, target)


def spoken(seconds: float | None) -> str:
    """A length of time in its largest fitting unit."""
    if seconds is None:
        return "-"
    size, unit = next(((s, u) for s, u in ((86_400, "d"), (3600, "h"), (60, "m")) if seconds >= 1.5 * s), (1, "s"))
    return f"{seconds / size:.1f}".removesuffix(".0") + unit
