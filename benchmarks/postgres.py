"""Changed facts reaching a large Postgres table, against a bare COPY of their new rows into that table."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psycopg
import yaml

from benchmarks.dataset import BASE, DAYS, FACTS, write_project, write_rows
from benchmarks.measure import Measurement, Report, freshgraph, measure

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
    with _server() as server, psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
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
        load = _load(project)
        with (
            psycopg.connect(f"{server}/ours") as ours,
            ours.cursor().copy(f"COPY (SELECT * FROM {_NEW_ROWS} ORDER BY entity) TO STDOUT") as copy,
        ):
            rows = list(map(bytes, copy))
        admin.execute("CHECKPOINT")
        result = json.loads(load.stdout)
        assert result["added"] == result["removed"] == len(rows) and not result["rebuilt"], result
        bare = _bare_copy(f"{server}/peer", b"".join(rows))
        report.row(f"postgres: {len(rows):,} rows closed, as many new", load, bare, ratio=1 / 3)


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


@contextmanager
def _server() -> Iterator[str]:
    """A durable one, with 1 GB of buffers and a log long enough that no checkpoint falls inside a measurement."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        sys.exit("This benchmark needs the Postgres server programs (initdb), version 15 or later.")
    owner = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="freshgraph-postgres-") as folder, socket.socket() as listener:
        if owner:
            shutil.chown(folder, owner)

        def call(program: str, *arguments: str) -> None:
            command = [Path(initdb).resolve().with_name(program), "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password := secrets.token_hex())
        Path(folder, "password").chmod(0o644)
        call("initdb", "-U", "bench", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-locale", "-N")
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        listener.close()
        options = f"-h 127.0.0.1 -p {port} -k '' -c shared_buffers=1GB -c max_wal_size=8GB -c checkpoint_timeout=1h"
        call("pg_ctl", "start", "--wait", "--log=server.log", "-o", options)
        try:
            yield f"postgresql://bench:{password}@127.0.0.1:{port}"
        finally:
            call("pg_ctl", "stop", "--mode=immediate")
