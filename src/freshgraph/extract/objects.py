"""Python values as cells, spelt as `cells.cell_of` does. Each goes by its own type, not its neighbours'."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

import pyarrow as pa

from freshgraph.compiler.cells import Kind
from freshgraph.errors import SourceError
from freshgraph.extract.collector import Collector, Ready
from freshgraph.extract.limits import MAX_DEPTH, MAX_MEMBERS

MAX_DIGITS = 1000

Cell = tuple[str | None, int]

_MISSING: Cell = (None, Kind.TEXT)
_CELL_TYPE = pa.struct({"text": pa.large_string(), "kind": pa.uint8()})
_PLAIN_TYPES = {
    str: pa.large_string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    date: pa.date32(),
}
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def add_objects(
    collector: Collector,
    place: str,
    header: Sequence[str],
    positions: dict[str, int],
    rows: Sequence[Sequence[Any]],
    first: int,
) -> None:
    """Add rows of Python values, numbered from `first`."""
    collector.add(place, header, positions, columns_of(rows, place, header), pa.arange(first, first + len(rows)))


def columns_of(rows: Sequence[Sequence[Any]], place: str, header: Sequence[str]) -> list[Any]:
    return [column_of(values, place, name) for name, values in zip(header, zip(*rows, strict=True), strict=True)]


def column_of(values: Sequence[Any], place: str, name: str) -> Any:
    try:
        if plain := _shared_type(values):
            with suppress(OverflowError):  # An integer of over 64 bits.
                return pa.array(values, plain)
        return Ready(pa.array([cell_of_object(value) for value in values], _CELL_TYPE))
    except (ValueError, OverflowError) as error:
        raise SourceError(f'{place}: column "{name}" cannot be read: {error}. Mend it at the source.') from error


def _shared_type(values: Sequence[Any]) -> Any:
    """The Arrow type that holds all the values exactly, if there is one. Arrow converts far faster."""
    types = set(map(type, values)) - {type(None)}
    if types == {datetime}:
        naive = {value.tzinfo is None for value in values if value}
        return pa.timestamp("us", None if naive.pop() else "UTC") if len(naive) == 1 else None
    return _PLAIN_TYPES.get(types.pop()) if len(types) == 1 else None


def cell_of_object(value: Any, depth: int = 0) -> Cell:
    """Raises ValueError, with the cause, for a value beyond the limits."""
    match value:
        case str():
            return value or None, Kind.TEXT
        case None:
            return _MISSING
        case bool():
            return "true" if value else "false", Kind.BOOLEAN
        case int():
            return str(int(value)), Kind.INTEGER
        case Decimal() if value.is_finite():
            return _decimal(value)
        case float() | Decimal():
            return _double(float(value)), Kind.DOUBLE
        case datetime() if value.utcoffset() is None:
            return _clock(value), Kind.LOCAL
        case datetime():
            return _clock(value.astimezone(UTC).replace(tzinfo=None)) + "Z", Kind.INSTANT
        case date():
            return value.isoformat(), Kind.DATE
        case time() if value.tzinfo is None:
            return _clock(value), Kind.TIME
        case timedelta():
            hours, rest = divmod(abs(value), timedelta(hours=1))
            minutes = _clock((datetime.combine(date.min, time()) + rest).time())[2:]
            return f"{'-' * (value < timedelta(0))}{hours:02}{minutes}", Kind.TEXT
        case bytes() | bytearray() | memoryview():
            return value.hex().upper() or None, Kind.BINARY
        case list() | tuple() | set() | frozenset():
            items = [{"text": text, "kind": kind} for text, kind in islice(_items(value, depth), MAX_MEMBERS + 1)]
            if len(items) > MAX_MEMBERS:
                raise ValueError(f"a list has over {MAX_MEMBERS:,} members")
            return _compact(items) if items else None, Kind.LIST
        case dict():
            return _json(value, depth), Kind.TEXT
    return str(value) or None, Kind.TEXT


def _decimal(value: Decimal) -> Cell:
    if abs(value.adjusted()) > MAX_DIGITS:
        raise ValueError(f"a number has over {MAX_DIGITS:,} digits")
    text = f"{value or abs(value):f}"
    return (text.rstrip("0").rstrip("."), Kind.DECIMAL) if "." in text else (text, Kind.INTEGER)


def _double(value: float) -> str:
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "INF" if value > 0 else "-INF"
    return str(int(value)) if value.is_integer() and abs(value) < 1e18 else repr(value)


def _clock(value: datetime | time) -> str:
    return value.isoformat(timespec="microseconds").rstrip("0").rstrip(".")


def _deeper(depth: int) -> int:
    if depth >= MAX_DEPTH:
        raise ValueError(f"a value is nested over {MAX_DEPTH} deep")
    return depth + 1


def _items(values: Any, depth: int) -> Iterator[Cell]:
    depth = _deeper(depth)
    for value in sorted(values, key=repr) if isinstance(values, set | frozenset) else values:
        if isinstance(value, list | tuple | set | frozenset):
            yield from _items(value, depth)
        else:
            yield cell_of_object(value, depth)


def _json(value: Any, depth: int) -> str:
    """One spelling for one value: keys in order, no spaces, every digit."""
    if isinstance(value, dict):
        depth = _deeper(depth)
        pairs = sorted((str(key), _json(each, depth)) for key, each in value.items())
        return "{" + ",".join(f"{_compact(key)}:{text}" for key, text in pairs) + "}"
    if isinstance(value, list | tuple):
        depth = _deeper(depth)
        return "[" + ",".join(_json(each, depth) for each in value) + "]"
    text, kind = cell_of_object(value, depth)
    if value is None or kind in (Kind.INTEGER, Kind.DECIMAL, Kind.DOUBLE, Kind.BOOLEAN):
        return text or "null"
    return _compact(text or "")
