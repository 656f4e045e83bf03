"""Each finished feature as a prepared project, and as the same request in the terms of each interface."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import psycopg

from benchmarks.bench import Bench, link
from benchmarks.dataset import DAYS, FACTS, write_project, write_rows
from freshgraph import Project

OUT = "out.txt"
_COUNT = "SELECT ?country (COUNT(*) AS ?n) { ?c schema:addressCountry ?country } GROUP BY ?country"
HOT_KEYS = 10


@dataclass(frozen=True)
class Case:
    title: str
    project: Path
    cli: list[str]
    method: str
    arguments: list = field(default_factory=list)
    keywords: dict = field(default_factory=dict)
    dags: list[str] = field(default_factory=list)
    """Those that do the same, where the feature has any."""
    conf: dict = field(default_factory=dict)
    writes: str | None = "quads"
    """What it must add to the ledger, and as many through each interface: `quads` or `erasures`."""


def refreshes(bench: Bench, folder: Path, rows: int, server: str) -> Iterator[Case]:
    """With no target, since the load is the same whatever the source."""
    for kind, suffix in ("Parquet", "parquet"), ("CSV", "csv"):
        write_project(project := folder / suffix, extract={"path": f"rows.{suffix}"}, targets={})
        link(bench.companies(rows, False, suffix), project / f"rows.{suffix}")
        Project(project).refresh()
        link(bench.companies(rows, True, suffix), project / f"rows.{suffix}")
        yield _refresh(f"refresh from {kind}, 2 % of {rows:,}", project)

    write_project(project := folder / "postgres", extract={"conn_id": "bench", "table": "companies"}, targets={})
    _fill_table(server, bench.companies(rows, False, "csv"))
    Project(project).refresh()
    _fill_table(server, bench.companies(rows, True, "csv"))
    yield _refresh(f"refresh from Postgres, 2 % of {rows:,}", project)

    # Every event is a version to keep, so a tenth as many make a run of about the same length.
    events = max(rows // 10, 100)
    stream = {"mode": "cdc", "format": "debezium", "path": "events.json"}
    for name, keys in ("keys", events), ("hot keys", HOT_KEYS):
        write_project(project := folder / name, extract=stream, targets={})
        _write_events(project / "events.json", bench.companies(events), keys)
        yield _refresh(f"Debezium, {events:,} events on {keys:,} {name}", project)


def many_sources(folder: Path, count: int) -> Case:
    sources = [f"source_{n}" for n in range(count)]
    for source in sources:
        write_project(folder, source, {"path": "rows.parquet"}, columns=("name", "employees"), targets={})
    write_rows(folder / "rows.parquet", 100)
    return _refresh(f"first refresh of {count} sources of 100", folder, sources)


def on_a_store(bench: Bench, project: Path, rows: int) -> Iterator[Case]:
    """On two days' snapshots in embedded Oxigraph."""
    write_project(project)
    for day in DAYS[:2]:
        link(bench.companies(rows, changed=day != DAYS[0]), project / f"data/{day}.parquet")
        last = Project(project).refresh(date=day).generation

    def case(title: str, cli: list[str], method: str, *arguments: object, **more: object) -> Case:
        return Case(f"{title}, {rows:,} records", project, cli, method, list(arguments), **{"writes": None, **more})

    day, key = {"date": DAYS[1]}, "11"
    sweep = {"keywords": day, "dags": ["reconcile"], "conf": day}
    yield case("reconcile", ["reconcile", "--date", DAYS[1]], "reconcile", **sweep)
    yield case("query", ["query", _COUNT], "query", _COUNT)
    yield case("query --as-of", ["query", _COUNT, "--as-of", DAYS[0]], "query", _COUNT, keywords={"as_of": DAYS[0]})
    yield case("show", ["show", "crm", key], "show", "crm", key)
    yield case("diff", ["diff", *DAYS[:2]], "diff", *DAYS[:2])
    yield case("events", ["events"], "events", OUT)
    yield case("export", ["export", "-o", OUT], "export", OUT)
    yield case("rollback", ["rollback", str(last)], "rollback", last, writes="quads")
    pick = ["steward", "pick", f"crm/{key}", "name", "--value", "Acme"]
    yield case("steward pick", pick, "pick", f"crm/{key}", "name", keywords={"value": "Acme"}, writes="quads")
    conf = {"source": "crm", "key": [key], "reason": "test", "confirm": True}
    erase = {"keywords": {"reason": "test"}, "dags": ["erase"], "conf": conf, "writes": "erasures"}
    yield case("erase", ["erase", "crm", key, "--reason", "test", "--yes"], "erase", "crm", key, **erase)


def _refresh(title: str, project: Path, sources: list[str] | None = None) -> Case:
    return Case(title, project, ["refresh"], "refresh", dags=sources or ["crm"])


def _fill_table(server: str, csv: Path) -> None:
    types = {None: "text", "uri": "text", "reference": "bigint", "double": "float8", "datetime": "timestamp"}
    columns = ", ".join(f"{column} {types.get(datatype, datatype)}" for column, (_, datatype, _) in FACTS.items())
    with psycopg.connect(server) as database:
        database.execute(f"DROP TABLE IF EXISTS companies; CREATE TABLE companies (id bigint, {columns})")
        with database.cursor().copy("COPY companies FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(csv.read_bytes())


def _write_events(file: Path, rows: Path, keys: int) -> None:
    table = duckdb.execute("SELECT * FROM read_parquet(?)", [str(rows)])
    columns = [column for column, *_ in table.description]
    with file.open("w") as out:
        for n, row in enumerate(table.fetchall()):
            source = {"connector": "postgresql", "table": "companies", "lsn": n + 1, "ts_ms": 1_767_225_600_000 + n}
            after = dict(zip(columns, row, strict=True)) | {"id": n % keys}
            event = {"op": "c" if n < keys else "u", "before": None, "after": after, "source": source}
            print(json.dumps(event, default=str), file=out)
