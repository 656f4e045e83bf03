"""The engine whose statements run on executors. Its tables are Parquet files, which the worker knows as views."""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from freshgraph.config.engine import SparkSettings
from freshgraph.engine.duck import Engine, open_engine
from freshgraph.engine.scratch import scratch_folder
from freshgraph.engine.spark.cluster import Cluster
from freshgraph.engine.spark.columns import Columns
from freshgraph.engine.spark.exchange import Exchange, Runner, Stored
from freshgraph.engine.spark.planner import Planner
from freshgraph.engine.spark.syntax import Syntax, Unsupported
from freshgraph.engine.sql import Sql, identifier, joined, sql
from freshgraph.errors import FreshgraphError

_COMMENTS = re.compile(r"(\s*--.*\n)*\s*")
_QUERY = re.compile(r"(?i)\(|(SELECT|FROM|WITH|VALUES)\b")
_DEFINITION = re.compile(r"(?i)CREATE (OR REPLACE )?(TEMP )?(VIEW|MACRO)\b|DROP VIEW\b")
_INSERT = re.compile(r'(?is)INSERT INTO "?(?P<table>\w+)"?\s+(?P<by_name>BY NAME\s+)?(?P<query>.*)')


class SparkEngine(Engine):
    def __init__(self, worker: Engine, scratch: Path, runner: Runner, rows_per_task: int) -> None:
        super().__init__(worker.connection, scratch, worker._defined)
        self._runner, self._rows_per_task = runner, rows_per_task
        self._syntax = Syntax(self.connection)
        self._tables: dict[str, Stored] = {}
        self._answer: Stored | None = None
        self._on_worker = False

    def run(self, template: str, /, **values: object) -> duckdb.DuckDBPyConnection:
        text = sql(template, **values) if values else template
        statement = _COMMENTS.sub("", text, count=1)
        if (insert := _INSERT.match(statement)) and (insert["table"] in self._tables or not self._on_worker):
            added = self._insert(insert["table"], insert["query"], by_name=bool(insert["by_name"]))
            return super().run(f"SELECT {added}")
        if self._on_worker or _DEFINITION.match(statement):
            return super().run(text)
        if _QUERY.match(statement):
            return super().run(self._answered(statement))
        raise Unsupported(f"the statement `{statement[:200]}`")

    def table(self, name: str, template: str, /, **values: object) -> int:
        if self._on_worker:
            rows = super().table(name, template, **values)
            self._forget(name)
            return rows
        stored = self._stored(sql(template, **values) if values else template)
        self.view(name, stored.query)
        self._tables[name] = stored
        return stored.rows

    def view(self, name: str, template: str, /, **values: object) -> None:
        with self.on_worker():
            super().view(name, template, **values)
        self._forget(name)

    def numbered(self, name: str, query: Sql, order: str) -> int:
        return self.table(name, Sql(f"SELECT *, row_number() OVER (ORDER BY {order}) AS _place FROM ({query})"))

    def load(self, name: str, columns: dict[str, list[Any]]) -> None:
        with self.on_worker():
            super().load(name, columns)

    def write_parquet(self, query: Sql, path: Path, *options: Any, **named: Any) -> int:
        """A ledger's segment is one file, so the tasks' parts are streamed into one."""
        rows = query if self._on_worker else self._answered(query)
        with self.on_worker():
            return super().write_parquet(rows, path, *options, **named)

    def stream(self, query: Sql, rows: int = 2048) -> Generator[Any]:
        return super().stream(query if self._on_worker else self._answered(query), rows)

    @contextmanager
    def on_worker(self) -> Iterator[None]:
        before, self._on_worker = self._on_worker, True
        try:
            yield
        finally:
            self._on_worker = before

    def _stored(self, query: str) -> Stored:
        exchange = Exchange(self.connection, self._runner, self.scratch)
        try:
            return exchange.stored(Planner(self._syntax, exchange, self._rows_per_task).planned(query))
        finally:
            exchange.clear()

    def _answered(self, query: str) -> Sql:
        """A query that only reads this one's result, until the next is asked for. A sorted result is one file."""
        if self._answer:
            self._answer.delete()
        self._answer = answer = self._stored(query)
        return answer.columns.unpacked(answer.files, in_order=len(answer.files) == 1 and "ORDER BY" in query.upper())

    def _insert(self, name: str, query: str, *, by_name: bool) -> int:
        if name not in self._tables:
            self.table(name, f"FROM {identifier(name)}")
        table = self._tables[name]
        columns = table.columns
        if by_name:
            given = {each.lower() for each in Columns.of(self.connection, query).names}
            values = [identifier(each) if each.lower() in given else "NULL" for each in columns.names]
        else:
            values = [f"#{place + 1}" for place in range(len(columns.names))]
        cells = joined(f"CAST({value} AS {kind})" for value, kind in zip(values, columns.types, strict=True))
        added = self._stored(f"SELECT {cells} FROM ({query})")
        grown = Stored(columns, table.parts + added.parts)
        del self._tables[name]
        self.view(name, grown.query)
        self._tables[name] = grown
        return added.rows

    def _forget(self, name: str) -> None:
        if table := self._tables.pop(name, None):
            table.delete()


@contextmanager
def open_spark_engine(settings: SparkSettings, root: Path, memory: int) -> Iterator[Engine]:
    """Its scratch folder lies in the shared one, so executors can read whatever the worker puts there."""
    cluster, shared = Cluster(settings), root / settings.shared if settings.shared else None
    if shared and not shared.is_dir():
        raise FreshgraphError(
            f'{shared}, which "spark: shared:" names, is not a folder. Mount it here and on every executor.'
        )
    with open_engine(memory) as worker, scratch_folder(shared) as scratch:
        yield SparkEngine(worker, scratch, cluster, settings.rows_per_task)
