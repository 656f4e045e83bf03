"""The state of a whole project at a glance, from the ledger's small documents alone."""

from dataclasses import dataclass
from datetime import datetime

from freshgraph.config.cadence import freshness_target
from freshgraph.config.project import ProjectConfig
from freshgraph.health.freshness import Freshness, Loads, TargetStatus
from freshgraph.health.trend import slope_per_day
from freshgraph.ledger.alerts import all_alerts
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.health import Alert
from freshgraph.results import DRIFT, SweepCounts
from freshgraph.runs.erasures import unfinished


@dataclass(frozen=True)
class SourceStatus:
    records: int
    last_read_at: datetime | None
    freshness: Freshness
    swept_at: datetime | None
    counts: SweepCounts | None
    """Of the last sweep that succeeded, against the first target."""
    slopes: dict[str, float | None]
    """Records a day, over the last six sweeps."""
    open_reviews: dict[str, int]
    repaired: int
    """Findings mended, over all sweeps."""
    problem: str | None
    """Why its mapping cannot be used, or why its last sweep failed."""


@dataclass(frozen=True)
class Status:
    generation: int
    sources: dict[str, SourceStatus]
    targets: dict[str, TargetStatus]
    alerts: list[Alert]
    open_reviews: int
    open_erasures: list[str]


def project_status(draft: Draft, config: ProjectConfig, only: str | None = None) -> Status:
    loads = Loads(draft, config.settings.targets)
    live = (name for name in draft.head.sources if draft.state(name).records or draft.state(name).open_reviews)
    names = [only] if only else sorted({*config.mappings, *config.broken, *live})
    sources = {name: _source(draft, config, loads, name) for name in names}
    alerts = draft.health(only).alerts if only else all_alerts(draft)
    return Status(
        generation=draft.head.published,
        sources=sources,
        targets=loads.targets,
        alerts=sorted((each for each in alerts if not each.resolved_at), key=lambda each: each.fired_at),
        open_reviews=sum(sum(each.open_reviews.values()) for each in sources.values()),
        open_erasures=unfinished(draft.ledger.storage),
    )


def _source(draft: Draft, config: ProjectConfig, loads: Loads, name: str) -> SourceStatus:
    state, health, mapping = draft.state(name), draft.health(name), config.mappings.get(name)
    target = next(iter(config.settings.targets), "")
    latest = health.latest_sweep(target)
    sweeps = [each for each in health.series(target) if latest and each.at <= latest.at]
    errors = {each.target: each.error for each in health.sweeps if each.target in config.settings.targets}
    failure = next(filter(None, errors.values()), None)
    return SourceStatus(
        records=state.records,
        last_read_at=state.last_read_at,
        freshness=loads.freshness(name, freshness_target(mapping) if mapping else None),
        swept_at=sweeps[-1].at if sweeps else None,
        counts=sweeps[-1].counts if sweeps else None,
        slopes={kind: slope_per_day([(s.at, getattr(s.counts, kind)) for s in sweeps]) for kind in DRIFT},
        open_reviews=state.open_reviews,
        repaired=sum(sweep.repaired for sweep in health.sweeps),
        problem=str(config.broken[name]) if name in config.broken else failure,
    )
