"""An alert's life: it fires, may be acknowledged or silenced, and resolves."""

from collections.abc import Iterator
from datetime import datetime

from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.errors import UsageError
from freshgraph.hashing import digest
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.health import Alert, Health, Note, Trouble
from freshgraph.results import DRIFT

RESOLVED_KEPT = 500


def watched_mapping(draft: Draft, config: ProjectConfig, source: str) -> Mapping | None:
    """A broken mapping is watched, and its people told, as it was when it last ran."""
    stored = draft.state(source).rendering if source in config.broken else None
    return stored.mapping if stored else config.mappings.get(source)


def open_alert(health: Health, kind: str, target: str | None = None) -> Alert | None:
    return next((each for each in health.alerts_of(kind, target) if not each.resolved_at), None)


def fire(health: Health, source: str, kind: str, target: str | None, trouble: Trouble, at: datetime) -> None:
    """A silence outlasts its alert, so that one which flaps stays quiet."""
    earlier = health.alerts_of(kind, target)
    silent = earlier and (earlier[-1].silenced_until or at) > at
    alert = Alert(
        id=digest(repr((source, kind, target, at, len(earlier))))[:12],
        source=source,
        kind=kind,
        target=target,
        fired_at=at,
        trouble=trouble,
        silenced=earlier[-1].silenced if silent else None,
        silenced_until=earlier[-1].silenced_until if silent else None,
    )
    forgotten = [each for each in health.alerts if each.resolved_at][:-RESOLVED_KEPT]
    health.alerts = [*(each for each in health.alerts if each not in forgotten), alert]


def resolve(alert: Alert, at: datetime, how: str) -> None:
    alert.resolved_at, alert.resolution = at, how


def all_alerts(draft: Draft) -> Iterator[Alert]:
    for source in draft.head.health:
        yield from draft.health(source).alerts


def find_alert(draft: Draft, alert_id: str, *, must_be_open: bool = False) -> Alert:
    # Looking for the id in a source's file is many times quicker than parsing years of its sweeps.
    quoted = f'"{alert_id}"'.encode(errors="replace")
    sources = (s for s, name in draft.head.health.items() if quoted in draft.ledger.document_text(name))
    alert = next((each for source in sources for each in draft.health(source).alerts if each.id == alert_id), None)
    if alert is None:
        raise UsageError(f'No alert has the id "{alert_id}". See `freshgraph alert list --all`.')
    if must_be_open and alert.resolved_at:
        raise UsageError(f"Alert {alert_id} is already resolved.")
    return alert


def accept(alert: Alert, note: Note) -> None:
    """Take the present level as normal. Later rises are measured from it."""
    if alert.kind not in (*DRIFT, "stale_rate"):
        raise UsageError(
            f"A {alert.kind} alert has no level to accept: it resolves when its cause is gone. Silence it."
        )
    alert.accepted = note
    resolve(alert, note.at, f"{note.by} accepted the new level.")
