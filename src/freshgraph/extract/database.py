"""A table or query behind an Airflow connection."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import duckdb
import pyarrow as pa
from sqlparse import lexer, tokens

from freshgraph.errors import FreshgraphError, SourceError
from freshgraph.extract.collector import Collector
from freshgraph.extract.dialects import DIALECTS, Dialect, Postgres
from freshgraph.extract.objects import columns_of
from freshgraph.extract.postgres_copy import can_copy, copied
from freshgraph.extract.pushdown import window_clause
from freshgraph.extract.request import Request, dated
from freshgraph.failures import failure

_NAME_PART = r'"(?:[^"]|"")+"|[^."]+'


Rewrite = Callable[[Dialect, str], str]
"""From what would follow FROM to what does."""


def place_of(request: Request, conn_id: str) -> str:
    table = request.mapping.extract.table
    return f"{conn_id}:{dated(table, request.day) if table else 'query'}"


def read_database(collector: Collector, conn_id: str, rewrite: Rewrite = lambda _, source: source) -> None:
    request = collector.request
    place, extract = place_of(request, conn_id), request.mapping.extract
    with connected(
        conn_id, place, f'Check the connection "{conn_id}", and the mapping\'s "table:" or "query:".'
    ) as dialect:
        table, query = (text and dated(text, request.day) for text in (extract.table, extract.query))
        _select(collector, dialect, place, rewrite(dialect, from_clause(dialect, place, table=table, query=query)))


@contextmanager
def connected(conn_id: str, place: str, remedy: str) -> Iterator[Dialect]:
    """Any fault within, other than ours or a lack of room, is blamed on the source."""
    from freshgraph.airflow.connections import find_database

    database = find_database(conn_id)
    connection = None
    try:
        connection = database.connect()
        yield DIALECTS.get(database.kind, Dialect)(connection, database.quotes)
    except FreshgraphError, duckdb.OutOfMemoryException, duckdb.IOException:
        raise
    except Exception as error:
        raise failure(place, error, remedy, database.secrets) from None
    finally:
        if connection is not None:
            with suppress(Exception):  # A connection that broke must not hide why.
                connection.close()


def describe(dialect: Dialect, source: str) -> Sequence[Any]:
    probe = dialect.connection.cursor()
    probe.execute(f"SELECT * FROM {source} WHERE 1 = 0")
    description: Sequence[Any] = probe.description
    probe.fetchall()
    return description


def fetch(
    dialect: Dialect, statement: str, parameters: list[Any], types: list[Any], size: int, place: str, header: list[str]
) -> Generator[list[Any]]:
    """Batches of columns, fit for `Collector.add`. `size` is a wish."""
    if isinstance(dialect, Postgres) and can_copy(dialect.connection, types):
        yield from copied(dialect.connection, statement, parameters, types)
        return
    parsers = list(map(dialect.parser, types))
    cursor = dialect.streaming_cursor()
    try:
        cursor.execute(statement, *([tuple(parameters)] if parameters else []))
        while rows := cursor.fetchmany(size):
            if isinstance(rows[0], dict):
                rows = [list(row.values()) for row in rows]
            if any(parsers):
                rows = [[parse(v) if parse else v for parse, v in zip(parsers, row, strict=True)] for row in rows]
            yield columns_of(rows, place, header)
    finally:
        with suppress(Exception):
            cursor.close()


def _select(collector: Collector, dialect: Dialect, place: str, source: str) -> None:
    request, mapping = collector.request, collector.request.mapping
    description = describe(dialect, source)
    names = dialect.header(description)
    found = collector.columns.match(place, names)
    wanted = list(range(len(names))) if mapping.keyless else sorted(set(found.values()))
    if not wanted:
        return
    listed = "*" if mapping.keyless else ", ".join(dialect.quoted(names[i]) for i in wanted)
    statement = f"SELECT {listed} FROM {source}"
    parameters: list[Any] = []
    mark = dialect.placeholder(statement)
    if request.window and mapping.extract.watermark_column and mark:
        stamp = found[mapping.extract.watermark_column]
        percent = "%%" if mark == "%s" else "%"
        column = dialect.quoted(names[stamp]).replace("%", percent)
        if clause := window_clause(mapping, request.window, column, dialect.holds(description[stamp][1]), mark):
            statement, parameters = f"{statement.replace('%', percent)} WHERE {clause[0]}", clause[1]
    if request.limit is not None and type(dialect) is not Dialect:
        statement += f" LIMIT {request.limit:d}"

    header = [names[i] for i in wanted]
    positions = {column: wanted.index(i) for column, i in found.items()}
    types, row = [description[i][1] for i in wanted], 1
    size = collector.batch_rows(len(header))
    with closing(fetch(dialect, statement, parameters, types, size, place, header)) as batches:
        for columns in batches:
            collector.add(place, header, positions, columns, pa.arange(row, row := row + len(columns[0])))
            if collector.full:
                break


def from_clause(dialect: Dialect, place: str, *, table: str | None, query: str | None) -> str:
    if query:
        # The line end closes a comment on the query's last line.
        return f"(\n{_without_semicolon(query)}\n) source_query"
    table = (table or "").strip()
    if not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART}))*", table):
        raise SourceError(f'{place}: this is not a table\'s name. Write schema.table, or put SQL under "query:".')
    return ".".join(_name(dialect, part) for part in re.findall(_NAME_PART, table))


def _name(dialect: Dialect, part: str) -> str:
    if part.startswith('"'):
        return dialect.quoted(part[1:-1].replace('""', '"'))
    return dialect.plain(part) if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", part) else dialect.quoted(part)


def _without_semicolon(query: str) -> str:
    parts = list(lexer.tokenize(query))  # type: ignore[no-untyped-call]
    end = len(parts)
    for position, (kind, text) in reversed(list(enumerate(parts))):
        if text == ";":
            end = position
        elif text.strip() and kind not in tokens.Comment:
            break
    return "".join(text for _, text in parts[:end])
