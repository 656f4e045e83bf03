"""A connection to a target's database, with its failures as ours. psycopg is imported only when one is opened."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from freshgraph.config.targets import PostgresSettings
from freshgraph.engine.sql import identifier, sql
from freshgraph.errors import FreshgraphError, SourceError, TargetError, TransientError
from freshgraph.failures import failure

# Whatever the role's defaults are. A load is idle while the next rows are worked out, and may be long.
# Keepalives end the transaction of a worker whose machine has gone, and so free its lock.
_SETTINGS = """
    SET LOCAL client_encoding = 'UTF8'; SET LOCAL standard_conforming_strings = on; SET LOCAL timezone = 'UTC';
    SET LOCAL jit = off; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
    SET LOCAL tcp_keepalives_idle = 60; SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 6
"""
_COPY_BYTES = 1 << 17


class Session:
    def __init__(self, target: str, schema: str, connection: Any) -> None:
        self.target, self.schema, self.connection = target, schema, connection

    def run(self, template: str, /, **values: object) -> Any:
        """`$schema` is the target's, quoted as a name."""
        return self.connection.execute(sql(template, schema=identifier(self.schema), **values))

    def rows(self, template: str, /, **values: object) -> list[tuple[Any, ...]]:
        return list(self.run(template, **values).fetchall())

    def value(self, template: str, /, **values: object) -> Any:
        return self.rows(template, **values)[0][0]

    def copy(self, file: Path, template: str, /, **values: object) -> int:
        """Feed a file to a COPY statement, and return the number of rows."""
        statement = sql(template, schema=identifier(self.schema), **values)
        with self.connection.cursor() as cursor, file.open("rb") as rows:
            with cursor.copy(statement) as copy:
                while block := rows.read(_COPY_BYTES):
                    copy.write(block)
            return int(cursor.rowcount)

    def cancel(self) -> None:
        """Stop the statement that another thread is running, if there is one and the server can be reached."""
        import psycopg

        with suppress(psycopg.Error):
            self.connection.cancel_safe(timeout=5)

    @contextmanager
    def transaction(self, mode: str = "READ COMMITTED") -> Iterator[None]:
        with self.connection.transaction():
            self.connection.execute(f"SET TRANSACTION ISOLATION LEVEL {mode}; {_SETTINGS}")
            yield


@contextmanager
def open_session(target: str, settings: PostgresSettings, *, writing: bool) -> Iterator[Session]:
    """A reader sees the tables as they were when it began, whatever is loaded meanwhile."""
    from freshgraph.airflow.connections import find_database

    try:
        import psycopg
    except ImportError:
        raise TargetError(f"The target {target} needs psycopg. Install freshgraph[postgres].") from None
    try:
        database = find_database(settings.conn_id)
    except SourceError as error:
        raise TargetError(f"The target {target}: {error}") from None
    if database.kind != "postgres":
        raise TargetError(
            f'The target {target} needs a connection of type "postgres", and "{settings.conn_id}" is of type '
            f'"{database.kind}". Name another in "conn_id:".'
        )
    try:
        with closing(database.connect()) as connection:
            connection.autocommit, connection.prepare_threshold = True, None
            connection.row_factory, connection.cursor_factory = psycopg.rows.tuple_row, psycopg.Cursor
            session = Session(target, settings.schema_name, connection)
            if writing:
                yield session
            else:
                with session.transaction("REPEATABLE READ"):
                    yield session
    except psycopg.Error as error:
        raise _as_ours(target, settings.conn_id, error, database.secrets) from None


def _as_ours(target: str, conn_id: str, error: Exception, secrets: list[str]) -> FreshgraphError:
    found = failure(f'The target {target} (connection "{conn_id}")', error, "", secrets)
    cause = str(found).partition("\n")[0]
    if isinstance(found, TransientError):
        return TransientError(f"{cause}\n  No load is left half done. Check that the database is up, then run again.")
    return TargetError(f"{cause}\n  Check the connection and its role's rights; `freshgraph check` tries them.")
