"""Cells: the one form in which every source's values are compared, stored and rendered.

A cell is `STRUCT(text VARCHAR, kind UTINYINT)`. Its text is the value's canonical spelling, or NULL when the
value is missing, so no number passes through a float and a column may change type from one batch to the next.
"""

from enum import IntEnum
from typing import Any

from freshgraph.engine.sql import Sql, identifier, joined, sql


class Kind(IntEnum):
    """Stored in the ledger: never renumber."""

    TEXT = 0
    INTEGER = 1  # -7
    DECIMAL = 2  # 1.5, 0.5, 3
    DOUBLE = 3  # 1.5, 3, 1e+21, NaN, INF
    BOOLEAN = 4  # true
    DATE = 5  # 2024-03-05
    INSTANT = 6  # 2024-03-05T09:30:00.25Z
    LOCAL = 7  # 2024-03-05T09:30:00, in the mapping's time zone
    TIME = 8  # 09:30:00
    BINARY = 9  # 0AFF
    LIST = 10  # a JSON array of cells, none of them a list
    CONFLICT = 11  # what twins disagree on; it has no value
    UNCHANGED = 12  # a log left the value out, so the version before has it; its text is '?'
    ERASED = 13  # it named a record that has been erased; its text is NULL


STOPPED = 128
"""Added to the kind of a cell whose value a shape keeps out of the graph."""
CELL = Sql("STRUCT(text VARCHAR, kind UTINYINT)")
PREFIX = "c:"
CELLS_WITHHELD = "Cells that could belong to an unmapped column were not kept."

# A cast would round, where Python's drivers cut: the same instant must have the same cell.
_MICROSECONDS = "make_timestamp(epoch_ns($v) // 1000 - CAST(epoch_ns($v) % 1000 < 0 AS INTEGER))"
_SPELLINGS = {
    "boolean": (Kind.BOOLEAN, "CAST($v AS VARCHAR)"),
    "float": (Kind.DOUBLE, "double_text(CAST(CAST($v AS VARCHAR) AS DOUBLE))"),
    "double": (Kind.DOUBLE, "double_text($v)"),
    "date": (Kind.DATE, "CAST($v AS VARCHAR)"),
    "timestamp with time zone": (Kind.INSTANT, "instant_text(utc($v))"),
    "timestamptz_ns": (Kind.INSTANT, f"instant_text({_MICROSECONDS})"),
    "timestamp_ns": (Kind.LOCAL, f"local_text({_MICROSECONDS})"),
    "time_ns": (Kind.TIME, "CAST(CAST(left(CAST($v AS VARCHAR), 15) AS TIME) AS VARCHAR)"),
    "time": (Kind.TIME, "CAST($v AS VARCHAR)"),
    "blob": (Kind.BINARY, "nullif(hex($v), '')"),
}


def cell_column(column: str) -> Sql:
    """Where a source column's cells are kept, apart from our own columns, which start with `_`."""
    return identifier(PREFIX + column)


def cell(text: Sql, kind: Kind | Sql) -> Sql:
    code = kind if isinstance(kind, Sql) else int(kind)
    return sql("struct_pack(text := CAST($text AS VARCHAR), kind := CAST($code AS UTINYINT))", text=text, code=code)


MISSING = cell(Sql("NULL"), Kind.TEXT)


def cell_of(value: Sql, column_type: Any) -> Sql:
    """The cell for a value of a DuckDB type."""
    name = column_type.id
    if name in ("list", "array"):
        return cell(_list_text(value, column_type.children[0][1]), Kind.LIST)
    if name in ("struct", "map"):
        kind, spelling = Kind.TEXT, "CAST(to_json($v) AS VARCHAR)"
    elif name.endswith(("int", "integer")):
        kind, spelling = Kind.INTEGER, "CAST($v AS VARCHAR)"
    elif name == "decimal":
        kind, spelling = _decimal_spelling(**dict(column_type.children))
    elif name in _SPELLINGS:
        kind, spelling = _SPELLINGS[name]
    elif name.startswith("timestamp"):
        kind, spelling = Kind.LOCAL, "local_text(CAST($v AS TIMESTAMP))"
    else:
        kind, spelling = Kind.TEXT, "nullif(CAST($v AS VARCHAR), '')"
    return cell(sql(spelling, v=value), kind)


def _decimal_spelling(precision: int, scale: int) -> tuple[Kind, str]:
    if scale == 0:
        return Kind.INTEGER, "CAST($v AS VARCHAR)"
    if scale == precision:  # written with no zero before the point
        return Kind.DECIMAL, "decimal_text(CAST($v AS VARCHAR))"
    return Kind.DECIMAL, "without_zeros(CAST($v AS VARCHAR))"


def _list_text(value: Sql, item_type: Any) -> Sql:
    while item_type.id in ("list", "array"):
        value, item_type = sql("flatten($v)", v=value), item_type.children[0][1]
    item = cell_of(Sql("item"), item_type)
    return sql("nullif(CAST(to_json(list_transform($v, lambda item: $item)) AS VARCHAR), '[]')", v=value, item=item)


def cell_columns(columns: list[str], of: str = "") -> Sql:
    return joined(f"{of and of + '.'}{cell_column(column)}" for column in columns)
