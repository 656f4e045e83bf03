"""What the ledger keeps of a source's sweeps and alerts."""

from datetime import UTC, date, datetime

from pydantic import computed_field

from freshgraph.config.alerts import Notifier
from freshgraph.ledger.manifest import Segment, Stored
from freshgraph.results import SweepCounts


class Sweep(Stored):
    id: int
    """The generation that recorded it."""
    target: str
    at: datetime
    """When it ran, or the date that it was given."""
    error: str | None = None
    """Why the source or store could not be read whole. A failed sweep has no counts."""
    counts: SweepCounts | None = None
    alerting: dict[str, int] = {}
    """The three counts, less the edits that an on-schedule snapshot source has yet to read."""
    store_side: dict[str, int] = {}
    """Of each count, the records for which the store differs from the ledger."""
    samples: dict[str, list[str]] = {}
    """A few keys for each count."""
    records: int = 0
    """How many the source had."""
    day: date | None = None
    """The date that filled `{ds}`."""
    of_the_past: bool = False
    """It compared an older snapshot with history, so says nothing of the graph as it is."""
    read_at: datetime | None = None
    ledger_generation: int = 0
    rendering: str = ""
    findings: list[Segment] = []
    repaired: int = 0
    """How many of its findings have been mended since."""
    missing_added: bool = False
    """Whether its `missing_in_graph` findings have had their repair."""


class Trouble(Stored):
    """What is wrong, in words and figures."""

    summary: str
    cause: str
    next_step: str
    samples: list[str] = []
    value: float | None = None
    band: float | None = None
    """The value at or below which it is over."""
    per_day: float | None = None


class Note(Stored):
    by: str
    at: datetime
    text: str = ""


class Alert(Stored):
    id: str
    source: str
    kind: str
    """One of the three counts, or sweep_failed, freshness, stopped, held, gap, schema_drift or stale_rate."""
    target: str | None = None
    fired_at: datetime
    trouble: Trouble
    swept: list[int] = []
    """The sweeps that found the count above its band."""
    acknowledged: Note | None = None
    silenced: Note | None = None
    silenced_until: datetime | None = None
    accepted: Note | None = None
    resolved_at: datetime | None = None
    resolution: str | None = None
    told: list[Notifier] = []
    """Who has heard that it fired, and not yet that it resolved."""

    @property
    def latest_count(self) -> str | None:
        """Once a later sweep than the one that its summary tells of has found the count too."""
        return f"{self.trouble.value:,.0f}" if self.swept[1:] and self.trouble.value is not None else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> str:
        if self.resolved_at:
            return "resolved"
        if self.silenced_until and self.silenced_until > datetime.now(UTC):
            return "silenced"
        return "acknowledged" if self.acknowledged else "firing"


class Health(Stored):
    sweeps: list[Sweep] = []
    """In the order in which they were recorded."""
    alerts: list[Alert] = []

    def series(self, target: str) -> list[Sweep]:
        """The sweeps that succeeded and speak of the graph as it then was, in order of time."""
        return sorted(self._usable(target), key=lambda sweep: sweep.at)

    def latest_sweep(self, target: str) -> Sweep | None:
        """The last of those to be recorded, whose findings the open reviews stand for."""
        return next(reversed(self._usable(target)), None)

    def alerts_of(self, kind: str, target: str | None) -> list[Alert]:
        return [alert for alert in self.alerts if (alert.kind, alert.target) == (kind, target)]

    def _usable(self, target: str) -> list[Sweep]:
        return [sweep for sweep in self.sweeps if sweep.target == target and sweep.counts and not sweep.of_the_past]
