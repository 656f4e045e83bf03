"""Changed facts reaching a large Postgres table, against a bare COPY of their new rows into that table."""

import json
import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import psycopg
import yaml

from benchmarks.dataset import BASE, DAYS, FACTS, write_project, write_rows
from benchmarks.measure import Measurement, freshgraph, measure
from benchmarks.postgres_server import postgres_server
from benchmarks.report import Report

TABLE_ROWS = 20_000_000
# Of a record's facts, one is a relationship and one is missing one time in ten.
FACTS_PER_RECORD = len(FACTS) - 1.1
# Two facts of every tenth record change, which is a fiftieth of the table.
CHANGED_EVERY = 10
# A task has imported Airflow before it starts.
_LOAD = """
import dataclasses, json, sys, time, freshgraph
from freshgraph.airflow.connections import find_database
project = freshgraph.Project(sys.argv[1])
find_database("bench")
began = time.perf_counter()
result = project.load()
print(json.dumps({"seconds": time.perf_counter() - began, **dataclasses.asdict(result)}))
"""
_NEW_ROWS = f"freshgraph.facts WHERE valid_from = '{DAYS[1]} 00:00Z'"


def run(report: Report, folder: Path, scale: float) -> None:
    project, records = folder / "project", round(TABLE_ROWS * scale / FACTS_PER_RECORD)
    write_project(project)
    with postgres_server() as server, psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        os.environ |= {"AIRFLOW_CONN_BENCH": f"{server}/ours", "AIRFLOW_HOME": str(folder / "airflow")}
        admin.execute("CREATE DATABASE ours")
        _commit(project, DAYS[0], records)
        first = _load(project)
        with psycopg.connect(f"{server}/ours", autocommit=True) as ours:
            ours.execute("VACUUM")
            [(size,)] = ours.execute("SELECT count(*) FROM freshgraph.facts")
        report.row(f"postgres: first load, {size:,} facts", first)

        # With a database of its own, the peer finds the very table that the load did.
        admin.execute("CREATE DATABASE peer TEMPLATE ours STRATEGY file_copy")
        _commit(project, DAYS[1], records)
        admin.execute("CHECKPOINT")
        before = _busy_seconds(admin)
        load = _load(project)
        inside = _busy_seconds(admin) - before
        with (
            psycopg.connect(f"{server}/ours") as ours,
            ours.cursor().copy(f"COPY (SELECT * FROM {_NEW_ROWS} ORDER BY entity) TO STDOUT") as copy,
        ):
            rows = list(map(bytes, copy))
        admin.execute("CHECKPOINT")
        result = json.loads(load.stdout)
        assert result["added"] == result["removed"] == len(rows) and not result["rebuilt"], result
        bare = _bare_copy(f"{server}/peer", b"".join(rows))
        report.row(f"postgres: {len(rows):,} rows closed, as many new", load, bare, at_most=3)
        report.side_by_side("  of that, Postgres ran statements for", {"": inside}, {})


def _busy_seconds(admin: psycopg.Connection) -> float:
    time.sleep(1)  # A backend reports its figures as it ends.
    [(milliseconds,)] = admin.execute("SELECT active_time FROM pg_stat_database WHERE datname = 'ours'")
    return milliseconds / 1000


def _commit(project: Path, day: str, records: int) -> None:
    """To the ledger alone."""
    (project / "freshgraph.yaml").write_text(yaml.safe_dump({"base": BASE, "targets": {}}))
    write_rows(project / f"data/{day}.parquet", records, changed=day != DAYS[0], every=CHANGED_EVERY)
    freshgraph("--project", project, "refresh", "--date", day)


def _load(project: Path) -> Measurement:
    """All of `Project.load`: connecting, working out the rows from the ledger, writing them and the commit."""
    targets = {"app": {"type": "postgres", "conn_id": "bench"}}
    (project / "freshgraph.yaml").write_text(yaml.safe_dump({"base": BASE, "targets": targets}))
    whole = measure(sys.executable, "-c", _LOAD, project)
    return replace(whole, seconds=json.loads(whole.stdout)["seconds"])


def _bare_copy(uri: str, rows: bytes) -> float:
    os.sync()
    with psycopg.connect(uri, autocommit=True) as database:
        began = time.perf_counter()
        with database.cursor().copy("COPY freshgraph.facts FROM STDIN") as copy:
            copy.write(rows)
        return time.perf_counter() - began
