"""How often a source is meant to run."""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import pairwise

from croniter import croniter_range

from freshgraph.config.mapping import Mapping
from freshgraph.config.values import PRESETS

UNSCHEDULED_ALLOWANCE = timedelta(days=2)
_START = datetime(2024, 1, 1, tzinfo=UTC)


@cache
def longest_gap(cron: str) -> timedelta:
    """The longest wait between two runs, such as a weekday schedule's weekend."""
    minutes, hours, *days = PRESETS.get(cron, cron).split()
    # Days and times of day are looked at apart: together they can be half a million ticks a year.
    times = _ticks(f"{minutes} {hours} * * *", timedelta(days=1))
    weekly = days[:2] == ["*", "*"] and not {"#", "L"} & set(days[2].upper())
    dates = _ticks(f"0 0 {' '.join(days)}", timedelta(days=15 if weekly else 3000))
    overnight = max(_gaps(dates)) - (times[-1] - times[0])
    return max([overnight, *_gaps(times)])


def interval(mapping: Mapping) -> timedelta | None:
    """None for a source that runs by hand or on an asset."""
    schedule = mapping.schedule
    return longest_gap(schedule) if isinstance(schedule, str) and schedule != "manual" else None


def freshness_target(mapping: Mapping) -> timedelta | None:
    """The mapping's `freshness`, by default twice its interval."""
    gap = interval(mapping)
    return mapping.freshness or (gap and 2 * gap)


def allowance(mapping: Mapping) -> timedelta:
    """How long a change may wait for its run before the sweep calls it drift."""
    return freshness_target(mapping) or UNSCHEDULED_ALLOWANCE


def _ticks(cron: str, span: timedelta) -> list[datetime]:
    return list(croniter_range(_START, _START + span - timedelta(seconds=1), cron))


def _gaps(ticks: list[datetime]) -> list[timedelta]:
    return [later - earlier for earlier, later in pairwise(ticks)]
