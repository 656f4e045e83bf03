"""One DuckDB session: bounded memory, spilling to a scratch folder that goes when it closes."""

import glob
import os
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from freshgraph.engine.scratch import scratch_folder
from freshgraph.engine.sql import Sql, identifier, sql
from freshgraph.errors import FreshgraphError
from freshgraph.failures import disk_failure, no_room

UNREADABLE_FILE = (duckdb.InvalidInputException, duckdb.IOException)


class Engine:
    def __init__(self, connection: duckdb.DuckDBPyConnection, scratch: Path, defined: set[str]) -> None:
        self.connection = connection
        self.scratch = scratch
        self._kinds: dict[str, str] = {}
        self._defined = defined

    def define(self, functions: str) -> None:
        """Load a file of functions from beside this one, once."""
        if functions not in self._defined:
            self.connection.execute(Path(__file__).with_name(f"{functions}.sql").read_text("utf-8"))
            self._defined.add(functions)

    def run(self, template: str, /, **values: object) -> duckdb.DuckDBPyConnection:
        """With no values the text runs as it is, so that a `$` in finished SQL stays a `$`."""
        return self.connection.execute(sql(template, **values) if values else template)

    def table(self, name: str, template: str, /, **values: object) -> int:
        """Keep a query's rows under `name`, and return how many there are."""
        self._claim(name, "TABLE")
        return int(self.value(f"CREATE OR REPLACE TEMP TABLE {identifier(name)} AS {template}", **values))

    def numbered(self, name: str, query: Sql, order: str) -> int:
        """Keep a query's rows as `name`, with `_place` from 1 in this order. A window takes three times as long."""
        rows = self.table(f"{name}_in_order", Sql(f"FROM ({query}) ORDER BY {order}"))
        self.view(name, f"SELECT *, rowid + 1 AS _place FROM {identifier(f'{name}_in_order')}")
        return rows

    def view(self, name: str, template: str, /, **values: object) -> None:
        self._claim(name, "VIEW")
        self.run(f"CREATE OR REPLACE TEMP VIEW {identifier(name)} AS {template}", **values)

    def load(self, name: str, columns: dict[str, list[Any]]) -> None:
        """Keep Python's values as a table."""
        import pyarrow

        self.connection.register("python_values", pyarrow.table(columns))
        self.table(name, "FROM python_values")
        self.connection.unregister("python_values")

    def rows(self, template: str, /, **values: object) -> list[tuple[Any, ...]]:
        return self.run(template, **values).fetchall()

    def records(self, template: str, /, **values: object) -> list[dict[str, Any]]:
        """Times come with their zone, which is UTC."""
        result = self.run(template, **values)
        names = [column[0] for column in result.description]
        return [dict(zip(names, map(_zoned, row), strict=True)) for row in result.fetchall()]

    def value(self, template: str, /, **values: object) -> Any:
        return self.rows(template, **values)[0][0]

    def write_parquet(self, query: Sql, path: Path, codec: str = "zstd", *, indexed: bool = False) -> int:
        """In an `indexed` file that is sorted by key, finding a few thousand keys reads only their pages.

        It is a third larger, and a quarter slower to read whole.
        """
        # Small row groups keep wide rows within memory; a small dictionary gives up early on unique text.
        paged = "ROW_GROUP_SIZE 131072, ROW_GROUP_SIZE_BYTES '96MB', WRITE_PAGE_INDEX true, DATA_PAGE_SIZE_LIMIT 16384"
        return int(
            self.value(
                "COPY ($query) TO $path (FORMAT parquet, COMPRESSION $codec, $layout,"
                " DICTIONARY_SIZE_LIMIT 1024, PARQUET_VERSION v2)",
                query=query,
                path=path,
                codec=codec,
                layout=Sql(paged if indexed else "ROW_GROUP_SIZE 32768"),
            )
        )

    def stream(self, query: Sql, rows: int = 2048) -> Generator[Any]:
        """Arrow batches. The engine takes no other statement until the stream is read or closed."""
        with self.connection.sql(query).to_arrow_reader(rows) as batches:
            yield from batches

    @contextmanager
    def on_worker(self) -> Iterator[None]:
        """Around statements that talk to a source or a store, as no Spark executor can. Here all run on the worker."""
        yield

    @contextmanager
    def beside(self) -> Iterator[Engine]:
        """For another thread: it shares this engine's memory limit, but not its tables."""
        with self.connection.cursor() as connection:
            yield Engine(connection, self.scratch, self._defined)

    def _claim(self, name: str, kind: str) -> None:
        """A table cannot replace a view, nor a view a table."""
        if self._kinds.get(name, kind) != kind:
            self.run(f"DROP {self._kinds[name]} IF EXISTS {identifier(name)}")
        self._kinds[name] = kind


def _zoned(value: Any) -> Any:
    return value.replace(tzinfo=UTC) if isinstance(value, datetime) else value


def exact_name(path: Path) -> str:
    return glob.escape(str(path))


def parquet(paths: list[Path]) -> Sql:
    """Files by their exact names: neither a `[` nor a `key=value` in a folder's name means anything."""
    exact = list(map(exact_name, paths))
    return sql("read_parquet($exact, union_by_name = true, hive_partitioning = false)", exact=exact)


def text_bytes(column: Any) -> memoryview:
    """An Arrow string column's values end to end, without a copy."""
    _, offsets, data = column.buffers()
    if not len(column):
        return memoryview(b"")
    bounds = memoryview(offsets).cast("B")[: (column.offset + len(column) + 1) * 8].cast("q")
    return memoryview(data).cast("B")[bounds[column.offset] : bounds[-1]]


@dataclass
class _Database:
    connection: duckdb.DuckDBPyConnection
    defined: set[str] = field(default_factory=set)


# Opening a database and defining its functions takes as long as a small page, so the last one is kept for the next use.
_idle: deque[_Database] = deque(maxlen=1)
os.register_at_fork(before=_idle.clear)  # Its threads would not come along.


def _database(memory: int, scratch: str) -> _Database:
    with suppress(IndexError, duckdb.NotImplementedException):  # One that has spilled cannot change its folder.
        database = _idle.pop()
        database.connection.execute(sql("SET temp_directory = $s; SET memory_limit = $m", s=scratch, m=f"{memory}B"))
        return database
    config: dict[str, Any] = {
        "memory_limit": f"{memory}B",
        "temp_directory": scratch,
        "preserve_insertion_order": False,
        "arrow_large_buffer_size": True,
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
    }
    return _Database(duckdb.connect(config=config))


@contextmanager
def open_engine(memory: int = 1_500_000_000) -> Iterator[Engine]:
    with scratch_folder() as scratch:
        database = _database(memory, str(scratch))
        with database.connection.cursor() as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            # A join with up to this many keys hands them to the scan, which then skips by the page index.
            connection.execute("SET dynamic_or_filter_threshold = 4096")
            (engine := Engine(connection, scratch, database.defined)).define("functions")
            try:
                yield engine
            except duckdb.IOException as error:
                raise disk_failure(error) from error
            except duckdb.OutOfMemoryException as error:
                if "max_temp_directory_size" in str(error):
                    raise no_room(
                        str(scratch), "a step has filled the disk with what does not fit in memory"
                    ) from error
                raise FreshgraphError(
                    f"A step needed more than the {memory / 1e9:g} GB allowed; nothing was changed by it. "
                    'In a project, raise "memory:" in freshgraph.yaml. Very long cells and very large sets need most.'
                ) from error
        # A database holds on to the files that it has read, which must go with their engine.
        database.connection.execute("SET enable_external_file_cache = false; RESET enable_external_file_cache")
        _idle.append(database)
