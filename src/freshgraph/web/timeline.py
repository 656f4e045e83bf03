"""Where an entity's periods lie on one axis of valid time, in per cent of its width."""

from dataclasses import dataclass
from datetime import UTC, datetime

from freshgraph.lookup.periods import Period

_MARGIN = 0.08
"""The share of the axis that lies after the last time on it, so that what is newest still shows."""
_THINNEST = 0.6


@dataclass(frozen=True)
class Bar:
    period: Period
    x: float
    width: float
    holds: bool
    """At the time that is being looked at."""


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    start: datetime
    end: datetime
    marker: float


def chart(periods: list[Period], moment: datetime) -> Chart:
    """An end in the future may run off the axis, so that the year 9999 does not squeeze out all the rest."""
    now = datetime.now(UTC)
    times = [moment, *(each.valid_from for each in periods)]
    times += [each.valid_to for each in periods if each.valid_to and each.valid_to <= now]
    start, end = min(times), max(times)
    seconds = max((end - start).total_seconds(), 1) / (1 - _MARGIN)

    def place(time: datetime | None) -> float:
        return 100 if time is None else min(round((time - start).total_seconds() / seconds * 100, 2), 100)

    bars = [
        Bar(
            each,
            place(each.valid_from),
            round(max(place(each.valid_to) - place(each.valid_from), _THINNEST), 2),
            each.valid_from <= moment and (each.valid_to is None or moment < each.valid_to),
        )
        for each in periods
    ]
    return Chart(bars, start, end, place(moment))
