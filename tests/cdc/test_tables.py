"""Change tables, and Snowflake's CHANGES. fakesnow cannot run that clause, so a stand-in over SQLite does."""

import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from freshgraph.airflow import connections
from freshgraph.errors import UsageError
from tests.cdc.streams import names, run, stream
from tests.health.helpers import counts


def connect_with(monkeypatch, connect):
    """Spares the tests Airflow's import. tests/extract covers real connections."""
    database = SimpleNamespace(kind="sqlite", quotes='"{}"', secrets=[], connect=connect)
    monkeypatch.setattr(connections, "find_database", lambda _: database)


def test_a_change_table(ws, monkeypatch):
    def change(script):
        with closing(sqlite3.connect(ws.root / "db")) as database:
            database.executescript(script)

    connect_with(monkeypatch, lambda: sqlite3.connect(ws.root / "db"))
    extract = {"mode": "cdc", "conn_id": "db", "table": "log", "operation": "op", "version": "seq"}
    stream(ws, extract=extract | {"snapshot": {"table": "t"}})
    change("""
        CREATE TABLE log (seq, op, id, name); CREATE TABLE t (id, name);
        INSERT INTO log VALUES (1, 'I', 9, 'z'), (2, 'Truncate', NULL, NULL), (3, 'insert', 1, 'a'), (3, 2, 2, 'b'),
            (3, ' UPSERT', 3, 'c'), (4, 'update_postimage', 1, 'A'), (4, 'update_preimage', 1, 'a'), (5, 3, 2, 'b'),
            (5, 4, 4, 'b'), (6, 'merge', 5, 'e'), (7, 'c', 6, 'f'), (7, 'd', 3, NULL), (7, 'd', 6, NULL);
        INSERT INTO t VALUES (1, 'A'), (4, 'b'), (7, 'g');
    """)
    assert ws.project.refresh().sources["crm"].rejected == 1
    assert names(ws) == {"1": "A", "4": "b"}
    change("INSERT INTO log VALUES (8, 'I', 7, 'g')")
    assert counts(ws) == (0, 0, 0, 0, 1)
    again = run(ws)
    assert (again.read, again.changed, again.stale, ws.project.alerts()) == (4, 1, 0, [])

    change("DELETE FROM log; INSERT INTO log VALUES (12, 'D', 1, NULL)")
    run(ws)
    assert names(ws) == {"4": "b", "7": "g"}
    assert "read up to 8, and the table now begins at 12" in ws.project.alerts()[0].trouble.cause


class Warehouse:
    """One table with a past. Its clock moves on a minute whenever it is asked."""

    def __init__(self):
        self.rows, self.past, self.now = {}, {}, datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)

    def cursor(self):
        return self

    def close(self):
        pass

    def execute(self, statement):
        if statement == "SELECT CURRENT_TIMESTAMP(3)":
            self.now += timedelta(minutes=1)
            self.past[self.now] = dict(self.rows)
            self.fetchall = lambda: [(self.now,)]
            return
        moment = r"\(TIMESTAMP => '([^']+)'::TIMESTAMP_TZ\)"
        states = [self.past.get(datetime.fromisoformat(each)) for each in re.findall(moment, statement)]
        if None in states:
            raise RuntimeError("000707 (02000): Time travel data is not available for table T.")
        database = sqlite3.connect(":memory:")
        if states[1:]:
            old, new = (set(state.items()) for state in states)
            rows = [(*row, "INSERT") for row in new - old] + [(*row, "DELETE") for row in old - new]
            database.execute('CREATE TABLE t (ID, NAME, "METADATA$ACTION")').executemany(
                "INSERT INTO t VALUES (?, ?, ?)", rows
            )
        else:
            rows = (states[0] if states else self.rows).items()
            database.execute("CREATE TABLE t (ID, NAME)").executemany("INSERT INTO t VALUES (?, ?)", rows)
        found = database.execute(re.sub(rf"CHANGES\(INFORMATION => DEFAULT\)| (AT|END){moment}", "", statement))
        self.description, self.fetchall, self.fetchmany = found.description, found.fetchall, found.fetchmany


def test_snowflakes_changes(ws, monkeypatch):
    warehouse = Warehouse()
    connect_with(monkeypatch, lambda: warehouse)
    stream(ws, extract={"mode": "cdc", "format": "snowflake_changes", "conn_id": "db", "table": "t"})
    warehouse.rows = {1: "a", 2: "b", 3: "c"}
    project = ws.project
    assert project.refresh().sources["crm"].read == 3
    with pytest.raises(UsageError, match="cannot be backfilled"):
        project.backfill("crm", "2024-03-01", "2024-03-01")

    warehouse.rows = {1: "A", 3: "C"}
    assert counts(ws) == (0, 0, 0, 0, 3)
    first = project.extract("crm")
    warehouse.rows = {1: "A", 3: "c"}
    overlapping = project.extract("crm")
    changes = project.quadify("crm", first).sources["crm"]
    assert (changes.changed, changes.withdrawn) == (2, 1)
    project.quadify("crm", overlapping)
    run(ws)
    assert names(ws) == {"1": "A", "3": "c"}

    warehouse.rows, warehouse.past = {1: "A", 4: "d"}, {}
    run(ws)
    assert names(ws) == {"1": "A", "4": "d"}
    assert "Time travel data is not available" in project.alerts()[0].trouble.cause
