"""One real Airflow runs every kind of run side by side; each test then looks at a part of the outcome."""

import json
import os
from datetime import datetime
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from playwright.sync_api import expect

from demo.instance import CHECKOUT
from tests.support.airflow import on_postgres, running_airflow
from tests.support.browser import logged_in
from tests.support.listener import http_listener
from tests.support.postgres import postgres  # noqa: F401
from tests.support.smtp import smtp_server
from tests.support.workspace import Workspace

# The 4th has no file, nor has today. Ada's name changes and changes back, and Bo leaves and returns.
SNAPSHOTS = {
    "2024-03-01": "1,Ada\n2,Bo\n",
    "2024-03-02": "1,Ada Lovelace\n",
    "2024-03-03": "1,Ada\n3,Cy\n",
    "2024-03-05": "1,Ada\n2,Bo\n3,Cyrus\n",
}
SOURCES = {"crm", "deals", "notes", "tags", "typo"}
MONITORS = {"reconcile", "health", "maintenance", "erase"}
COUNTS = {"missing_in_graph": 0, "missing_in_source": 0, "different": 1, "by_policy": 0, "pending": 0}


def make_project(root):
    ws = Workspace(root)
    ws.settings(alerts={"notify": {"type": "mail", "to": "ops@example.com"}})
    ws.mapping("crm", schedule="0 2 * * *", reconcile="off", description="{{ 6 * 7 }} <b>accounts</b>")
    for day, rows in SNAPSHOTS.items():
        ws.write(f"data/crm/{day}.csv", "id,name\n" + rows)
    columns = {"name": "schema:name", "buyer": {"predicate_uri": "schema:customer", "references": "crm"}}
    for name, schedule, reconcile in [
        ("deals", "@yearly", "@weekly"),
        ("notes", {"asset": ["freshgraph_deals", "freshgraph_none"]}, "off"),
    ]:
        extract = {"mode": "watermark", "path": f"data/{name}.csv", "modified_at": "at"}
        ws.mapping(name, schedule=schedule, reconcile=reconcile, extract=extract, predicate_mapping=columns)
        ws.write(f"data/{name}.csv", f"id,name,buyer,at\n1,{name} one,2,2024-03-02T09:00:00Z\n")
    ws.mapping("tags", schedule="manual")
    ws.write("data/tags/2024-02-14.csv", "id,name\n1,red\n")
    ws.write("data/tags/2024-02-15.csv", "id,title\n1,blue\n")
    return ws


@pytest.fixture(scope="module")
def outside():
    """Where mail, metrics and lineage go."""
    with smtp_server() as mailbox, http_listener() as collector, http_listener() as lineage:
        metrics = {
            "AIRFLOW__METRICS__OTEL_ON": "true",
            "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": f"{collector.url}/v1/metrics",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        }
        transport = {
            "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps({"type": "http", "url": lineage.url}),
            "AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT": "60",
        }
        env = mailbox.env | metrics | transport
        yield SimpleNamespace(mailbox=mailbox, collector=collector, lineage=lineage, env=env)


