"""Real Spark gives the quads that DuckDB gives. All but the first case need FRESHGRAPH_THOROUGH=1."""

import logging
import re
import shutil
from datetime import UTC, date, datetime, timedelta

import pytest
import yaml

from demo.ecosystem import Ecosystem
from demo.instance import CHECKOUT
from demo.sources import connections, publish
from tests.promises.helpers import DAY1, DAY2, SIZED, table
from tests.spark.two_executors import MASTER, executor_of, thorough, two_executors
from tests.support.workspace import META, Workspace
from tests.test_real_data import sp500_project

BEGAN = f"{datetime.now(UTC):%Y-%m-%dT%H:%M}"


@pytest.fixture(scope="module", autouse=True)
def spark():
    with two_executors() as session:
        yield session


def switch(ws, engine, rows_per_task=1):
    settings = yaml.safe_load((ws.root / "freshgraph.yaml").read_text())
    ws.settings(
        **settings | {"engine": engine, "spark": {"master": MASTER, "rows_per_task": rows_per_task, "max_tasks": 2}}
    )


def timeless(ws):
    """Its quads, without the times at which the test wrote them."""

    def of_this_test(quad):
        return quad.graph_name.value == META and re.match(r"\d{4}-.*T", quad.object.value) and quad.object.value > BEGAN

    return {(q.graph_name, q.subject, q.predicate, None if of_this_test(q) else q.object) for q in ws.quads()}


def test_a_project_switches_to_spark_and_both_executors_do_its_work(tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "freshgraph.engine.spark")
    first = table(*(f"k {n},Zoë {n},{n}" for n in range(30)), header="id,name,size")
    second = first.replace("Zoë 7,7", '"a ""new"" name",+007').replace("k 9,", "k/40,")
    on_duckdb, on_spark = Workspace(tmp_path / "duckdb"), Workspace(tmp_path / "spark")
    for ws in (on_duckdb, on_spark):
        ws.mapping(predicate_mapping=SIZED)
        ws.snapshot(DAY1, first)
    switch(on_spark, "spark", rows_per_task=40)

    assert on_spark.snapshot(DAY2, second) == on_duckdb.snapshot(DAY2, second)
    assert timeless(on_spark) == timeless(on_duckdb)
    executors = {executor_of(int(pid)) for pid in re.findall(r"wrote [1-9]\d* rows on .*:(\d+)", caplog.text)}
    assert len(executors) == 2 and None not in executors


@thorough
def test_a_slice_of_the_sp500_history(tmp_path, shared_data):
    versions = sorted((shared_data / "sp500-history").glob("*.csv"))
    # Early files have broken rows, later ones rename columns, and the last of these arrives late.
    days = [versions[n].stem for n in (0, 1, 40, 149, 100)]
    projects = [
        sp500_project(tmp_path / name, versions, guards={"max_withdrawn": 1, "max_rejected": 1}) for name in "ab"
    ]
    switch(projects[1], "spark", rows_per_task=400)
    results = [[ws.project.refresh("sp500", day) for day in days] for ws in projects]
    assert results[0] == results[1]
    assert timeless(projects[0]) == timeless(projects[1])
    assert projects[0].project.reconcile().sources == projects[1].project.reconcile().sources


@thorough
def test_the_example(tmp_path, monkeypatch):
    first = date(2026, 3, 1)
    ecosystem, found = Ecosystem(first), []
    for engine in ("duckdb", "spark"):
        ws = Workspace(tmp_path / engine)
        shutil.copytree(
            CHECKOUT / "include", ws.root, ignore=shutil.ignore_patterns("data", "state"), dirs_exist_ok=True
        )
        switch(ws, engine, rows_per_task=500)
        for name, value in connections(ws.root).items():
            monkeypatch.setenv(name, value)
        for day, sources in ((first, []), (first + timedelta(days=7), ["companies", "rounds"])):
            publish(ecosystem, day, ws.root)
            for source in sources or ws.project.config.mappings:
                ws.project.refresh(source, day if ws.project.config.mapping(source).extract.dated else None)
        found.append((timeless(ws), ws.project.reconcile(["companies"]).sources))
    assert found[0] == found[1]
