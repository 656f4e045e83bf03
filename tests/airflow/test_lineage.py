"""The names of datasets. `test_scheduler.py` sees the events arrive."""

import json

import pytest

from tests.support.postgres import PASSWORD, postgres  # noqa: F401


def names(datasets):
    return sorted(f"{each.namespace} {each.name}" for each in datasets)


@pytest.fixture
def lineage(dags):
    return lambda task: dags()["freshgraph_crm"].get_task(task).get_openlineage_facets_on_start()


@pytest.mark.parametrize(
    ("extract", "name"),
    [
        ({"path": "data/crm/{ds}.csv"}, "file ROOT/data/crm"),
        ({"path": "../crm.csv"}, "file PARENT/crm.csv"),
        ({"path": "s3://lake/crm/day={ds}/*.parquet"}, "s3://lake crm"),
        ({"path": "s3://lake/*.csv"}, "s3://lake /"),
        ({"callable": "feeds:rows({ds})"}, "python feeds:rows"),
        ({"conn_id": "lite", "table": "accounts"}, "sqlite://lite accounts"),
        ({"conn_id": "snow", "table": "accounts"}, "snowflake://org-acct SALES.CRM.ACCOUNTS"),
    ],
)
def test_a_source_has_its_conventional_name(ws, lineage, monkeypatch, extract, name):
    snowflake = {"conn_type": "snowflake", "login": "a", "password": "b", "schema": "crm"}
    extra = {"extra": {"account": "org-acct", "database": "sales"}}
    monkeypatch.setenv("AIRFLOW_CONN_SNOW", json.dumps(snowflake | extra))
    monkeypatch.setenv("AIRFLOW_CONN_LITE", "sqlite:///crm.db")
    ws.mapping(extract=extract)
    assert names(lineage("extract").inputs) == [
        name.replace("ROOT", str(ws.root)).replace("PARENT", str(ws.root.parent))
    ]


def test_a_query_gives_its_tables_and_a_target_its_own(ws, lineage, monkeypatch, postgres):  # noqa: F811
    monkeypatch.setenv("AIRFLOW_CONN_DB", postgres.uri)
    ws.settings(targets={"sql": {"type": "postgres", "conn_id": "db", "schema": "Our graph"}})
    query = "WITH a AS (SELECT * FROM accounts WHERE pin = 'hush') SELECT * FROM a JOIN hr.staff USING (id);"
    ws.mapping(extract={"conn_id": "db", "query": query})
    server, read, loaded = f"postgres://127.0.0.1:{postgres.port} postgres", lineage("extract"), lineage("load_sql")
    assert names(read.inputs) == [f"{server}.hr.staff", f"{server}.public.accounts"]
    tables = ("aliases", "entities", "facts", "relationships")
    assert names(loaded.outputs) == [f"{server}.Our graph.{table}" for table in tables]
    assert not any(secret in repr((read, loaded)) for secret in (PASSWORD, "hush"))


def test_remote_stores_are_named_without_their_secrets(ws, lineage, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_STORE", "https://me:hush@store.test:8890")
    aws = {"endpoint": "https://db.test:8182", "staging": "s3://kg/staging", "iam_role_arn": "arn:aws:iam::1:role/r"}
    sparql = {"type": "sparql", "conn_id": "store", "url": "/sparql?key=hush"}
    ws.settings(ledger="s3://kg/ledger/", targets={"a": sparql, "b": {"type": "neptune", **aws}})
    ws.mapping()
    assert names(lineage("load_a").outputs) == ["https://store.test:8890 /sparql"]
    assert names(lineage("load_b").outputs) == ["https://db.test:8182 /sparql"]
    (statements,) = lineage("load_a").inputs
    assert (statements.namespace, statements.name) == ("s3://kg", "ledger/sources/crm")
    fields = [(each.name, each.description) for each in statements.facets["schema"].fields]
    assert fields == [("id", None), ("name", "https://schema.org/name")]
