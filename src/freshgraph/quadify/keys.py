"""Gives each source row its key, version and time, or the reason why it has none."""

from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, any_of, joined, literal, sql
from freshgraph.extract.cells import Kind, cell_column, cell_columns
from freshgraph.quadify import lexical
from freshgraph.quadify.lexical import Value

VERSION_LIMIT = 10**23


def keyed_rows(mapping: Mapping) -> Sql:
    """`source_rows` with `_key`, `_version` and `_at`. A version is a number, or an instant in epoch seconds."""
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
            n=lexical.decimal(value),
            limit=VERSION_LIMIT,
        )
        version = Sql(f"coalesce({number}, seconds_of({lexical.timestamp(value)}))")
        if not extract.modified_at:
            at = Sql(f"CASE WHEN {number} IS NULL THEN {at} END")

    faults = [("_key IS NULL", f"The row has no {' or '.join(mapping.primary_key)}. Fill in its key.")]
    if extract.mode == "watermark":
        remedy = 'Fill it in (in a query, with COALESCE), or state its spelling with "time_format:".'
        if extract.modified_at:
            faults.append(("_at IS NULL", f"{extract.modified_at} is empty or not a time. {remedy}"))
        faults.append(("_version IS NULL", f"{version_column} is empty, or neither number nor time. {remedy}"))
    return sql(
        """
        SELECT _key, _version, _at, _place, _row, coalesce(_fault, CASE $faults END) AS _fault, $cells
        FROM (SELECT *, $version AS _version FROM (SELECT *, $key AS _key, $at AS _at FROM source_rows))
        """,
        faults=joined((f"WHEN {test} THEN {literal(cause)}" for test, cause in faults), " "),
        cells=cell_columns(mapping.columns),
        key=Sql("CASE WHEN _fault IS NULL THEN _whole END") if mapping.keyless else key_of(mapping),
        version=version,
        at=at,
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
        is_list=part.is_kind(Kind.LIST),
        is_text=part.is_kind(Kind.TEXT),
        means_none=part.sql("$stripped IN $nulls", nulls=mapping.null_values) if mapping.null_values else False,
    )


def stamp_of(mapping: Mapping, column: str) -> Sql:
    return lexical.timestamp(_stamp(mapping, column))


def _stamp(mapping: Mapping, column: str) -> Value:
    return Value(cell_column(column), mapping.timezone, formats=mapping.extract.time_format)
