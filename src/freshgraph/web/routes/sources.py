"""The overview, and each source's page and chart."""

from fastapi import APIRouter
from fastapi.responses import Response

from freshgraph.hashing import digest
from freshgraph.health.status import SourceStatus
from freshgraph.ledger.health import Alert
from freshgraph.results import DRIFT
from freshgraph.web.charts import Size, counts_chart
from freshgraph.web.paging import Paging
from freshgraph.web.rendering import HEADERS
from freshgraph.web.visit import Visiting

router = APIRouter()


@router.get("/")
def overview(visit: Visiting, name: str = "", page: int = 1) -> Response:
    status = visit.project.status()
    sources = {source: state for source, state in status.sources.items() if visit.visitor.may_read(source)}
    alerts = sorted((alert for alert in reversed(status.alerts) if alert.source in sources), key=_in_hand)
    listed = sorted(
        (source for source in sources if name.strip().lower() in source.lower()),
        key=lambda source: _trouble(sources[source], [alert for alert in alerts if alert.source == source]),
        reverse=True,
    )
    paging = Paging(page, len(listed), 20)
    return visit.page(
        "overview",
        alerts=alerts,
        sources=sources,
        listed=paging.of(listed),
        paging=paging,
        name=name,
        targets=status.targets,
        open_reviews=sum(sum(state.open_reviews.values()) for state in sources.values()),
    )


@router.get("/sources/{source}")
def source_page(visit: Visiting, source: str, target: str = "", page: int = 1) -> Response:
    visit.chosen(source)
    project = visit.project
    health, target = project.health(source), project.config.target(target)[0]
    sweeps = [sweep for sweep in reversed(health.sweeps) if sweep.target == target]
    paging = Paging(page, len(sweeps), 20)
    return visit.page(
        "source",
        source=source,
        mapping=project.config.mappings.get(source),
        state=project.status(source).sources[source],
        target=target,
        charted=bool(health.series(target)),
        alerts=sorted(health.alerts, key=lambda alert: (not alert.resolved_at, alert.fired_at), reverse=True)[:10],
        sweeps=paging.of(sweeps),
        paging=paging,
    )


@router.get("/sources/{source}/chart.svg")
def chart(visit: Visiting, source: str, target: str = "", size: Size = "large") -> Response:
    visit.chosen(source)
    project = visit.project
    target = project.config.target(target)[0]
    headers = HEADERS | {
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
        "Cache-Control": "private, no-cache",
        # The ledger stores a source's sweeps and alerts under a new name whenever they change.
        "ETag": f'"{digest(repr((project.ledger.head().health.get(source), target)))}"',
    }
    if headers["ETag"] in visit.request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    health = project.health(source)
    return Response(counts_chart(health.series(target), health.alerts, size), 200, headers, "image/svg+xml")


def _in_hand(alert: Alert) -> bool:
    return alert.state != "firing"


def _trouble(state: SourceStatus, alerts: list[Alert]) -> tuple[int, ...]:
    """The greater, the sooner it needs a look."""
    fresh = state.freshness
    return (
        not all(map(_in_hand, alerts)),
        bool(alerts or state.problem),
        bool(fresh.p95 and fresh.target and fresh.p95 > fresh.target),
        sum(getattr(state.counts, kind, 0) for kind in DRIFT) + sum(state.open_reviews.values()),
    )
