"""A database's own account of its tables."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from freshgraph.catalog.inventory import Column, ForeignKey, Inventory, Table, is_read_by, matches
from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.errors import SourceError
from freshgraph.extract.database import from_clause
from freshgraph.extract.dialects import Dialect, Postgres, Snowflake, Sqlite

STEPS = steps_beside(__file__)
MAX_TABLES = 50_000
READINGS = 4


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
        if is_own or (is_own is None and found.own in (None, name) and is_read_by(name, mapping)):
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


def _rows(dialect: Dialect, mapping: Mapping) -> tuple[list[Sequence[Any]], list[Sequence[Any]]]:
    def fetched(statement: str, *parameters: object) -> list[Sequence[Any]]:
        cursor = dialect.connection.cursor()
        cursor.execute(statement, *parameters)
        return [list(row.values()) if isinstance(row, dict) else row for row in cursor.fetchall()]

    if isinstance(dialect, Postgres):
        table = mapping.extract.table if not mapping.extract.dated else None
        own = table and from_clause(dialect, mapping.source_name, table=table, query=None)
        given = {"own": own, "all": bool(mapping.catalog.include)}
        return fetched(STEPS["postgres"], given), fetched(STEPS["postgres_keys"], given)
    if isinstance(dialect, Sqlite):
        return fetched(STEPS["sqlite"]), fetched(STEPS["sqlite_keys"])
    table_comment, column_comment = ("t.comment", "c.comment") if isinstance(dialect, Snowflake) else ("''", "''")
    listed = fetched(sql(STEPS["standard"], table_comment=Sql(table_comment), column_comment=Sql(column_comment)))
    return list(_from_standard(listed)), []


def _from_standard(rows: list[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    for schema, name, kind, comment, column, datatype, nullable, remark in rows:
        yield f"{schema}.{name}", None, "VIEW" in kind, comment, column, datatype, nullable == "NO", remark, True
