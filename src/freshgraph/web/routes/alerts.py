"""Alerts, their records, and what the person on call can do about one."""

from datetime import UTC, date, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException
from fastapi.responses import Response

from freshgraph.errors import UsageError
from freshgraph.ledger.health import Alert
from freshgraph.web.download import CsvDownload
from freshgraph.web.paging import Paging
from freshgraph.web.visit import Shown, Text, Visit, Visiting, refuse_unseen

router = APIRouter(prefix="/alerts")


@router.get("")
def alert_list(visit: Visiting, page: int = 1) -> Response:
    alerts = [alert for alert in visit.project.alerts(include_resolved=True) if visit.visitor.may_read(alert.source)]
    alerts.sort(key=lambda alert: (alert.state == "resolved", alert.state != "firing"))
    paging = Paging(page, len(alerts))
    return visit.page("alerts", alerts=paging.of(alerts), paging=paging)


@router.get("/{alert_id}")
def alert_page(visit: Visiting, alert_id: str, page: int = 1) -> Response:
    project, alert = visit.project, _found(visit, alert_id)
    health = project.health(alert.source)
    sweep = next((each for each in health.sweeps if [each.id] == alert.swept[-1:]), None)
    paging = Paging(page, getattr(sweep.counts, alert.kind) if sweep else 0, 25)
    records = (
        list(project.discrepancies(alert.source, sweep.id, alert.kind, paging.size, paging.offset)) if sweep else []
    )
    reviews = project.reviews_by_id([record.id for record in records], alert.source) if records else []
    return visit.page(
        "alert",
        alert=alert,
        mapping=project.config.mappings.get(alert.source),
        sweep=sweep,
        records=records,
        reviews={review.id: review for review in reviews},
        open_reviews=project.review_counts().get(alert.source, {}),
        paging=paging,
        today=datetime.now(UTC).date(),
        day=timedelta(days=1),
    )


@router.get("/{alert_id}/records.csv")
def alert_records(visit: Visiting, alert_id: str) -> Response:
    alert = _found(visit, alert_id)
    if not alert.swept:
        raise HTTPException(404, "This kind of alert has no records.")
    records = visit.project.discrepancies(alert.source, alert.swept[-1], alert.kind)
    return CsvDownload(records, f"{alert.source}-{alert.kind}")


@router.post("/{alert_id}/acknowledge")
def acknowledge(visit: Visiting, alert_id: str, note: Text = "") -> Response:
    visit.project.acknowledge(_to_change(visit, alert_id).id, note, by=visit.visitor.name)
    return visit.done(f"/alerts/{alert_id}", "acknowledged")


@router.post("/{alert_id}/silence")
def silence(visit: Visiting, alert_id: str, until: Annotated[date, Form()], note: Text = "") -> Response:
    alert = visit.project.silence(_to_change(visit, alert_id).id, until, note, by=visit.visitor.name)
    return visit.done(f"/alerts/{alert_id}", "silenced" if alert.state == "silenced" else "unsilenced")


@router.post("/{alert_id}/accept")
def accept(visit: Visiting, alert_id: str, note: Text = "", sweep: Shown = None) -> Response:
    alert = _to_change(visit, alert_id)
    refuse_unseen(sweep, max(alert.swept, default=0))
    visit.project.accept(alert.id, note, by=visit.visitor.name)
    return visit.done(f"/alerts/{alert_id}", "accepted")


@router.post("/{alert_id}/repair")
def repair(visit: Visiting, alert_id: str, sweep: Shown = None) -> Response:
    alert = _to_change(visit, alert_id)
    if alert.kind != "missing_in_graph" or alert.resolved_at:
        raise UsageError("Only an open alert about records missing from the graph can be repaired this way.")
    latest = visit.project.health(alert.source).latest_sweep(alert.target or "")
    refuse_unseen(sweep, latest.id if latest else 0)
    result = visit.project.repair(alert.source, alert.target, by=visit.visitor.name)
    return visit.done(f"/alerts/{alert_id}", "repaired", n=result.repaired, lapsed=result.lapsed)


def _found(visit: Visit, alert_id: str) -> Alert:
    try:
        alert = visit.project.alert(alert_id)
    except UsageError as error:
        raise HTTPException(404, str(error)) from None
    visit.reading(alert.source)
    return alert


def _to_change(visit: Visit, alert_id: str) -> Alert:
    alert = _found(visit, alert_id)
    visit.writing([alert.source])
    return alert
