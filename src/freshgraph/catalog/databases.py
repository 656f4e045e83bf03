"""A database's own account of its tables."""

import json
import re
import sqlite3
from collections.abc import Sequence
from typing import Any

from freshgraph.catalog.inventory import Column, ForeignKey, Inventory, Table, is_called, matches
from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.errors import SourceError
from freshgraph.extract.database import from_clause
from freshgraph.extract.dialects import Dialect, Postgres, Snowflake, Sqlite

STEPS = steps_beside(__file__)
MAX_TABLES = 50_000
READINGS = 4
Rows = list[Sequence[Any]]


def settled_tables(dialect: Dialect, mapping: Mapping) -> Inventory:
    """Read until two readings in a row agree. A table that will not hold still is left out."""
    last = read_tables(dialect, mapping)
    for _ in range(READINGS - 1):
        before, last = last, read_tables(dialect, mapping)
        if before == last:
            return last
    moving = [name for name, each in last.tables.items() if before.tables.get(name) != each]
    tables = {name: each for name, each in last.tables.items() if name not in moving}
    return last.model_copy(update={"tables": tables, "unsettled": moving})


def read_tables(dialect: Dialect, mapping: Mapping) -> Inventory:
    found, wanted = Inventory(tells_revoked=isinstance(dialect, Postgres | Sqlite)), mapping.catalog
    columns, keys = _rows(dialect, mapping)
    excluded: dict[str, None] = {}
    for name, is_own, is_view, comment, column, datatype, required, remark, readable in columns:
        if is_own:
            found.own = name
        elif not matches(name, wanted.include):
            continue
        elif matches(name, wanted.exclude):
            excluded |= {name: None} if readable else {}
            continue
        if not readable:
            found.hidden.setdefault(name, []).append(column)
            continue
        if name not in found.tables:
            found.tables[name] = Table(name=name, kind="view" if is_view else "table", comment=comment or "")
        found.tables[name].columns.append(
            Column(name=column, type=datatype or "", required=bool(required), comment=remark or "")
        )
    if len(found.tables) > MAX_TABLES:
        raise SourceError(
            f'{mapping.source_name} asks for over {MAX_TABLES:,} tables. Narrow "include:" under "catalog:".'
        )
    for name, named, parent in (each for each in keys if each[0] in found.tables):
        listed = json.loads(named) if isinstance(named, str) else named
        if parent:
            found.tables[name].foreign_keys.append(ForeignKey(columns=listed, table=parent))
        else:
            found.tables[name].key = listed
    found.tables = {name: each.without(found.hidden.get(name, [])) for name, each in found.tables.items()}
    found.hidden = {name: each if name in found.tables else [] for name, each in found.hidden.items()}
    found.excluded = list(excluded)
    return found


def _rows(dialect: Dialect, mapping: Mapping) -> tuple[Rows, Rows]:
    """Columns, and keys."""
    table = mapping.extract.table if not mapping.extract.dated else None
    own = table and from_clause(dialect, mapping.source_name, table=table, query=None)
    if not (own or mapping.catalog.include):
        return [], []
    if isinstance(dialect, Postgres):
        given = {"own": own, "all": bool(mapping.catalog.include)}
        return _fetched(dialect, STEPS["postgres"], given), _fetched(dialect, STEPS["postgres_keys"], given)
    return (
        _from_sqlite(dialect, mapping) if isinstance(dialect, Sqlite) else (_from_standard(dialect, mapping, own), [])
    )


def _fetched(dialect: Dialect, statement: str, *parameters: object) -> Rows:
    cursor = dialect.connection.cursor()
    cursor.execute(statement, *parameters)
    return [list(row.values()) if isinstance(row, dict) else row for row in cursor.fetchall()]


def _from_sqlite(dialect: Dialect, mapping: Mapping) -> tuple[Rows, Rows]:
    columns: Rows = []
    keys: Rows = []
    for name, is_view in _fetched(dialect, STEPS["sqlite_tables"]):
        is_own = is_called(name, mapping.extract.table)
        try:
            if is_own or matches(name, mapping.catalog.include):
                listed = _fetched(dialect, STEPS["sqlite"], [name])
                columns += ((name, is_own, is_view, None, *each, None, True) for each in listed)
                keys += ((name, *each) for each in _fetched(dialect, STEPS["sqlite_keys"], {"name": name}))
        except sqlite3.OperationalError as error:
            # A view of what is gone, or a table of a module that is not here, cannot be read by anyone.
            if is_own or not str(error).startswith("no such"):
                raise
    return columns, keys


def _from_standard(dialect: Dialect, mapping: Mapping, own: str | None) -> Rows:
    table_comment, column_comment = ("t.comment", "c.comment") if isinstance(dialect, Snowflake) else ("''", "''")
    parts = re.findall(r'(?:"[^"]*")+|[^.]+', own or "")
    # Each database has an information schema of its own.
    home = Sql(".".join([*parts[:-2], "information_schema"]))
    statement = sql(STEPS["standard"], home=home, table_comment=Sql(table_comment), column_comment=Sql(column_comment))
    rows = [(f"{schema}.{name}", *rest) for schema, name, *rest in _fetched(dialect, statement)]
    namesakes = {name for name, *_ in rows if is_called(name, mapping.extract.table)}
    if len(parts) == 1 and (len(namesakes) > 1 or isinstance(dialect, Snowflake)):
        schema = _current_schema(dialect, mapping)
        namesakes = {name for name in namesakes if name.lower().startswith(f"{schema.lower()}.")}
    found = min(namesakes, default=None)
    return [
        (name, name == found, "VIEW" in kind, comment, column, datatype, nullable == "NO", remark, True)
        for name, kind, comment, column, datatype, nullable, remark in rows
    ]


def _current_schema(dialect: Dialect, mapping: Mapping) -> str:
    try:
        return str(_fetched(dialect, "SELECT current_schema()")[0][0])
    except Exception:
        raise SourceError(f'Several schemas have {mapping.extract.table}. Write schema.table under "table:".') from None
