import json
import os
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from importlib.metadata import version

import pytest
from markdown_it import MarkdownIt

from demo.instance import CHECKOUT

TWO_TARGETS = {name: {"type": "oxigraph", "path": f"state/{name}"} for name in ("blue", "green")}


def edges(dag):
    return {task.task_id: sorted(task.downstream_task_ids) for task in dag.tasks}


def outlets(dag):
    return {task.task_id: [asset.name for asset in task.outlets] for task in dag.tasks if task.outlets}


def problems(dag):
    assert dag.tags == {"freshgraph", "broken"}
    assert dag.is_paused_upon_creation is False
    (task,) = dag.tasks
    assert task.retries == 0
    assert task.problems in dag.doc_md
    return task.problems


def test_a_source_is_extract_quadify_load(ws, dags):
    ws.mapping(owner="sales", tags=["gold"], description="The CRM")
    dag = dags()["freshgraph_crm"]
    assert edges(dag) == {"extract": ["quadify"], "quadify": ["load_graph"], "load_graph": []}
    assert outlets(dag) == {"load_graph": ["freshgraph_crm"]}
    assert (dag.owner, dag.description, dag.tags) == ("sales", "The CRM", {"freshgraph", "snapshot", "gold"})
    assert (dag.catchup, dag.allowed_run_types) == (False, None)
    assert {(t.retries, t.retry_delay, t.retry_exponential_backoff) for t in dag.tasks} == {
        (4, timedelta(minutes=1), 2)
    }
    assert "data/crm/{ds}.csv" in dag.doc_md
    assert "freshgraph review list" in dag.doc_md


def test_the_asset_waits_for_every_target(ws, dags):
    ws.settings(targets=TWO_TARGETS)
    ws.mapping()
    dag = dags()["freshgraph_crm"]
    assert dag.get_task("announce").upstream_task_ids == {"load_blue", "load_green"}
    assert outlets(dag) == {"announce": ["freshgraph_crm"]}


def test_with_no_target_the_asset_follows_the_ledger(ws, dags):
    ws.settings(targets={})
    ws.mapping()
    assert edges(dags()["freshgraph_crm"]) == {
        "extract": ["quadify"],
        "quadify": ["announce"],
        "announce": [],
    }


def test_default_args_reach_every_task_but_a_mapping_keeps_its_owner(ws, dags):
    ws.mapping("crm", owner="sales")
    ws.mapping("erp")
    built = dags(default_args={"retries": 9, "owner": "platform"})
    assert {(task.retries, task.owner) for task in built["freshgraph_crm"].tasks} == {(9, "sales")}
    assert built["freshgraph_erp"].owner == "platform"


@pytest.mark.parametrize(("schedule", "cron"), [("30 2 * * 1", "30 2 * * 1"), ("@quarterly", "0 0 1 */3 *")])
def test_cron_schedules_are_trigger_timetables_in_utc(ws, dags, schedule, cron):
    ws.mapping(schedule=schedule)
    dag = dags()["freshgraph_crm"]
    assert type(dag.timetable).__name__ == "CronTriggerTimetable"
    assert (dag.timetable.expression, dag.timetable.timezone, dag.get_task("extract").cron) == (
        cron,
        "UTC",
        cron,
    )


def test_a_manual_source_is_never_scheduled(ws, dags):
    ws.mapping(schedule="manual")
    assert not dags()["freshgraph_crm"].timetable.can_be_scheduled


def test_any_of_the_assets_triggers_one_run(ws, dags):
    from airflow.sdk import Asset, AssetAny

    ws.mapping(schedule={"asset": ["orders", "X-Lake://zone/orders"]})
    timetable = dags()["freshgraph_crm"].timetable
    assert isinstance(timetable.asset_condition, AssetAny)
    normal = Asset(uri="X-Lake://zone/orders").uri
    assert list(timetable.asset_condition.objects) == [Asset.ref(name="orders"), Asset.ref(uri=normal)]
    # Airflow 3.3 has no such setting, and always merges waiting events.
    assert getattr(timetable, "batch_asset_events", version("apache-airflow").startswith("3.3."))


def test_an_undated_snapshot_offers_no_backfill_and_no_date(ws, dags):
    ws.mapping(extract={"path": "crm.csv"})
    dag = dags()["freshgraph_crm"]
    assert "backfill" not in dag.allowed_run_types
    assert {"scheduled", "manual", "asset_triggered"} <= set(dag.allowed_run_types)
    assert list(dag.params) == []


def test_text_from_a_mapping_stays_text(ws, dags):
    description = "{{ 6 * 7 }} <b>bold</b> ![x](https://example.com/x.png) *a* | notes.md"
    query = "SELECT '{{ macros.uuid }}'\n```\n# AS id"
    ws.mapping(description=description, extract={"conn_id": "db", "query": query})
    dag = dags()["freshgraph_crm"]
    tokens = MarkdownIt().parse(dag.doc_md)
    assert [(child.type, child.content) for child in tokens[1].children] == [("text", description)]
    assert [token.content for token in tokens if token.type == "fence"] == [query + "\n"]
    assert not any(task.template_fields for task in dag.tasks)


