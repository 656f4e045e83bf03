"""Real Spark gives the quads that DuckDB gives. All but the first case need FRESHGRAPH_THOROUGH=1."""

import logging
import re
import shutil
from datetime import date, timedelta

import pytest
import yaml

from demo.ecosystem import Ecosystem
from demo.instance import CHECKOUT
from demo.sources import connections, publish
from tests.promises.helpers import DAY1, DAY2, SIZED, table
from tests.spark.two_executors import MASTER, executor_of, two_executors
from tests.support.workspace import BASE, Workspace
from tests.test_real_data import sp500_project


@pytest.fixture(scope="module", autouse=True)
def spark():
    with two_executors() as session:
        yield session


def switch(ws, engine, rows_per_task):
    spark = {"master": MASTER, "rows_per_task": rows_per_task, "max_tasks": 2}
    settings = yaml.safe_load((ws.root / "freshgraph.yaml").read_text())
    ws.settings(**settings | {"base": BASE, "engine": engine, "spark": spark})


@pytest.mark.thorough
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
    assert on_spark.quads() == on_duckdb.quads()
    executors = {executor_of(int(pid)) for pid in re.findall(r"wrote [1-9]\d* rows on .*:(\d+)", caplog.text)}
    assert len(executors) == 2 and None not in executors


@pytest.mark.thorough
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
    assert projects[0].quads() == projects[1].quads()
    assert projects[0].project.reconcile().sources == projects[1].project.reconcile().sources


@pytest.mark.thorough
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
        found.append((ws.quads(), ws.project.reconcile(["companies"]).sources))
    assert found[0] == found[1]
