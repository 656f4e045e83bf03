"""The operators over a real project, with a stand-in for the task context."""

from collections import defaultdict
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from freshgraph import errors
from freshgraph.results import RunResult
from tests.support.workspace import dated

DAY = datetime(2026, 3, 1, 2, tzinfo=UTC)


def run(dag, run_type="scheduled", logical_date=DAY, **conf):
    """Returns what the run said about its asset."""
    returned = {}
    context = {
        "dag_run": SimpleNamespace(run_type=run_type, logical_date=logical_date, run_after=DAY, conf=conf),
        "ti": SimpleNamespace(xcom_pull=lambda task_ids: returned.get(task_ids)),
        "outlet_events": defaultdict(SimpleNamespace),
    }
    for task in dag.tasks:
        returned[task.task_id] = task.execute(context)
    return {asset.name: event.extra for asset, event in context["outlet_events"].items()}


@pytest.mark.parametrize("targets", [["graph"], ["graph", "copy"]])
def test_a_run_loads_every_target_and_describes_the_update(ws, dags, targets):
    ws.settings(targets={name: {"type": "oxigraph", "path": f"state/{name}"} for name in targets})
    ws.mapping()
    ws.write("data/crm/2026-03-01.csv", "id,name\n1,Ada\n2,Bo\n")
    update = run(dags()["freshgraph_crm"])
    assert ws.values(graph=dated("2026-03-01")) == ["Ada", "Bo"]
    assert ws.quads(f"state/{targets[-1]}") == ws.quads()
    counts = {"read": 2, "changed": 2, "withdrawn": 0, "stale": 0, "rejected": 0}
    assert update == {"freshgraph_crm": {"generation": 1, "added": len(ws.quads()), "removed": 0, **counts}}


def test_a_missing_file_is_retried_unless_the_run_is_a_backfill(ws, dags, signals):
    ws.mapping()
    dag = dags()["freshgraph_crm"]
    for conf in ({}, {"date": "2026-03-01"}):
        with pytest.raises(errors.MissingFile):
            run(dag, "manual", **conf)
    with pytest.raises(signals.skip, match="2026-03-01"):
        run(dag, "backfill")


@pytest.mark.parametrize(
    ("error", "retried"),
    [
        (errors.TransientError("down"), True),
        (ConnectionResetError("down"), True),
        (errors.SourceError("no column"), False),
        (errors.UsageError("no source"), False),
        (errors.LedgerError("damaged"), False),
        (errors.TargetMismatch("rebuild"), False),
        (errors.BatchHeld("held"), False),
    ],
)
@pytest.mark.parametrize("step", ["extract", "quadify", "load"])
def test_only_faults_that_can_pass_are_retried(ws, dags, signals, monkeypatch, step, error, retried):
    ws.mapping()
    for name, result in [("extract", "batch"), ("quadify", RunResult())]:
        monkeypatch.setattr(f"freshgraph.api.project.Project.{name}", Mock(return_value=result))
    monkeypatch.setattr(f"freshgraph.api.project.Project.{step}", Mock(side_effect=error))
    with pytest.raises(type(error) if retried else signals.fail, match=str(error)):
        run(dags()["freshgraph_crm"])


def test_a_held_batch_fails_for_good_and_leaves_the_graph(ws, dags, signals):
    ws.mapping()
    ws.snapshot("2026-02-28", "id,name\n1,Ada\n")
    ws.write("data/crm/2026-03-01.csv", "id,name\n")
    with pytest.raises(signals.fail, match="review"):
        run(dags()["freshgraph_crm"])
    assert ws.values() == ["Ada"]


@pytest.mark.parametrize(("run_type", "alerts"), [("manual", ["held"]), ("backfill", [])])
def test_a_hold_alerts_for_a_date_asked_by_hand_but_not_for_a_backfill(ws, dags, signals, run_type, alerts):
    ws.mapping(schedule="manual")
    ws.snapshot("2026-02-28", "id,name\n1,Ada\n")
    ws.write("data/crm/2026-03-01.csv", "id,name\n")
    with pytest.raises(signals.fail, match="review"):
        run(dags()["freshgraph_crm"], run_type, date="2026-03-01")
    assert [alert.kind for alert in ws.project.check_health()] == alerts


def test_a_mapping_broken_since_parsing_fails_for_good(ws, dags, signals):
    ws.mapping()
    dag = dags()["freshgraph_crm"]
    ws.mapping(shedule="@daily")
    with pytest.raises(signals.fail, match='unknown key "shedule"'):
        run(dag)


def test_an_undated_snapshot_cannot_be_read_for_the_past(ws, dags, signals):
    ws.mapping(extract={"path": "crm.csv"})
    ws.write("crm.csv", "id,name\n1,Ada\n")
    dag = dags()["freshgraph_crm"]
    with pytest.raises(signals.fail):
        run(dag, "backfill")
    with pytest.raises(signals.fail):
        run(dag, "manual", date="2026-03-01")
    run(dag, "manual")
    assert (ws.values(), ws.values(graph=dated("2026-03-01"))) == (["Ada"], [])


def test_a_watermark_backfill_reads_its_day_and_leaves_the_rest_to_regular_runs(ws, dags):
    ws.mapping(schedule="0 2 * * *", extract={"mode": "watermark", "path": "crm.csv", "modified_at": "at"})
    stamps = ["2026-02-28T23:59:59", "2026-03-01T00:00:00", "2026-03-01T23:59:59", "2026-03-02T00:00:00"]
    ws.write("crm.csv", "id,name,at\n" + "".join(f"{n},{'abcd'[n]},{at}Z\n" for n, at in enumerate(stamps)))
    dag = dags()["freshgraph_crm"]
    run(dag, "backfill")
    assert ws.values() == ["b", "c"]
    run(dag, "asset_triggered", logical_date=None)
    assert ws.values() == ["a", "b", "c", "d"]


def test_the_catalogs_task_publishes_what_it_can_before_it_fails(ws, all_dags, execute, signals):
    ws.mapping()
    assert "freshgraph_catalog" not in all_dags()
    ws.settings(catalog=None)
    assert "freshgraph_catalog" in all_dags()
    ws.settings(catalog={"out": "catalog"})
    ws.mapping("erp")
    ws.write("data/crm/2026-03-01.csv", "id,name\n1,Ada\n")
    with pytest.raises(signals.fail, match="erp: No file"):
        execute("catalog", "publish", run_type="scheduled")
    assert (ws.root / "catalog/default/tables/crm/file.md").is_file()
