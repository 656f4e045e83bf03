"""An Airflow connection as a DB-API connection, inside a task or outside Airflow altogether."""

import re
import sqlite3
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, quote_plus

from freshgraph.errors import SourceError
from freshgraph.failures import failure

_EXTRAS = {"postgres": "freshgraph[postgres]", "snowflake": "freshgraph[snowflake]"}


@dataclass(frozen=True)
class Database:
    kind: str
    hook: Any
    secrets: list[str] = field(repr=False)

    @property
    def quotes(self) -> str:
        """How a name is quoted, such as `"{}"`."""
        return str(self.hook.escape_word_format)

    def connect(self) -> Any:
        with redirect_stdout(sys.stderr):
            if self.kind != "sqlite":
                return self.hook.get_conn()
            # The hook takes the path in sqlite:////a/b.db for a host, and creates a file that is missing.
            uri = re.sub("^file:/+", "file:/", self.hook.get_uri().replace("sqlite:///", "file:", 1))
            return sqlite3.connect(uri if "?" in uri else f"{uri}?mode=rw", uri=True)


def find_connection(conn_id: str) -> Any:
    # Airflow's log handlers keep the stdout that they find when it is first imported.
    with redirect_stdout(sys.stderr):
        from airflow.sdk import Connection
        from airflow.sdk.exceptions import AirflowNotFoundException

        try:
            return Connection.get(conn_id)
        except AirflowNotFoundException:
            raise SourceError(
                f'The connection "{conn_id}" is not defined, or cannot be parsed. Add it in Airflow, or set '
                f"AIRFLOW_CONN_{conn_id.upper()} to its URI, with any special characters percent-encoded."
            ) from None
        except Exception as error:
            raise failure(conn_id, error, "Check how this connection is defined.") from None


def find_database(conn_id: str) -> Database:
    connection = find_connection(conn_id)
    with redirect_stdout(sys.stderr):
        from airflow.providers.common.sql.hooks.sql import DbApiHook

        kind, extra = connection.conn_type, connection.extra_dejson
        secrets = _secrets(connection.password, extra)
        options = {}
        if kind == "snowflake":
            own = {name.upper(): value for name, value in (extra.get("session_parameters") or {}).items()}
            options["session_parameters"] = own | {"TIMEZONE": "UTC"}
        try:
            hook = connection.get_hook(hook_params=options)
        except Exception as error:
            package = _EXTRAS.get(kind, f"the Airflow provider for {kind or 'its type, which it does not name'}")
            raise failure(conn_id, error, f"Check the connection's type, or install {package}.", secrets) from None
    if not isinstance(hook, DbApiHook):
        raise SourceError(f'{conn_id}: a connection of type "{kind}" does not run SQL. Name a database\'s.')
    return Database(kind, hook, secrets)


def _secrets(password: str | None, extra: dict[str, Any]) -> list[str]:
    found = [password, *(v for name, v in extra.items() if re.search("(?i)pass|pwd|secret|token|key", name))]
    return [form for s in found if isinstance(s, str) for form in (s, quote(s, safe=""), quote_plus(s))]