def test_a_broken_mapping_leaves_the_others_standing(ws, dags):
    ws.mapping("crm")
    ws.mapping("erp", shedule="@daily")
    ws.write("mappings/hr.yaml", "a: [")
    built = dags()
    assert sorted(built) == ["freshgraph_crm", "freshgraph_erp", "freshgraph_hr"]
    assert len(built["freshgraph_crm"].tasks) == 3
    assert 'erp.yaml:7: unknown key "shedule".\n  Did you mean "schedule"?' in problems(built["freshgraph_erp"])
    assert "not valid YAML" in problems(built["freshgraph_hr"])


@pytest.mark.parametrize("name", ["my crm", "my/crm", "Zürich", "x" * 300, "", "a..b", "reconcile", "a\0b"])
def test_an_invalid_name_gets_a_dag_that_displaces_no_other(ws, dags, name):
    ws.mapping("my_crm")
    ws.mapping("other", source_name=name)
    built = dags()
    assert len(built.pop("freshgraph_my_crm").tasks) == 3
    ((dag_id, dag),) = built.items()
    assert dag_id != "freshgraph_reconcile"
    assert "other.yaml:1:" in problems(dag)


def test_an_asset_that_airflow_refuses_breaks_only_its_mapping(ws, dags):
    ws.mapping("crm")
    ws.mapping("erp", schedule="airflow://orders")
    built = dags()
    assert "scheme 'airflow' is reserved" in problems(built["freshgraph_erp"])
    assert len(built["freshgraph_crm"].tasks) == 3


def test_sources_that_would_trigger_each_other_for_ever_are_refused(ws, dags):
    for name, upstream in [("a", "b"), ("b", "a"), ("c", "a")]:
        ws.mapping(name, schedule={"asset": f"freshgraph_{upstream}"})
    built = dags()
    assert "a.yaml:7: each run of a would trigger another" in problems(built["freshgraph_a"])
    assert "without end" in problems(built["freshgraph_b"])
    assert len(built["freshgraph_c"].tasks) == 3


def test_an_unusable_project_is_one_failing_dag(ws, dags):
    ws.mapping()
    settings = ws.write("freshgraph.yaml", "ledger: state\n")
    assert list(dags()) == ["freshgraph"]
    assert '"base" is missing' in problems(dags()["freshgraph"])
    settings.unlink()
    assert "has no freshgraph.yaml" in problems(dags()["freshgraph"])


PARSE = """
import hashlib, json, runpy, sys
import airflow.sdk
from airflow.serialization.serialized_objects import DagSerialization

touched = []
watched = ("socket.connect", "socket.getaddrinfo", "socket.gethostby", "sqlite3.")
sys.addaudithook(lambda event, _: event.startswith(watched) and touched.append(event))
dags = [each for each in runpy.run_path(sys.argv[1]).values() if isinstance(each, airflow.sdk.DAG)]
touched += sorted({"duckdb", "pyarrow", "pandas"} & set(sys.modules))
text = json.dumps([DagSerialization.to_dict(dag) for dag in dags], sort_keys=True)
print(json.dumps({
    "ids": [dag.dag_id for dag in dags], "touched": touched,
    "hash": hashlib.sha256(text.encode()).hexdigest(),
}))
"""


def parse_afresh(**env):
    command = [sys.executable, "-c", PARSE, CHECKOUT / "dags" / "freshgraph_dags.py"]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.thorough
def test_parsing_200_mappings_is_repeatable_and_touches_nothing(ws):
    schedules = ["@daily", "0 2 * * *", "manual", {"asset": ["a", "b", "s3://bucket/key"]}, "nonsense"]
    for number in range(200):
        extract = {"mode": "watermark", "conn_id": "db", "table": "t", "modified_at": "at"}
        ws.mapping(f"s{number}", schedule=schedules[number % 5], tags=["a", "b", "c"], extract=extract)
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda seed: parse_afresh(FRESHGRAPH_PROJECT=str(ws.root), PYTHONHASHSEED=seed), "12")
    assert len(first["ids"]) == 200 + 4
    assert first["touched"] == []
    assert first["hash"] == second["hash"]
    assert not (ws.root / "state").exists()


def test_the_dag_file_finds_the_example_beside_it():
    found = runpy.run_path(str(CHECKOUT / "dags" / "freshgraph_dags.py"))
    assert {name: len(dag.tasks) for name, dag in found.items() if name.startswith("freshgraph")} == {
        **{f"freshgraph_{mapping.stem}": 3 for mapping in (CHECKOUT / "include/mappings").iterdir()},
        "freshgraph_reconcile": 3,
        "freshgraph_reconcile.daily": 3,
        "freshgraph_reconcile.monthly": 3,
        "freshgraph_health": 4,
        "freshgraph_maintenance": 1,
        "freshgraph_erase": 2,
    }
