"""What a DAG run reads, worked out from how it was started."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime

from croniter import croniter

from freshgraph.errors import UsageError
from freshgraph.extract.request import Window, whole_day
from freshgraph.instants import start_of


@dataclass(frozen=True)
class Reading:
    day: date
    """Fills `{ds}`."""
    window: Window | None = None
    """Set when the run asks for the past, and so must leave the watermark alone."""


def reading_for(
    *,
    backfill: bool,
    cron: str | None,
    logical_date: datetime | None,
    run_after: datetime,
    date_param: object = None,
) -> Reading:
    """Never looks at the clock, so a retry or a cleared run asks for the same as the first try."""
    # Asset-triggered runs, and manual ones by choice, have no logical date.
    moment = _plain_utc(logical_date or run_after)
    if backfill and cron:
        following = croniter(cron, moment).get_next(datetime)
        return Reading(moment.date(), Window(_boundary(cron, moment), _boundary(cron, following)))
    if backfill:
        return _whole_day(moment.date())
    if day := day_param(date_param):
        return _whole_day(day, by_hand=True)
    return Reading(moment.date())


def day_param(given: object) -> date | None:
    """A run's `date` parameter, if it has one."""
    if not given:
        return None
    with suppress(ValueError):
        if (day := date.fromisoformat(str(given))) < date.max:
            return day
    raise UsageError(f'The "date" parameter is "{given}". Write it like 2026-03-01.')


def _boundary(cron: str, tick: datetime) -> datetime:
    """Where a tick's window starts: a day's first reaches back to midnight, so whole days are read."""
    midnight = start_of(tick.date())
    return midnight if croniter(cron, tick).get_prev(datetime) < midnight else tick


def _whole_day(day: date, *, by_hand: bool = False) -> Reading:
    return Reading(day, whole_day(day, by_hand=by_hand))


def _plain_utc(moment: datetime) -> datetime:
    """Airflow hands out pendulum objects, which the core should not have to know."""
    return datetime.fromtimestamp(moment.timestamp(), UTC)
