"""Any source, read into the relation `source_rows`.

Its columns are `_place`, `_row`, `_fault` (NULL for a row that could be read), a cell for each mapped
column and, for a source with no key, `_whole`: a fingerprint of everything in the row, and `_earlier`: what that
would be under each of the request's earlier headers. Debezium's events also have `_op`, `_version` and `_at`, and
Snowflake's changes the last two.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import Engine
from freshgraph.errors import SourceError, UsageError
from freshgraph.extract.collector import Collector
from freshgraph.extract.derive import Derivation
from freshgraph.extract.files import read_files
from freshgraph.extract.limits import refusal_in
from freshgraph.extract.places import files_of
from freshgraph.extract.request import Request
from freshgraph.progress import step


@dataclass(frozen=True)
class Reading:
    unmapped: list[str]
    """Source columns that the mapping does not use."""
    unreadable: list[str]
    """The files of a stream that could not be read to their end."""
    since: datetime | None
    reached: datetime | None
    """The moments between which a source gave its net change."""
    headers: set[tuple[str, ...]]
    """Those of a source with no key."""
    header: list[str]
    """Every column's name."""


def read_source(engine: Engine, request: Request) -> Reading:
    extract = request.mapping.extract
    if extract.dated and not request.days and request.places is None:
        raise UsageError(f"{request.mapping.source_name}: {{ds}} needs a date. Give one with --date.")
    if extract.has_events and request.mapping.keyless:
        raise UsageError(
            f'{request.mapping.source_name}: a change stream cannot have "*" for a key, since an event must name '
            'its record. Give the table\'s key under "primary_key:".'
        )
    with step(f"Reading {request.mapping.source_name}") as advance:
        derivation = Derivation(engine, request.mapping)
        collector = Collector(engine, replace(request, mapping=derivation.inputs), advance)
        collect(collector)
        collector.finish()
        derivation.apply(whole=request.window is None and request.limit is None and not extract.has_events)
    columns = collector.columns
    return Reading(
        columns.unmapped,
        list(collector.unreadable),
        collector.since,
        collector.reached,
        columns.headers,
        list(columns.seen),
    )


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
        damage = SourceError(f"{place}: the content is damaged ({cause}). Export or copy it again.")
        raise refusal_in(error) or damage from error


def collect(collector: Collector) -> None:
    request = collector.request
    extract = request.mapping.extract
    if extract.text:
        from freshgraph.extract.documents.reader import read_documents

        read_documents(collector, extract.text)
    elif extract.path:
        read_files(collector)
    elif extract.conn_id and extract.format == "snowflake_changes":
        from freshgraph.extract.snowflake_changes import read_changes

        read_changes(collector, extract.conn_id)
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


def sample_request(mapping: Mapping, root: Path, rows: int) -> Request:
    """The first rows of the latest dated file, or else of today."""
    extract = mapping.extract
    days = files_of(root, extract).dates() if extract.path and extract.dated else []
    return Request(mapping, root, (max(days, default=datetime.now(UTC).date()),), limit=rows)
