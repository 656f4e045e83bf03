"""A window as a WHERE clause. It may let more through than the window holds, but never less."""

import math
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from freshgraph.config.mapping import Mapping
from freshgraph.extract.dialects import Holds
from freshgraph.extract.request import Window

Clause = tuple[str, list[Any]]

_DAY = timedelta(days=1)
_UNITS: dict[tuple[str, ...], int] = {("epoch_seconds",): 1, ("epoch_millis",): 1000}


def window_clause(mapping: Mapping, window: Window, column: str, holds: Holds, mark: str) -> Clause | None:
    """None where no bound is sure to be safe. `mark` is the driver's placeholder."""
    formats = mapping.extract.time_format
    start, end = window.start, window.end
    if isinstance(start, datetime) and not 1000 < start.year <= (end or start).year < 9999:
        return None

    def between(low: Any, high: Any, otherwise: str = "") -> Clause:
        test = f"{column} >= {mark}" + (f" AND {column} < {mark}" if high is not None else "")
        return f"({test}) OR {column} IS NULL{otherwise}", [low] if high is None else [low, high]

    if holds in (Holds.NUMBERS, Holds.ANYTHING) and (numbers := _numbers(window, formats)):
        other_types = f" OR typeof({column}) IN ('text', 'blob')" if holds is Holds.ANYTHING else ""
        return between(*numbers, other_types)
    if not isinstance(start, datetime):
        return None
    start, end = start.astimezone(UTC), end and end.astimezone(UTC)
    match holds:
        case Holds.INSTANTS:
            return between(start, end)
        case Holds.WALL_TIMES:
            # Near a change of clocks, either offset may be the one that a stamp is read with.
            zone = ZoneInfo(mapping.timezone)
            return between(min(_wall_times(start, zone)), end and max(_wall_times(end, zone)))
        case Holds.DATES | Holds.SOME_TIME:
            return between((start - _DAY).date(), end and (end + 2 * _DAY).date())
        case Holds.TEXT | Holds.ANYTHING if not formats:
            # Only text that starts with an ISO date sorts by time, and only to within its offset.
            clause, bounds = between((start - _DAY).date().isoformat(), None, f" OR {column} NOT LIKE {mark}")
            return clause, [*bounds, "____-__-__%"]
    return None


def _numbers(window: Window, formats: tuple[str, ...]) -> tuple[int, int | None] | None:
    if not isinstance(window.start, datetime):
        low = math.floor(window.start)
        return (low, None) if not formats and abs(low) < 2**63 else None
    if unit := _UNITS.get(formats):
        high = math.ceil(window.end.timestamp()) * unit if window.end else None
        return math.floor(window.start.timestamp()) * unit, high
    return None


def _wall_times(instant: datetime, zone: ZoneInfo) -> list[datetime]:
    nearby = (instant - _DAY, instant, instant + _DAY)
    return [instant.replace(tzinfo=None) + (each.astimezone(zone).utcoffset() or timedelta()) for each in nearby]
