"""Parquet files, read where they lie."""

import glob
from collections.abc import Iterator
from typing import Any

import duckdb

from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.extract.cells import cell_of
from freshgraph.extract.collector import Collector
from freshgraph.extract.columns import blank
from freshgraph.extract.files import SourceFile

Schema = tuple[tuple[Any, ...], ...]


def read(collector: Collector, files: list[SourceFile]) -> None:
    alike: dict[Schema, list[SourceFile]] = {}
    for file in files:
        alike.setdefault(_schema(collector, file), []).append(file)
    for schema, group in alike.items():
        _add_view(collector, group, list(_column_names(schema)))


def _schema(collector: Collector, file: SourceFile) -> Schema:
    query = (
        "SELECT name, num_children, precision, type, converted_type, scale, logical_type, repetition_type"
        " FROM parquet_schema($path)"
    )
    try:
        return tuple(collector.engine.rows(query, path=_exact(file)))[1:]
    except duckdb.Error as error:
        raise file.damaged("Parquet", error) from error


def _column_names(schema: Schema) -> Iterator[str]:
    """As written: DuckDB renames a column that is unnamed or repeated."""
    nested = 0
    for name, children, *_ in schema:
        if nested:
            nested -= 1
        else:
            yield name
        nested += children or 0


def _add_view(collector: Collector, files: list[SourceFile], header: list[str]) -> None:
    engine = collector.engine
    positions = collector.columns.match(files[0].place, header)
    values = [Sql(f"v{i}") for i in range(len(header))]
    scan = sql(
        "read_parquet($paths, hive_partitioning = false) AS file($values)",
        paths=list(map(_exact, files)),
        values=joined(values),
    )
    cells = list(map(cell_of, values, engine.connection.sql(f"FROM {scan}").types))
    # Looking for blank rows reads every column at each scan. One column with no gaps shows that there are none.
    first = blank([cells[position] for position in positions.values()][:1])
    gaps = collector.request.limit or engine.rows(
        "SELECT 1 FROM $scan WHERE $first LIMIT 1", scan=scan, first=first
    )
    places = [file.place for file in files]
    collector.add_query(
        sql(
            "SELECT $place AS _place, file_row_number + 1 AS _row, CAST(NULL AS VARCHAR) AS _fault, $cells"
            " FROM $scan WHERE NOT $blank",
            place=sql("$places[CAST(file_index AS BIGINT) + 1]", places=places) if places[1:] else places[0],
            cells=collector.columns.selection(header, positions, cells),
            scan=scan,
            blank=blank(cells) if gaps else False,
        )
    )


def _exact(file: SourceFile) -> str:
    return glob.escape(str(file.path.absolute()))
