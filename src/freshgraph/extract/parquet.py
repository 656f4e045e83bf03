"""Parquet files, read where they lie."""

import glob
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from gzip import GzipFile
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import duckdb

from freshgraph.compiler.cells import cell_of
from freshgraph.engine.sql import Sql, joined, literal, sql
from freshgraph.extract.collector import Collector
from freshgraph.extract.columns import blank
from freshgraph.extract.files import SourceFile
from freshgraph.extract.limits import MAX_CELL_BYTES, check_length, refusal_in, unless_too_long

_MAX_PRECISION = 38
_NESTED = ("list", "array", "struct", "map")
_OF_ANY_LENGTH = ("varchar", "blob", *_NESTED)

Schema = tuple[tuple[Any, ...], ...]


def read(collector: Collector, files: list[SourceFile]) -> None:
    alike: dict[Schema, list[SourceFile]] = {}
    for file in map(partial(_unzipped, collector), files):
        alike.setdefault(_schema(collector, file), []).append(file)
    for schema, group in alike.items():
        # DuckDB reads a longer decimal as a float.
        if any((precision or 0) > _MAX_PRECISION for _, _, precision, *_ in schema):
            for file in group:
                _copy(collector, file)
            continue
        try:
            _add_view(collector, group, list(_column_names(schema)))
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            places = ", ".join(file.place for file in group[:3]) + ", ..." * (len(group) > 3)
            raise refusal_in(error) or replace(group[0], place=places).damaged("Parquet", error) from error


def _unzipped(collector: Collector, file: SourceFile) -> SourceFile:
    with file.open() as stream:
        if not isinstance(stream, GzipFile):
            return file
        with NamedTemporaryFile(dir=collector.engine.scratch, delete=False) as copy:
            shutil.copyfileobj(stream, copy)
    return replace(file, path=Path(copy.name))


def _copy(collector: Collector, file: SourceFile) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    from freshgraph.extract.frames import add_frames

    try:
        with pyarrow.parquet.ParquetFile(file.path) as content:
            add_frames(collector, file.place, content.iter_batches())
    except (pa.ArrowException, OSError) as error:
        raise file.damaged("Parquet", error) from error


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
    types = engine.connection.sql(f"FROM {scan}").types
    cells = list(map(cell_of, values, types, strict=True))
    # Looking for blank rows reads every column at each scan. One column with no gaps rules them out.
    first = blank([cells[position] for position in positions.values()][:1])
    gaps = collector.request.limit or engine.rows("SELECT 1 FROM $scan WHERE $first LIMIT 1", scan=scan, first=first)
    places = [file.place for file in files]
    place = sql("$places[CAST(file_index AS BIGINT) + 1]", places=places) if places[1:] else literal(places[0])
    is_blank = blank(cells) if gaps else False
    large = _columns_with_large_chunks(collector, files)
    for nth in set(positions.values()):
        if types[nth].id in _OF_ANY_LENGTH and any(f"{path}, ".startswith(f"{header[nth]}, ") for path in large):
            text, row = Sql(f"({cells[nth]}).text"), Sql("file_row_number + 1")
            if types[nth].id in _NESTED:
                # In a pass of its own, since the scan has no memory to spare for spelling large sets twice.
                check_length(engine, scan, text, place, row, header[nth])
            else:
                cells[nth] = cell_of(unless_too_long(values[nth], text, place, row, header[nth]), types[nth])
    collector.add_query(
        sql(
            "SELECT $place AS _place, file_row_number + 1 AS _row, CAST(NULL AS VARCHAR) AS _fault, $cells"
            " FROM $scan WHERE NOT $blank",
            place=place,
            cells=collector.columns.selection(header, positions, cells),
            scan=scan,
            blank=is_blank,
        )
    )


def _columns_with_large_chunks(collector: Collector, files: list[SourceFile]) -> list[str]:
    """Only these can hold a value that is too long. A nested one is named as `address, city`."""
    query = "SELECT DISTINCT path_in_schema FROM parquet_metadata($paths) WHERE total_uncompressed_size > $limit"
    return [path for (path,) in collector.engine.rows(query, paths=list(map(_exact, files)), limit=MAX_CELL_BYTES)]


def _exact(file: SourceFile) -> str:
    return glob.escape(str(file.path.absolute()))
