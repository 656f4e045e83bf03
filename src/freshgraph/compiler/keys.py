"""Gives each source row its key, version and time, or the reason why it has none."""

from freshgraph.compiler import lexical
from freshgraph.compiler.cells import MISSING, Kind, cell_column, cell_columns
from freshgraph.compiler.lexical import Value
from freshgraph.compiler.operations import UNKNOWN_OPERATION, events_in, operation_of
from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, all_of, any_of, joined, literal, sql

VERSION_LIMIT = 10**23
# A table that keeps its history often stamps the row that it closes and the one that it opens alike.
_UNLESS_ANOTHER_PASSES = (
    "FROM ($rows) QUALIFY _op = 'row' OR NOT bool_or(_op = 'row') OVER (PARTITION BY _key, _version)"
)
# A delete needs nothing derived but its key, stamps and reason.
_UNLESS_ONLY_AN_END = "CASE WHEN _op IS NULL OR _op = 'row' OR _end_in_doubt THEN _fault END"


def keyed_rows(mapping: Mapping) -> Sql:
    """`source_rows` with `_key`, `_version` and `_at`. A version is a number, or an instant in epoch seconds.

    They also have `_op` where a row can end its record.
    """
    extract = mapping.extract
    version_column = extract.version or extract.modified_at
    at: Sql = Sql("CAST(NULL AS TIMESTAMP)")
    version: Sql = Sql("CAST(NULL AS DECIMAL(38, 9))")
    if version_column:
        at = stamp_of(mapping, extract.modified_at or version_column)
        version = Sql("seconds_of(_at)")
    if extract.version:
        value = _stamp(mapping, extract.version)
        number = sql(
            "list_filter([TRY_CAST($n AS DECIMAL(38, 9))], lambda n: abs(n) < $limit)[1]",
            n=_number(value) if extract.operation else lexical.decimal(value),
            limit=VERSION_LIMIT,
        )
        version = Sql(f"coalesce({number}, seconds_of({lexical.timestamp(value)}))")
        if not extract.modified_at:
            at = Sql(f"CASE WHEN {number} IS NULL THEN {at} END")

    keyless = "_key IS NULL AND _op IS DISTINCT FROM 'truncate'" if extract.has_events else "_key IS NULL"
    faults = [(keyless, f"The row has no {' or '.join(mapping.primary_key)}. Fill in its key.")]
    source = Sql("source_rows")
    if operation := extract.operation_column:
        faults.append(("_op IS NULL", f"{operation} {UNKNOWN_OPERATION}"))
        source = Sql(f"(SELECT *, {operation_of(operation)} AS _op FROM source_rows)")
    if extract.watermark_column:
        remedy = 'Fill it in (in a query, with COALESCE), or state its spelling with "time_format:".'
        if extract.modified_at:
            faults.append(("_at IS NULL", f"{extract.modified_at} is empty or not a time. {remedy}"))
        faults.append(("_version IS NULL", f"{version_column} is empty, or neither number nor time. {remedy}"))
    if extract.has_events and (mapping.derive or mapping.filter):
        source = Sql(f"(SELECT * REPLACE ({_UNLESS_ONLY_AN_END} AS _fault) FROM {source})")
    if mapping.filter:
        source = _filtered(mapping, source)
    if version_column or not extract.has_events:
        source = sql("(SELECT *, $v AS _version FROM (SELECT *, $at AS _at FROM $rows))", v=version, at=at, rows=source)
    rows = sql(
        """
        SELECT _key, _version, _at, _place, _row, coalesce(_fault, CASE $faults END) AS _fault, $cells $op
        FROM (SELECT *, $key AS _key FROM $source) WHERE $states_something
        """,
        faults=joined((f"WHEN {test} THEN {literal(cause)}" for test, cause in faults), " "),
        cells=_cells(mapping),
        states_something=_states_something(mapping),
        key=Sql("CASE WHEN _fault IS NULL THEN _whole END") if mapping.keyless else key_of(mapping),
        op=Sql(", _op" if mapping.rows_can_end else ""),
        source=source,
    )
    if extract.has_events:
        rows = events_in(mapping, rows)
    elif mapping.rows_can_end:
        rows = sql(_UNLESS_ANOTHER_PASSES, rows=rows)
    if mapping.shared and mapping.rows_can_end and extract.versioned:
        return Sql(f"FROM ({rows}) WHERE _op IS DISTINCT FROM 'absent'")
    return rows


