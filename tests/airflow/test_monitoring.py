"""The sweep, health and maintenance DAGs: their shape, and their tasks over a real project."""

import os
import shutil
import socket
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pytest
import time_machine

from freshgraph import errors

CLEAN = {"missing_in_graph": 0, "missing_in_source": 0, "different": 0, "by_policy": 0, "pending": 0}
TWO_TARGETS = {name: {"type": "oxigraph", "path": f"state/{name}"} for name in ("graph", "copy")}
BY_WATERMARK = {"mode": "watermark", "path": "crm.csv", "modified_at": "at"}


def write_rows(ws, *rows, at="2024-03-01T00:00:00Z"):
    ws.write("crm.csv", "id,name,at\n" + "".join(f"{row},{at}\n" for row in rows))


@pytest.fixture
def gauges(monkeypatch):
    seen = {}

    def gauge(name, value, tags):
        seen[name.removeprefix("freshgraph."), *tags.values()] = value

    monkeypatch.setattr("airflow.sdk.observability.stats.gauge", gauge)
    return seen


@pytest.fixture
def loaded(ws):
    ws.settings(targets=TWO_TARGETS)
    ws.mapping(extract=BY_WATERMARK)
    write_rows(ws, "1,Ada", "2,Bo", "3,Cy")
    ws.project.refresh()


def test_a_project_with_no_source_still_has_all_three(all_dags, ws):
    built = all_dags()
    assert built.pop("freshgraph_erase").schedule is None
    assert {name: dag.timetable.expression for name, dag in built.items()} == {
        "freshgraph_reconcile": "0 0 * * 0",
        "freshgraph_health": "*/10 * * * *",
        "freshgraph_maintenance": "30 3 * * *",
    }
    for dag in built.values():
        assert (dag.owner, dag.tags) == ("freshgraph", {"freshgraph", "monitoring"})
        assert (dag.is_paused_upon_creation, dag.catchup) == (False, False)
        assert "backfill" not in dag.allowed_run_types
        assert "When it fails" in dag.doc_md


def test_each_cadence_has_a_dag_that_displaces_no_source(all_dags, ws):
    long = f"{','.join(map(str, range(60)))} 1 * * *"
    cadences = ["@weekly", "0  0 * * 0", "@daily", "0 0 * * *", "0 */6 1,15 * MON-FRI", "off", long]
    for name, cadence in zip("abcdefg", cadences, strict=True):
        ws.mapping(name, reconcile=cadence)
    ws.mapping("reconcile_daily", reconcile="off")
    built = all_dags()
    swept = {name: dag.get_task("sweep").expand_input.value for name, dag in built.items() if dag.has_task("sweep")}
    assert {name.removeprefix("freshgraph_"): each["source"] for name, each in swept.items()} == {
        "reconcile": ["a", "b"],
        "reconcile.daily": ["c", "d"],
        "reconcile.0_xevery6_1and15_x_mon-fri": ["e"],
        "reconcile.88a40bfae25c": ["g"],
    }
    assert built["freshgraph_reconcile.daily"].timetable.expression == "0 0 * * *"
    assert built["freshgraph_reconcile_daily"].has_task("extract")


def test_a_failed_load_stops_neither_the_checks_nor_the_notices(all_dags, ws):
    ws.settings(targets=TWO_TARGETS)
    loads = {"catch_up_graph", "catch_up_copy"}
    assert {t.task_id: (t.trigger_rule, t.upstream_task_ids) for t in all_dags()["freshgraph_health"].tasks} == {
        "catch_up_graph": ("all_success", set()),
        "catch_up_copy": ("all_success", set()),
        "check": ("all_done", loads),
        "notify": ("all_done", {"check", *loads}),
        "none_failed": ("none_failed", {"check", *loads}),
    }


def test_a_sweep_counts_against_every_target_and_repairs_only_on_request(ws, loaded, execute, gauges):
    write_rows(ws, "1,Ada Lovelace", "4,Di", "5,Ed", "6,Flo")
    found = CLEAN | {"missing_in_graph": 3, "missing_in_source": 2, "different": 1}
    summary = execute("reconcile", "sweep", "crm", date="2026-03-01")
    assert summary == {"source": "crm", "targets": {"graph": found, "copy": found}, "repaired": 0, "alerts": []}
    assert gauges == {(f"sweep.{name}", "crm", target): n for name, n in found.items() for target in TWO_TARGETS}
    assert {sweep.at.date() for sweep in ws.project.health("crm").sweeps} == {date(2026, 3, 1)}
    assert ws.values() == ["Ada", "Bo", "Cy"]

    assert execute("reconcile", "sweep", "crm", repair=True)["repaired"] == 3
    assert ws.values() == ["Ada", "Bo", "Cy", "Di", "Ed", "Flo"]
    assert datetime.now(UTC) - ws.project.health("crm").sweeps[-1].at < timedelta(minutes=1)


