"""Tells a rise in a count from its noise.

The noise is the largest of three: that of counting (Poisson), a fixed share of the level, and what the series itself
has shown. A jump is the last point against the level before it; a climb is a line fitted to the last few points.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean, linear_regression

from freshgraph.config.alerts import AlertSettings

Point = tuple[datetime, float]

_LEVEL_POINTS = 12
_CLIMB_POINTS = (3, 4, 5, 6, 7, 8, 10, 13, 17, 22, 30, 40, 60)
_SLOPE_POINTS = 6
_SCATTER_POINTS = 4
# Narrower than the bar for firing, so that a count near that bar does not flap.
_BAND_SIGMAS = 2.5


@dataclass(frozen=True)
class Rise:
    sudden: bool
    level: float
    """Where the count was."""
    band: float
    """The top of its earlier band, to which it must come back."""
    since: datetime
    per_day: float


def find_rise(series: Sequence[Point], settings: AlertSettings) -> Rise | None:
    """Whether the last point of a series, which is in order of time, is a jump or the end of a climb."""
    if len(series) < 2:
        return None
    series = _since_last_fall(series[-_CLIMB_POINTS[-1] :], settings)
    value = series[-1][1]
    if value <= _band(min(value for _, value in series), settings):
        return None
    climbs = (_climb(series, points, settings) for points in reversed(_CLIMB_POINTS) if points <= len(series))
    for rise in (_jump(series[-_LEVEL_POINTS - 1 :], settings), *climbs):
        if (
            rise
            and value > rise.band
            and value - rise.level >= settings.min_rise
            and rise.per_day >= settings.min_slope * rise.level
        ):
            return rise
    return None


def slope_per_day(series: Sequence[Point]) -> float | None:
    """Over the last few points; None until they span a day."""
    recent = series[-_SLOPE_POINTS:]
    days = _days(recent)
    return linear_regression(days, [value for _, value in recent]).slope if days and days[-1] >= 1 else None


def _jump(series: Sequence[Point], settings: AlertSettings) -> Rise | None:
    *before, value = (value for _, value in series)
    level, bar = fmean(before), settings.sigmas * math.sqrt(1 + 1 / len(before))
    shown = _scatter(before)
    # A few points can overstate the noise, but half as much again as any of them is a jump regardless.
    past_noise = min(level + bar * shown, 1.5 * max(before))
    if _root(value) - _root(level) <= bar or value <= max(past_noise, level * (1 + bar * settings.jitter)):
        return None
    per_day = (value - level) / max(_days(series[-2:])[1], 1)
    # A level of 0 seen once may well be 1, and a band of 0 would then keep the alert open for good.
    return Rise(True, level, max(*before, _band(level + 1 / len(before), settings)), series[-2][0], per_day)


def _climb(history: Sequence[Point], points: int, settings: AlertSettings) -> Rise | None:
    series = history[-points:]
    days, values = _days(series), [value for _, value in series]
    if days[-1] == 0:
        return None
    slope, start = linear_regression(days, values)
    residuals = [value - start - slope * day for day, value in zip(days, values, strict=True)]
    freedom = len(series) - 2
    shown = math.sqrt(sum(each**2 for each in residuals) / freedom)
    noise = max(_noise(fmean(values), settings), shown, 1)
    clearance = slope * _spread(days) / settings.sigmas
    if clearance <= noise or values[-1] < values[-2] - noise:
        return None
    # A few points can line up by chance, so a climb must also clear what the count did before it.
    before = [value for _, value in history[: 1 - points][-_LEVEL_POINTS:]]
    if len(before) >= _SCATTER_POINTS and clearance <= _scatter(before):
        return None
    level = max(start, min(values))
    return Rise(False, level, _band(level + 1, settings), series[0][0], (values[-1] - level) / max(days[-1], 1))


def _since_last_fall(series: Sequence[Point], settings: AlertSettings) -> Sequence[Point]:
    """A count that was repaired, or has stayed lower for a while, is measured from its new level."""
    values = [value for _, value in series[:-1]]
    for start in range(len(values) - 1, 0, -1):
        earlier, later = min(values[max(start - 3, 0) : start]), max(values[start : start + 3])
        lasting = len(values) - start >= 3
        # Both ends of a single step are noisy.
        bar = settings.sigmas * (1 if lasting else math.sqrt(2))
        fell = _root(earlier) - _root(later) > bar and earlier > _band(later, settings)
        if fell and (lasting or later < earlier / 4):
            return series[start:]
    return series


def _days(series: Sequence[Point]) -> list[float]:
    return [(at - series[0][0]).total_seconds() / 86_400 for at, _ in series]


def _root(count: float) -> float:
    """Anscombe's transform, under which a count's noise has a standard deviation of 1 at any level."""
    return 2 * math.sqrt(count + 3 / 8)


def _noise(level: float, settings: AlertSettings) -> float:
    return max(math.sqrt(level), settings.jitter * level)


def _band(level: float, settings: AlertSettings) -> float:
    return level + min(_BAND_SIGMAS, settings.sigmas) * _noise(level, settings)


def _spread(values: Sequence[float]) -> float:
    return math.dist(values, [fmean(values)] * len(values))


def _scatter(values: Sequence[float]) -> float:
    """The standard deviation, widened where there are few values to tell it from."""
    freedom = len(values) - 1
    return _spread(values) / math.sqrt(freedom) * (1 + 1 / freedom) if freedom else 0
