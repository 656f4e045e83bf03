"""Snowflake to S3 to Neptune under a real scheduler, on the stand-ins for all three."""

import json

import fakesnow
import pytest
import snowflake.connector

from demo.instance import CHECKOUT
from demo.servers import WORKERS
from tests.support.airflow import on_postgres, running_airflow
from tests.support.postgres import postgres  # noqa: F401
from tests.support.s3 import SECRET, TOKEN
from tests.support.workspace import CURRENT, SCHEMA

PASSWORD = "dummy-snowflake-password"
ROWS = "(1, 'Ada', 1.50, '2024-03-01 09:00'), (2, 'Bo', 2, '2024-03-02 09:00:00.123456'), (3, 'Cy', 0, '2024-03-02')"
# Each task gets a copy of the database, since fakesnow's files take one process at a time.
PATCH = """
import contextlib, shutil, tempfile
from freshgraph.airflow.connections import Database

def connect(self, real=Database.connect, patches=contextlib.ExitStack()):
    import fakesnow
    copy = shutil.copytree({folder!r}, tempfile.mkdtemp(dir={scratch!r}), dirs_exist_ok=True)
    patches.close()
    patches.enter_context(fakesnow.patch(db_path=copy))
    return real(self)

Database.connect = connect
"""


@pytest.mark.thorough
def test_a_backfill_loads_deferred_and_the_sweep_finds_nothing(ws, s3, bucket, neptune, postgres, tmp_path):  # noqa: F811
    (folder := tmp_path / "snowflake").mkdir()
    with fakesnow.patch(db_path=folder):
        snowflake.connector.connect(database="db", schema="s").execute_string(
            f"CREATE TABLE t (id INT, name TEXT, price NUMBER(9, 2), seen TIMESTAMP_NTZ); INSERT INTO t VALUES {ROWS}"
        )
    ws.settings(**s3.ledger(bucket), targets={"neptune": neptune.settings(bucket)})
    ws.mapping(
        schedule="0 0 1,2 3 *",
        extract={"mode": "watermark", "conn_id": "snowflake", "table": "t", "modified_at": "seen"},
        predicate_mapping={"name": "schema:name", "price": "schema:price", "seen": "schema:dateModified"},
    )
    stub = (CHECKOUT / "dags/freshgraph_dags.py").read_text() + PATCH.format(folder=str(folder), scratch=str(tmp_path))
    dags = ws.write("../dags/freshgraph_dags.py", stub).parent.resolve()
    login = {"conn_type": "snowflake", "login": "me", "password": PASSWORD, "schema": "s"}
    env = s3.env | {
        "AIRFLOW_CONN_SNOWFLAKE": json.dumps(login | {"extra": {"account": "test", "database": "db"}}),
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "true",
        **on_postgres(postgres.new_database("production")),
    }
    neptune.loader.may_run.clear()

    with running_airflow(tmp_path / "airflow", ws.root, dags=dags, env=env, workers=WORKERS) as airflow:

        def states(dag_id):
            return {run["state"] for run in airflow.runs(dag_id)}

        def loads():
            return [airflow.tasks(run).get("load_neptune", {}).get("state") for run in airflow.runs("freshgraph_crm")]

        airflow.wait_for(lambda: "freshgraph_crm" in airflow.dag_ids(), "the DAGs to be parsed")
        dates = {"from_date": "2024-03-01T00:00:00Z", "to_date": "2024-03-02T23:59:59Z"}
        airflow.call("POST", "backfills", {"dag_id": "freshgraph_crm", **dates})
        airflow.unpause("freshgraph_crm")
        airflow.wait_for(lambda: loads() == ["deferred"] * 3 or "failed" in states("freshgraph_crm"), "deferrals")
        assert (loads(), len(neptune.loader.jobs)) == (["deferred"] * 3, 1)
        neptune.loader.may_run.set()
        airflow.wait_for(lambda: states("freshgraph_crm") == {"success"}, "the backfill to end")
        airflow.trigger("freshgraph_reconcile")
        airflow.wait_for(lambda: states("freshgraph_reconcile") == {"success"}, "the sweep to end")

        (swept,) = airflow.asset_events("freshgraph_reconcile")
        counts = swept["extra"]["targets"]["neptune"]
        assert [counts[name] for name in ("missing_in_graph", "missing_in_source", "different")] == [0, 0, 0]

    found = (q for q in neptune.quads() if (q.predicate.value, q.graph_name.value) == (SCHEMA + "name", CURRENT))
    assert sorted(quad.object.value for quad in found) == ["Ada", "Bo", "Cy"]
    assert not (ws.root / "state").exists()
    kept = [*(tmp_path / "airflow/logs").rglob("*.log"), *(tmp_path / "airflow").glob("airflow.db*")]
    everything = b"".join([*(path.read_bytes() for path in kept), *(s3.read(bucket, key) for key in s3.keys(bucket))])
    assert [secret for secret in (SECRET, TOKEN, PASSWORD) if secret.encode() in everything] == []
