"""The alerts that need no sweep: late facts, a stopped source, a held batch, a gap and stale versions."""

from datetime import timedelta
from statistics import median

from freshgraph.commit.gaps import check_gaps
from freshgraph.config.alerts import AlertSettings
from freshgraph.config.cadence import freshness_target, interval
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.sql import Sql
from freshgraph.extract.full_read import is_swept
from freshgraph.health.freshness import Loads, spoken
from freshgraph.health.trend import find_rise
from freshgraph.instants import start_of
from freshgraph.ledger.alerts import fire, open_alert, resolve, watched_mapping
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.health import Trouble
from freshgraph.ledger.reviews import list_reviews

RUN_TIME = timedelta(minutes=30)
MIN_STALE = 10


def check_sources(draft: Draft, config: ProjectConfig) -> bool:
    """Fire and resolve alerts in the draft, and say whether any did."""
    loads, changed = Loads(draft, config.settings.targets), False
    for source in {**draft.head.sources, **draft.head.health}:
        health, mapping = draft.health(source), watched_mapping(draft, config, source)
        for alert in health.alerts:
            gone = mapping is None or alert.target not in (None, *config.settings.targets)
            unswept = mapping and not is_swept(mapping) and alert.kind == "sweep_failed"
            if (gone or unswept) and not alert.resolved_at:
                resolve(alert, draft.now, "Its source, target or sweep was taken out of the project.")
                changed = True
        if mapping is None:
            continue
        changed |= check_gaps(draft, source)
        held = _held(draft, source)
        troubles = {
            "held": held,
            # One alert for each cause: a source whose batches are held has not stopped.
            "stopped": None if held else _stopped(draft, mapping),
            "freshness": _late(loads, mapping),
            "stale_rate": _stale(draft, source, config.settings.alerts.overridden_by(mapping.alerts)),
        }
        for kind, trouble in troubles.items():
            current = open_alert(health, kind)
            if trouble and not current:
                fire(health, source, kind, None, trouble, draft.now)
            elif current and not trouble:
                resolve(current, draft.now, _RECOVERIES[kind])
            elif current and trouble and kind == "held" and current.trouble != trouble:
                # The batch that it named has been decided or replaced.
                current.trouble, changed = trouble, True
            changed |= bool(trouble) != bool(current)
    draft.summary = "alerts checked"
    return changed


_RECOVERIES = {
    "held": "No batch is held any more.",
    "stopped": "The source is being read again.",
    "freshness": "The 95th percentile is within the target again.",
    "stale_rate": "The rate of stale versions is back in its earlier band.",
}


def _held(draft: Draft, source: str) -> Trouble | None:
    if not draft.state(source).open_reviews.get("batch"):
        return None
    holds = list_reviews(draft, [source], Sql("kind = 'batch' AND status = 'open'"))
    hold = next((each for each in reversed(holds) if each.detail["alerting"]), None)
    if hold is None:
        return None
    return Trouble(
        summary=f"The batch {hold.place} is held, and the graph is as it was before it.",
        cause=hold.cause,
        next_step="If the source is wrong, mend it and run again. "
        f"If it is right: `freshgraph review approve {hold.id}`.",
    )


def _stopped(draft: Draft, mapping: Mapping) -> Trouble | None:
    last, gap, target = draft.state(mapping.source_name).last_read_at, interval(mapping), freshness_target(mapping)
    if not (last and gap and target) or draft.now - last <= max(target, gap + RUN_TIME):
        return None
    return Trouble(
        summary=f"Nothing has been read for {spoken((draft.now - last).total_seconds())}, "
        f"since {last:%Y-%m-%d %H:%M} UTC. It should run at least every {spoken(gap.total_seconds())}.",
        cause="Its DAG is paused or failing, or the scheduler is not running it.",
        next_step=f"Open the DAG freshgraph_{mapping.source_name} and read its last run's log.",
        value=(draft.now - last).total_seconds(),
    )


def _late(loads: Loads, mapping: Mapping) -> Trouble | None:
    source = mapping.source_name
    found = loads.freshness(source, freshness_target(mapping))
    if found.p95 is None or found.target is None or found.p95 <= found.target:
        return None
    behind = [name for name, status in loads.targets.items() if status.behind]
    return Trouble(
        summary=f"Facts take {spoken(found.p95)} to reach the graph (95th percentile of {found.facts:,} in 24 hours; "
        f"median {spoken(found.p50)}, worst {spoken(found.worst)}). The target is {spoken(found.target)}.",
        cause=f"Changes wait to be loaded into {', '.join(behind)}."
        if behind and loads.waiting[source]
        else "Runs are late, failing or too far apart, or the source hands over rows long after it stamps them.",
        next_step=f"Look at the recent runs of freshgraph_{source}, and at how long their tasks took.",
        value=found.p95,
        band=found.target,
    )


def _stale(draft: Draft, source: str, settings: AlertSettings) -> Trouble | None:
    health = draft.health(source)
    accepted = [each.accepted.at.date() for each in health.alerts_of("stale_rate", None) if each.accepted]
    days = sorted((day, counts) for day, counts in draft.state(source).daily.items() if counts[0])
    days = [(day, counts) for day, counts in days if not accepted or day >= accepted[-1]]
    if not days:
        return None
    versions, stale = days[-1][1]
    if current := open_alert(health, "stale_rate"):
        if versions < MIN_STALE and days[1:]:
            # A new day's first few rows say too little on their own.
            versions, stale = (sum(each) for each in zip(days[-1][1], days[-2][1], strict=True))
        return current.trouble if stale / versions > (current.trouble.band or 0) else None
    # As counts on a day of ordinary size, so that a busy day is not a rise and counting noise still applies.
    usual = min(median(counts[0] for _, counts in days), versions)
    rise = find_rise([(start_of(day), usual * late / total) for day, (total, late) in days], settings)
    if not rise or stale < MIN_STALE:
        return None
    return Trouble(
        summary=f"Stale versions rose from {rise.level / usual:.1%} to {stale / versions:.1%} of new versions since "
        f"{rise.since:%Y-%m-%d} ({stale:,} of {versions:,} on {days[-1][0]}).",
        cause="Older versions arrive after newer ones: a replica lags, a clock is wrong, or old files are resent.",
        next_step="History has them and `current` is unharmed. Ask the source's owner what changed.",
        value=stale / versions,
        band=rise.band / usual,
        per_day=rise.per_day / usual,
    )