@pytest.fixture(scope="module")
def stage(tmp_path_factory, outside, postgres):  # noqa: F811
    folder = tmp_path_factory.mktemp("scheduler")
    ws = make_project(folder / "project")
    ws.mapping("typo", shedule="@daily")
    # The shipped DAG file, with retries short enough to wait for.
    stub = (CHECKOUT / "dags" / "freshgraph_dags.py").read_text()
    quick = stub.replace('"include")', '"include", default_args={"retries": 1, "retry_delay": 1})')
    dags = ws.write("../dags/freshgraph_dags.py", quick).parent.resolve()
    paused = {"AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "true"}
    env = paused | outside.env | on_postgres(postgres.new_database("scheduler"))

    with running_airflow(folder / "airflow", ws.root, dags=dags, env=env) as airflow:
        airflow.wait_for(lambda: len(airflow.dag_ids()) == len(SOURCES | MONITORS), "the DAGs to be parsed")
        backfill = {"from_date": "2024-03-01T00:00:00Z", "to_date": "2024-03-05T23:59:59Z"}
        options = {"dag_id": "freshgraph_crm", "run_backwards": True, "max_active_runs": 4}
        airflow.call("POST", "backfills", backfill | options)
        # The consumer of an asset comes before its producer: a paused DAG misses events.
        for source in ("notes", "crm", "deals", "tags"):
            airflow.unpause(f"freshgraph_{source}")
        airflow.trigger("freshgraph_tags", date="2024-02-14")
        airflow.trigger("freshgraph_tags", "2024-02-15T10:00:00Z")

        def settled(*names):
            runs = [run for run in airflow.runs() if run["dag_id"].removeprefix("freshgraph_") in names]
            ended = all(run["state"] in ("success", "failed") for run in runs)
            regular = {run["dag_id"] for run in runs if run["run_type"] != "backfill"}
            return ended and len(regular) == len(names)

        airflow.wait_for(lambda: settled("deals", "tags"), "the sources of the sweep to load", seconds=300)
        # One source drifts, the other's file of that date does not fit, and the first mail is turned away.
        ws.write("data/deals.csv", "id,name,buyer,at\n1,renamed,2,2024-03-02T09:00:00Z\n")
        outside.mailbox.refusals = 1
        airflow.trigger("freshgraph_reconcile", date="2024-02-15")
        airflow.wait_for(lambda: settled(*SOURCES, "reconcile", "health"), "every run to end", seconds=300)
        yield SimpleNamespace(ws=ws, airflow=airflow)


def runs_of(stage, source, run_type):
    return [run for run in stage.airflow.runs(f"freshgraph_{source}") if run["run_type"] == run_type]


def outcome(stage, run):
    return {name: (task["state"], task["try_number"]) for name, task in stage.airflow.tasks(run).items()}


def test_the_graph_equals_that_of_a_serial_run(stage, tmp_path):
    serial = make_project(tmp_path)
    for day in SNAPSHOTS:
        serial.project.refresh(["crm"], date=day)
    serial.project.refresh(["deals", "notes"])
    serial.project.refresh(["tags"], date="2024-02-14")
    assert stage.ws.values() == ["Ada", "Bo", "Cyrus", "deals one", "notes one", "red"]
    assert stage.ws.quads() == serial.quads()


def test_the_backfill_ran_backwards_four_at_once_beside_a_scheduled_run(stage):
    runs = sorted(runs_of(stage, "crm", "backfill"), key=lambda run: run["logical_date"])
    (beside,) = runs_of(stage, "deals", "scheduled")
    assert [run["state"] for run in [*runs, beside]] == ["success"] * 6

    def span(run):
        return [datetime.fromisoformat(run[end]) for end in ("start_date", "end_date")]

    starts, ends = zip(*map(span, runs[1:]), strict=True)
    assert max(starts) < min(ends) <= span(runs[0])[0]
    assert span(beside)[0] < max(ends) and min(starts) < span(beside)[1]


def test_a_backfill_skips_a_date_with_no_file_and_announces_nothing(stage):
    (run,) = (run for run in runs_of(stage, "crm", "backfill") if run["logical_date"].startswith("2024-03-04"))
    assert {state for state, _ in outcome(stage, run).values()} == {"skipped"}
    assert run["dag_run_id"] not in {e["source_run_id"] for e in stage.airflow.asset_events("freshgraph_crm")}


def test_a_scheduled_run_with_no_file_retries_then_fails(stage):
    run = runs_of(stage, "crm", "scheduled")[0]
    assert (run["state"], outcome(stage, run)["extract"]) == ("failed", ("failed", 2))


def test_a_source_that_does_not_fit_fails_with_no_retry(stage):
    by_date, misfit = sorted(runs_of(stage, "tags", "manual"), key=lambda run: run["logical_date"] or "")
    assert (by_date["state"], misfit["state"]) == ("success", "failed")
    assert [tries for state, tries in outcome(stage, misfit).values() if state == "failed"] == [1]


def test_the_asset_carries_the_counts_and_triggers_its_consumer(stage):
    (event,) = stage.airflow.asset_events("freshgraph_deals")
    assert (event["name"], event["extra"]["read"], event["extra"]["changed"]) == ("freshgraph_deals", 1, 1)
    assert event["extra"]["generation"] >= 1
    (run,) = runs_of(stage, "notes", "asset_triggered")
    assert (run["state"], run["logical_date"]) == ("success", None)


def test_a_broken_mapping_fails_unprompted_with_its_problems_in_the_log(stage):
    run = runs_of(stage, "typo", "scheduled")[0]
    assert outcome(stage, run) == {"report_problems": ("failed", 1)}
    assert 'unknown key "shedule"' in stage.airflow.log(run, "report_problems")
    assert stage.airflow.call("GET", "importErrors")["import_errors"] == []


def test_a_failed_sweep_hides_no_other_is_mailed_once_and_ends_the_run_red(stage, outside):
    (run,) = runs_of(stage, "reconcile", "manual")
    sweeps = stage.airflow.mapped(run, "sweep")
    assert {source: task["state"] for source, task in sweeps.items()} == {"deals": "success", "tags": "failed"}
    assert (run["state"], stage.airflow.tasks(run)["notify"]["state"]) == ("failed", "success")
    assert (outside.mailbox.refusals, outside.mailbox.subjects) == (0, ["[freshgraph] FIRING: tags sweep_failed"])
    (alert,) = stage.ws.project.alerts()
    assert f"{stage.airflow.instance.url}/freshgraph/alerts/{alert.id}" in outside.mailbox.bodies[0]


def test_the_counts_are_in_the_log_and_on_the_asset(stage):
    (run,) = runs_of(stage, "reconcile", "manual")
    log = stage.airflow.log(run, "sweep", map_index=0)
    assert "deals against graph: missing_in_graph 0, missing_in_source 0, different 1, by_policy 0, pending 0" in log
    (event,) = (e for e in stage.airflow.asset_events(run["dag_id"]) if e["source_run_id"] == run["dag_run_id"])
    assert event["name"] == "freshgraph_reconcile"
    assert event["extra"] == {"source": "deals", "targets": {"graph": COUNTS}, "repaired": 0, "alerts": []}


def test_metrics_reach_a_collector_with_their_tags(stage, outside):
    gauges = {
        (metric.name, *sorted(f"{tag.key}={tag.value.string_value}" for tag in point.attributes)): (
            point.as_int or point.as_double
        )
        for body in outside.collector.bodies
        for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics
        for scope in resource.scope_metrics
        for metric in scope.metrics
        for point in metric.gauge.data_points
    }
    swept = {name: gauges[f"airflow.freshgraph.sweep.{name}", "source=deals", "target=graph"] for name in COUNTS}
    assert swept == COUNTS
    assert ("airflow.freshgraph.sweep.different", "source=tags", "target=graph") not in gauges
    assert gauges["airflow.freshgraph.freshness.target_seconds", "source=crm"] == 2 * 86_400


def test_lineage_leads_from_the_source_to_the_store(stage, outside):
    def paths(datasets):
        return [os.path.relpath(each["name"], stage.ws.root) for each in datasets if each["namespace"] == "file"]

    done = {
        event["job"]["name"]: (paths(event["inputs"]), paths(event["outputs"]))
        for event in map(json.loads, outside.lineage.bodies)
        if event["eventType"] == "COMPLETE"
    }
    batches, statements = "state/ledger/batches/deals", "state/ledger/sources/deals"
    assert done["freshgraph_deals.extract"] == (["data/deals.csv"], [batches])
    assert done["freshgraph_deals.quadify"] == ([batches], [statements])
    inputs, outputs = done["freshgraph_deals.load_graph"]
    assert statements in inputs and outputs == ["state/graph"]
    assert done["freshgraph_reconcile.sweep"] == (["data/deals.csv", "state/graph"], [f"{statements}/findings"])


def test_airflow_lists_the_provider(stage):
    assert "freshgraph" in {each["package_name"] for each in stage.airflow.call("GET", "providers")["providers"]}


def test_health_runs_without_being_unpaused(stage):
    assert runs_of(stage, "health", "scheduled")[0]["state"] == "success"


def test_the_ui_shows_every_dag_and_what_is_wrong_with_the_broken_one(stage):
    with logged_in(stage.airflow.instance) as page:
        page.goto("/dags")
        for source in SOURCES | MONITORS:
            link = page.get_by_role("link", name=f"freshgraph_{source}", exact=True)
            expect(link).to_be_visible(timeout=60_000)
        for source, words in [("typo", 'unknown key "shedule"'), ("crm", "{{ 6 * 7 }} <b>accounts</b>")]:
            page.goto(f"/dags/freshgraph_{source}")
            page.get_by_role("button", name="Dag Docs").click()
            expect(page.get_by_role("dialog")).to_contain_text(words, timeout=60_000)


@pytest.mark.thorough
def test_the_erase_dag_erases_only_when_confirmed_and_tells_no_lineage_server(stage, outside):
    """Last, since it changes the graph."""
    asked = {"source": "tags", "key": ["1"], "reason": "Ticket 7"}
    stage.airflow.trigger("freshgraph_erase", **asked | {"source": "notes"})
    stage.airflow.trigger("freshgraph_erase", **asked, confirm=True)

    def ended():
        return [run["state"] for run in runs_of(stage, "erase", "manual")] == ["success"] * 2

    stage.airflow.wait_for(ended, "both runs to succeed", seconds=120)
    assert {"red", "notes one"}.intersection(stage.ws.values()) == {"notes one"}
    (erasure,) = stage.ws.project.erasures()
    assert (erasure.source, erasure.reason, erasure.state, erasure.erased_by) == ("tags", "Ticket 7", "closed", "admin")
    assert "1 record(s) would go" in stage.airflow.log(runs_of(stage, "erase", "manual")[0], "preview")
    assert not [body for body in outside.lineage.bodies if b"Ticket 7" in body or b"freshgraph_erase" in body]
