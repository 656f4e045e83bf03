"""Any source, read into the relation `source_rows`.

Its columns are `_place`, `_row`, `_fault` (NULL for a row that could be read), a cell for each mapped
column and, for a source with no key, `_whole`: a fingerprint of everything in the row.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import duckdb

from freshgraph.engine.duck import Engine
from freshgraph.errors import SourceError, UsageError
from freshgraph.extract.collector import Collector
from freshgraph.extract.files import read_files
from freshgraph.extract.request import Request
from freshgraph.progress import step


@dataclass(frozen=True)
class Reading:
    unmapped: list[str]
    """Source columns that the mapping does not use."""


def read_source(engine: Engine, request: Request) -> Reading:
    extract = request.mapping.extract
    if extract.dated and not request.days:
        raise UsageError(f"{request.mapping.source_name}: {{ds}} needs a date. Give one with --date.")
    with step(f"Reading {request.mapping.source_name}") as advance:
        collector = Collector(engine, request, advance)
        _collect(collector)
        collector.finish()
    return Reading(collector.columns.unmapped)


@contextmanager
def scanning(request: Request) -> Iterator[None]:
    """Around a query over `source_rows`: Parquet is read where it lies, so damage inside it shows only then."""
    try:
        yield
    except duckdb.Error as error:
        if type(error) not in (duckdb.Error, duckdb.InvalidInputException):
            raise
        cause = str(error).partition("\n")[0]
        place = request.mapping.extract.path or request.mapping.source_name
        raise SourceError(f"{place}: the content is damaged ({cause}). Export or copy it again.") from error


def _collect(collector: Collector) -> None:
    request = collector.request
    extract = request.mapping.extract
    if extract.path:
        read_files(collector)
    elif extract.conn_id:
        from freshgraph.extract.database import read_database

        read_database(collector, extract.conn_id)
    elif extract.callable:
        from freshgraph.extract.function import read_function

        read_function(collector, extract.callable)
    else:
        raise UsageError(
            f"{request.mapping.source_name}: the mapping does not say what to read. "
            'Add "path:", "table:", "query:" or "callable:" under "extract:".'
        )
