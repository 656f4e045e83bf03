"""SQL that turns the JSON values of a Debezium row image into cells, by their schema if there is one."""

import hashlib
import json
import uuid
from base64 import b64encode
from typing import Any

from freshgraph.compiler.cells import MISSING, Kind, cell
from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, sql

Field = dict[str, Any]
"""One column, as a Kafka Connect schema describes it."""

_PLACEHOLDER = "__debezium_unavailable_value"
_UNCHANGED = cell(Sql("'?'"), Kind.UNCHANGED)
_MILLIS, _MICROS, _NANOS = "1, 1000", "1, 1", "1000, 1"
# By the last word of the logical type, which Debezium's names and Kafka Connect's share.
_FROM_NUMBERS = {
    "Date": "date_cell($v)",
    "Time": f"time_cell($v, {_MILLIS})",
    "MicroTime": f"time_cell($v, {_MICROS})",
    "NanoTime": f"time_cell($v, {_NANOS})",
    "Timestamp": f"timestamp_cell($v, {_MILLIS})",
    "MicroTimestamp": f"timestamp_cell($v, {_MICROS})",
    "NanoTimestamp": f"timestamp_cell($v, {_NANOS})",
}
_BY_NAME = {"ZonedTimestamp": "zoned_cell($v)", "Json": "json_cell($v)"} | dict.fromkeys(
    ("Point", "Geometry", "Geography"), "geometry_cell($v)"
)
_BY_TYPE = {
    "float": "float_cell($v)",
    "float32": "float_cell($v)",
    "double": "double_cell($v)",
    "float64": "double_cell($v)",
    "bytes": "bytes_cell($v)",
}


def _placeholders() -> list[str]:
    """What stands for a large value that an update left alone, in each type that Postgres can store out of line."""
    data = _PLACEHOLDER.encode()
    texts = [_PLACEHOLDER, b64encode(data).decode(), data.hex()]
    as_uuid = str(uuid.UUID(bytes=hashlib.md5(data, usedforsecurity=False).digest(), version=3))
    as_map = {_PLACEHOLDER: _PLACEHOLDER}
    values = [*texts, *([text] for text in texts), [as_uuid], list(data), as_map, _compact(as_map)]
    return list(map(_compact, values))


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def is_placeholder(value: Sql) -> Sql:
    return sql("(CAST($v AS VARCHAR) IN $all)", v=value, all=_placeholders())


def numeric_columns(mapping: Mapping) -> list[str]:
    """Those in which text that could be base64 must not pass for a number."""
    numeric = {column for column, spec in mapping.properties if _is_numeric(spec.obj_datatype)}
    return sorted(numeric.difference(mapping.key_columns, mapping.extract.decimals))


def _is_numeric(datatype: str | None) -> bool:
    return (datatype or "").lower().endswith(("integer", "int", "long", "short", "byte", "decimal", "double", "float"))


def image_cell(value: Sql, field: Field | None, decimals: int | str | None, *, numeric: bool) -> Sql:
    """`decimals` is the mapping's word on the column, which counts where the event has no schema."""
    if field:
        decoded = _typed(value, field)
    elif isinstance(decimals, int):
        decoded = _each(value, _decimal(Sql("member"), decimals), _decimal(value, decimals))
    elif numeric:
        decoded = _each(value, _unless_base64(Sql("member")), _unless_base64(value))
    else:
        decoded = sql("untyped_cell($v)", v=value)
    return sql(
        "CASE WHEN $left_out THEN $unchanged ELSE $cell END",
        left_out=is_placeholder(value),
        unchanged=_UNCHANGED,
        cell=decoded,
    )


def _each(value: Sql, member: Sql, single: Sql) -> Sql:
    return sql(
        "CASE WHEN starts_with($v, '[') THEN list_cell(list_transform(members($v), lambda member: $member))"
        " ELSE $single END",
        v=value,
        member=member,
        single=single,
    )


def _unless_base64(value: Sql) -> Sql:
    return sql("CASE WHEN could_be_base64($v) THEN as_cell($v, 0) ELSE plain_cell($v) END", v=value)


def _decimal(value: Sql, scale: int | None) -> Sql:
    template = "CASE WHEN is_string($v) THEN scaled_cell(bare($v), CAST($scale AS INTEGER)) ELSE plain_cell($v) END"
    return sql(template, v=value, scale=scale)


def _typed(value: Sql, field: Field) -> Sql:
    items = field.get("items")
    if not isinstance(items, dict):
        return _single(value, field)
    if "items" in items or _name(items) == "Json":
        return sql("untyped_cell($v)", v=value)
    return _each(value, _single(Sql("member"), items), MISSING)


def _single(value: Sql, field: Field) -> Sql:
    name = _name(field)
    if name == "Decimal":
        return _decimal(value, _parameter(field, "scale"))
    if name in _FROM_NUMBERS:
        return sql(f"CASE WHEN is_number($v) THEN {_FROM_NUMBERS[name]} ELSE plain_cell($v) END", v=value)
    template = "bits_cell($v, $width)" if name == "Bits" else _BY_NAME.get(name) or _BY_TYPE.get(str(field.get("type")))
    if template is None:
        return sql("plain_cell($v)", v=value)
    return sql(
        f"CASE WHEN CAST($v AS VARCHAR) <> 'null' THEN {template} ELSE $missing END",
        v=value,
        width=_parameter(field, "length"),
        missing=MISSING,
    )


def _name(field: Field) -> str:
    return str(field.get("name")).rpartition(".")[2]


def _parameter(field: Field, name: str) -> int | None:
    """None if it is absent, or stands for "no limit"."""
    parameters = field.get("parameters")
    text = str(parameters.get(name)) if isinstance(parameters, dict) else ""
    return int(text) if len(text) < 6 and text.removeprefix("-").isdecimal() else None