def test_a_store_that_cannot_be_read_hides_no_other_and_is_never_a_zero(ws, loaded, execute, gauges):
    shutil.rmtree(ws.root / "state/copy")
    ws.write("state/copy", "not a store")
    with pytest.raises(Exception, match="copy"):
        execute("reconcile", "sweep", "crm")
    assert gauges == {(f"sweep.{name}", "crm", "graph"): 0 for name in CLEAN}
    assert [(alert.kind, alert.target) for alert in ws.project.alerts()] == [("sweep_failed", "copy")]


def test_a_sweep_is_retried_only_if_that_can_help(ws, execute, signals):
    ws.mapping(extract=BY_WATERMARK)
    with pytest.raises(errors.MissingFile):
        execute("reconcile", "sweep", "crm")
    ws.write("crm.csv", "id,title,at\n")
    with pytest.raises(signals.fail, match="name"):
        execute("reconcile", "sweep", "crm")
    with pytest.raises(signals.fail, match="Write it like"):
        execute("reconcile", "sweep", "crm", date="soon")
    with pytest.raises(signals.fail, match="true or false"):
        execute("reconcile", "sweep", "crm", repair="no")


def test_scheduled_runs_leave_a_project_alone_until_it_has_been_loaded(ws, execute, signals):
    ws.mapping()
    with pytest.raises(signals.skip, match="never been loaded"):
        execute("reconcile", "sweep", "crm", run_type="scheduled")
    with pytest.raises(signals.skip):
        execute("health", "catch_up_graph")
    assert (execute("health", "check"), execute("health", "notify")) == ([], 0)
    assert execute("maintenance", "maintain") == {"checkpointed": [], "batches_expired": 0, "files_removed": 0}


def test_health_catches_up_and_reports_late_facts(ws, loaded, execute, gauges):
    write_rows(ws, "4,Di", at=(datetime.now(UTC) - timedelta(days=3)).isoformat())
    ws.project.quadify("crm", ws.project.extract("crm"))
    assert execute("health", "catch_up_graph")["generation"] == 2
    assert ws.values() == ["Ada", "Bo", "Cy", "Di"]
    (alert_id,) = execute("health", "check")
    assert ws.project.alert(alert_id).kind == "freshness"
    assert gauges["freshness.p95_seconds", "crm"] == pytest.approx(3 * 86_400, abs=120)
    assert (gauges["freshness.target_seconds", "crm"], gauges["open_alerts", "crm"]) == (2 * 86_400, 1)
    assert [gauges["target.generations_behind", target] for target in TWO_TARGETS] == [0, 1]
    assert gauges["target.lag_seconds", "graph"] == 0 < gauges["target.lag_seconds", "copy"]


def test_maintenance_expires_an_abandoned_batch(ws, loaded, execute):
    ws.project.extract("crm")
    with time_machine.travel(datetime.now(UTC) + timedelta(days=8)):
        assert execute("maintenance", "maintain")["batches_expired"] == 1
    assert ws.values() == ["Ada", "Bo", "Cy"]


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ({}, "airflow.freshgraph.sweep.different.crm.graph:3|g"),
        ({"INFLUXDB_ENABLED": "true"}, "airflow.freshgraph.sweep.different,source=crm,target=graph:3|g"),
    ],
)
def test_statsd_tells_sources_apart_with_or_without_tags(settings, line):
    program = """
from airflow.sdk.observability import stats
from airflow.sdk.observability.metrics.stats_utils import get_stats_factory
from freshgraph.airflow.metrics import SweepCounts, publish_sweep
stats.initialize(factory=get_stats_factory(), export_legacy_names=False)
publish_sweep("crm", "graph", SweepCounts(different=3))
"""
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(10)
        settings = settings | {"ON": "true", "HOST": "127.0.0.1", "PORT": str(server.getsockname()[1])}
        env = os.environ | {f"AIRFLOW__METRICS__STATSD_{name}": value for name, value in settings.items()}
        subprocess.run([sys.executable, "-c", program], env=env, check=True)
        assert line in [server.recv(1000).decode() for _ in range(5)]
