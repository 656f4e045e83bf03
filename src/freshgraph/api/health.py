"""Sweeps, alerts and upkeep."""

import datetime
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from freshgraph.api.arguments import Day, as_date
from freshgraph.api.base import Base, who
from freshgraph.errors import FreshgraphError, UsageError
from freshgraph.health import notices
from freshgraph.health.findings import Discrepancy, discrepancies, find_sweep
from freshgraph.health.monitor import check_sources
from freshgraph.health.repair import add_missing
from freshgraph.health.status import Status, project_status
from freshgraph.health.sweep import sweep
from freshgraph.instants import start_of
from freshgraph.ledger import alerts
from freshgraph.ledger.draft import Draft, transact
from freshgraph.ledger.health import Alert, Health, Note
from freshgraph.ledger.upkeep import Upkeep, maintain
from freshgraph.ledger.verify import Verified, verify
from freshgraph.results import RunResult, SweepCounts
from freshgraph.runs.run import Run

MAX_NOTE = 2000


@dataclass
class SweepResult:
    sources: dict[str, SweepCounts] = field(default_factory=dict)
    """As found, before any repair. A source whose sweep failed is not here."""
    alerts: list[Alert] = field(default_factory=list)
    """Those of these sources that are open now."""
    repaired: int = 0
    failed: list[str] = field(default_factory=list)


class Monitoring(Base):
    def reconcile(
        self,
        sources: Iterable[str] | str = (),
        date: Day | None = None,
        target: str | None = None,
        repair: bool = False,
    ) -> SweepResult:
        """Compare a fresh, full read of each source with what a target holds, by default the first target."""
        names, target = self._named(sources), self.config.target(target)[0]
        names = [name for name in names if sources or self.config.mapping(name).extract.full_read]
        day, result = as_date(date) if date else None, SweepResult()
        with self._run() as run:
            for name in names:
                with run.going_on():
                    swept = sweep(run, name, target, day)
                    result.sources[name] = counts = swept.counts or SweepCounts()
                    if (
                        (repair or self.config.mapping(name).repair)
                        and counts.missing_in_graph
                        and not swept.of_the_past
                    ):
                        self._repair(run, name, target, None)
            result.alerts = [alert for alert in self.alerts() if alert.source in names]
            result.repaired, result.failed = run.result.repaired, run.result.failed
            try:
                run.finish(load=bool(result.repaired))
            except FreshgraphError as error:
                error.result = result
                raise
        return result

    def repair(self, source: str, target: str | None = None, by: str | None = None) -> RunResult:
        """Add the records that the last sweep found missing from the graph."""
        self.config.mapping(source)
        with self._run() as run:
            self._repair(run, source, self.config.target(target)[0], who(by))
            return run.finish()

    def health(self, source: str) -> Health:
        """All of a source's sweeps and alerts."""
        return self.ledger.health(self.ledger.head(), source)

    def discrepancies(
        self, source: str, sweep: int | None = None, kind: str | None = None, limit: int | None = None, offset: int = 0
    ) -> Iterator[Discrepancy]:
        """The records that a sweep found, by default the last one."""
        with self._view() as draft:
            yield from discrepancies(draft, find_sweep(draft, source, sweep), kind, limit, offset)

    def status(self, source: str | None = None) -> Status:
        """Of every source, or of one."""
        with self._view() as draft:
            return project_status(draft, self.config, source)

    def check_health(self) -> list[Alert]:
        """Fire and resolve the alerts that need no sweep, and return all that are open."""
        with self._view() as draft:
            # Nearly always nothing changes, and then there is no need to wait for the ledger's writer.
            if check_sources(draft, self.config):
                transact(self.ledger, draft.engine, partial(check_sources, config=self.config))
        return self.alerts()

    def alerts(self, include_resolved: bool = False) -> list[Alert]:
        """The newest first."""
        head = self.ledger.head()
        every = (alert for source in head.health for alert in self.ledger.health(head, source).alerts)
        return sorted(
            (a for a in every if include_resolved or not a.resolved_at), key=lambda a: a.fired_at, reverse=True
        )

    def alert(self, alert_id: str) -> Alert:
        with self._view() as draft:
            return alerts.find_alert(draft, alert_id)

    def acknowledge(self, alert_id: str, note: str = "", by: str | None = None) -> Alert:
        return self._edit_alert(alert_id, note, by, lambda alert, made: setattr(alert, "acknowledged", made))

    def silence(self, alert_id: str, until: Day, note: str = "", by: str | None = None) -> Alert:
        """Send nothing for this source and kind of alert until the end of that UTC day. A past day lifts a silence."""
        day = as_date(until)
        if day.year > 9000:
            raise UsageError(f"{day} is too far off. Give an earlier date.")

        def edit(alert: Alert, made: Note) -> None:
            alert.silenced, alert.silenced_until = made, start_of(day + datetime.timedelta(days=1))

        return self._edit_alert(alert_id, note, by, edit)

    def accept(self, alert_id: str, note: str = "", by: str | None = None) -> Alert:
        """Resolve an alert by taking the count's new level as normal."""
        return self._edit_alert(alert_id, note, by, alerts.accept)

    def notify(self, send: notices.Send) -> int:
        """Call `send` for each notice that is due. Any that fail stay due, and TransientError is raised."""
        with self._run() as run:
            return notices.deliver(self.ledger, run.engine, self.config, send)

    def maintain(self) -> Upkeep:
        """Checkpoint, and remove abandoned batches and superseded files that are over a week old."""
        with self._run() as run:
            return maintain(self.ledger, run.engine)

    def verify(self) -> Verified:
        """Read every file that the ledger needs, and name each that is missing or not as it was written."""
        from freshgraph.catalog.store import Store

        found = verify(self.ledger)
        found.damage += Store(self.ledger.storage).damage()
        return found

    def _repair(self, run: Run, source: str, target: str, by: str | None) -> None:
        change = partial(add_missing, config=run.config, source=source, target=target, by=by)
        run.result.include(transact(self.ledger, run.engine, change))

    def _edit_alert(self, alert_id: str, note: str, by: str | None, edit: Callable[[Alert, Note], None]) -> Alert:
        if len(note) > MAX_NOTE:
            raise UsageError(f"A note can have up to {MAX_NOTE:,} characters.")

        def change(draft: Draft) -> Alert:
            alert = alerts.find_alert(draft, alert_id, must_be_open=True)
            edit(alert, Note(by=who(by), at=draft.now, text=note))
            draft.summary = f"{alert.source}: alert {alert.state}"
            return alert

        return self._change(change)