def _filtered(mapping: Mapping, source: Sql) -> Sql:
    if not mapping.rows_can_end:
        return Sql(f"(FROM {source} WHERE _passes)")
    # A row that is left out is no bad row, whatever could not be derived from it.
    fault = "CASE WHEN _passes THEN _fault END AS _fault"
    if mapping.extract.has_events:
        op = "if(_op = 'row' AND NOT _passes, 'absent', _op) AS _op"
        return Sql(f"(SELECT * REPLACE ({op}, {fault}), _op = 'absent' AS _deletes FROM {source})")
    return Sql(f"(SELECT * REPLACE ({fault}), if(_passes, 'row', 'absent') AS _op FROM {source})")


def _cells(mapping: Mapping) -> Sql:
    """Of a row that the filter leaves out, only the key and stamps are kept."""
    if not (mapping.filter and mapping.rows_can_end):
        return cell_columns(mapping.columns)
    kept = {*mapping.key_columns, *mapping.extract.columns, *mapping.deletes.columns}
    return joined(
        cell_column(c) if c in kept else f"if(_passes, {cell_column(c)}, {MISSING}) AS {cell_column(c)}"
        for c in mapping.columns
    )


def _states_something(mapping: Mapping) -> Sql:
    conditions = []
    truncates = "_op = 'truncate'" if mapping.extract.has_events else "false"
    if mapping.filter and mapping.rows_can_end:
        # A delete need not carry the columns that the filter asks about, so one that names no record is set aside.
        ends = f"{truncates} OR _deletes" if mapping.extract.has_events else "false"
        conditions.append(f"(_passes OR {ends} OR _key IS NOT NULL AND _version IS NOT NULL)")
    if mapping.shared and not mapping.keyless:
        empty = all_of(f"coalesce({unusable_in_key(mapping, c)}, true)" for c in mapping.key_columns)
        conditions.append(f"(_fault IS NOT NULL OR {truncates} OR NOT {empty})")
    return all_of(conditions)


def _number(value: Value) -> Sql:
    """SQL Server's log positions are ten bytes, which is two digits more than a version has before its point."""
    return value.sql(
        "CASE WHEN NOT $is_binary THEN $decimal WHEN strlen($text) <= 20 THEN CAST(0.01 * CAST(CAST(CAST("
        "unhex(lpad($text, 32, '0')) AS BIT) AS HUGEINT) AS DECIMAL(26, 0)) AS VARCHAR) END",
        is_binary=value.is_kind(Kind.BINARY),
        decimal=lexical.decimal(value),
    )


def key_of(mapping: Mapping) -> Sql:
    return sql(
        "CASE WHEN $unusable THEN NULL ELSE $key END",
        unusable=any_of(unusable_in_key(mapping, column) for column in mapping.key_columns),
        key=joined((lexical.iri_safe(Value(cell_column(column))) for column in mapping.key_columns), " || '/' || "),
    )


def unusable_in_key(mapping: Mapping, column: str) -> Sql:
    part = Value(cell_column(column))
    return part.sql(
        "($is_list OR $is_text AND is_blank($text) OR $means_none)",
        is_list=part.is_kind(Kind.LIST, Kind.UNCHANGED),
        is_text=part.is_kind(Kind.TEXT),
        means_none=part.sql("$stripped IN $nulls", nulls=mapping.null_values) if mapping.null_values else False,
    )


def stamp_of(mapping: Mapping, column: str) -> Sql:
    return lexical.timestamp(_stamp(mapping, column))


def _stamp(mapping: Mapping, column: str) -> Value:
    return Value(cell_column(column), mapping.timezone, formats=mapping.extract.time_format)
