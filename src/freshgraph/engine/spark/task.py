"""What runs on an executor: one task's share of a relation, in a DuckDB of its own."""

import json
import os
import socket
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import duckdb

from freshgraph.engine.scratch import scratch_folder
from freshgraph.engine.spark.columns import Columns
from freshgraph.engine.spark.relation import Piece, Relation, Share
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.errors import FreshgraphError

MESSAGE = "task int, topic string, file string, start long, body binary"
"""What Spark carries. Rows travel as slices of Parquet files, so that Spark has no type to convert."""
START, WRITTEN, FAILED = "start", "written", "failed"
"""The topics that are not the name of an input."""
_SLICE_BYTES = 4_000_000

Message = tuple[int, str, str, int, bytes]


@dataclass(frozen=True)
class Part:
    file: Path
    rows: int


@dataclass(frozen=True)
class Onward:
    """A task's rows go to the tasks of the next stage."""

    input: str
    keys: list[str]
    to_all: str | None
    tasks: int


@dataclass(frozen=True)
class Stage:
    query: str
    columns: Columns
    files: frozenset[Path]
    shares: list[Share]
    shuffled: dict[str, Columns]
    tasks: int
    memory: int
    output: Onward | Path
    version: str = duckdb.__version__

    def __call__(self, batches: Iterable[Any]) -> Iterator[Any]:
        """For `mapInArrow`."""
        import pyarrow as pa

        kinds = {"task": pa.int32(), "topic": pa.string(), "file": pa.string(), "start": pa.int64()}
        schema = pa.schema(kinds | {"body": pa.binary()})
        arriving = (tuple(row.values()) for batch in batches for row in batch.to_pylist())
        for message in self.run(arriving):
            yield pa.record_batch([[value] for value in message], schema=schema)

    def run(self, messages: Iterable[Message]) -> Iterator[Message]:
        """A failure of the SQL is passed on as a message, which keeps its kind. A retry would only repeat it."""
        with scratch_folder() as folder:
            task, failure = _receive(messages, folder)
            if failure:
                yield 0, FAILED, "", 0, failure
                return
            try:
                yield from self._work(task, folder)
            except (duckdb.Error, FreshgraphError) as error:
                yield 0, FAILED, "", 0, json.dumps([type(error).__name__, str(error)]).encode()

    def _work(self, task: int, folder: Path) -> Iterator[Message]:
        pieces = {share.name: share.pieces[task :: self.tasks] for share in self.shares}
        self._check([piece for some in pieces.values() for piece in some])
        with _database(self.memory).cursor() as connection:
            connection.execute(f"SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET VARIABLE task = {task}")
            for share in self.shares:
                queries = [share.columns.no_rows(), *(piece.query for piece in pieces[share.name])]
                connection.execute(f"CREATE TEMP VIEW {share.name} AS {joined(queries, ' UNION ALL BY NAME ')}")
            for name, columns in self.shuffled.items():
                connection.execute(f"CREATE TEMP VIEW {name} AS {columns.unpacked(sorted(folder.glob(f'{name}-*')))}")
            if isinstance(self.output, Onward):
                yield from self._sent(connection, self.output, folder / "out")
            else:
                part = write_part(connection, self.columns.packed(self.query), self.output / _new_file())
                yield task, WRITTEN, str(part.file), part.rows, f"{socket.gethostname()}:{os.getpid()}".encode()

    def _check(self, pieces: list[Piece]) -> None:
        where = f"The Spark executor on {socket.gethostname()}"
        if duckdb.__version__ != self.version:  # Tasks must agree on every hash.
            raise FreshgraphError(
                f"{where} has DuckDB {duckdb.__version__}, and this worker {self.version}. Install the same on both."
            )
        needed = {*self.files, *(piece.file for piece in pieces)}
        for path in sorted(needed if isinstance(self.output, Onward) else {*needed, self.output}):
            if not os.access(path, os.R_OK):
                raise FreshgraphError(
                    f'{where} cannot read {path}. Mount "spark: shared:" and the ledger\'s folder (on S3, its '
                    '"ledger_cache") at the same paths on every executor, for the user that the worker runs as.'
                )

    def _sent(self, connection: duckdb.DuckDBPyConnection, onward: Onward, folder: Path) -> Iterator[Message]:
        # The salt keeps this apart from the hashes by which steps themselves choose rows.
        target = f"CAST(hash(hash({joined(onward.keys)}), 'shuffle') % {onward.tasks} AS BIGINT)"
        if onward.to_all:
            target = f"unnest(CASE WHEN {onward.to_all} THEN range({onward.tasks}) ELSE [{target}] END)"
        rows = self.columns.packed(f"SELECT *, {target} AS _task FROM ({self.query})", ", _task")
        copy = sql("COPY ($rows) TO $to (FORMAT parquet, COMPRESSION lz4, PARTITION_BY _task)", rows=rows, to=folder)
        connection.execute(copy).fetchall()
        for file in folder.glob("*/*"):
            task, name = int(file.parent.name.removeprefix("_task=")), _new_file()
            with file.open("rb") as content:
                for nth, body in enumerate(iter(partial(content.read, _SLICE_BYTES), b"")):
                    yield task, onward.input, name, nth * _SLICE_BYTES, body


def stage_of(relation: Relation, columns: Columns, tasks: int, memory: int, output: Onward | Path) -> Stage:
    shares = [each for each in relation.inputs if isinstance(each, Share)]
    shuffled = {each.name: each.columns for each in relation.inputs if not isinstance(each, Share)}
    return Stage(relation.query, columns, relation.files, shares, shuffled, tasks, memory, output)


def write_part(connection: duckdb.DuckDBPyConnection, query: Sql, file: Path) -> Part:
    """No file is left if there are no rows."""
    copy = sql("COPY ($query) TO $file (FORMAT parquet, COMPRESSION lz4, ROW_GROUP_SIZE 32768)", query=query, file=file)
    [(rows,)] = connection.execute(copy).fetchall()
    if not rows:
        file.unlink()
    return Part(file, rows)


def _receive(messages: Iterable[Message], folder: Path) -> tuple[int, bytes]:
    """Puts the slices together. Gives this task's number, and an earlier stage's failure if there was one."""
    tasks, failure = set(), b""
    for task, topic, name, start, body in messages:
        tasks.add(task)
        if topic == FAILED:
            failure = body
        elif topic != START:
            (file := folder / f"{topic}-{name}").touch()
            with file.open("r+b") as content:
                content.seek(start)
                content.write(body)
    [task] = tasks  # Were Spark to merge or split partitions, rows would be lost.
    return task, failure


@cache
def _database(memory: int) -> duckdb.DuckDBPyConnection:
    """Spark keeps its Python processes between tasks, and opening a database takes longer than a small task."""
    config: dict[str, Any] = {
        "memory_limit": f"{memory}B",
        "temp_directory": str(Path(gettempdir(), f"freshgraph-spill-{uuid.uuid4().hex}")),
        "enable_external_file_cache": False,
        "threads": 1,  # Spark gives a task one core.
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
    }
    return duckdb.connect(config=config)


def _new_file() -> str:
    """Each attempt at a task has its own, so a retry overwrites nothing."""
    return f"{uuid.uuid4().hex}.parquet"
