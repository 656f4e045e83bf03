"""What each kind of database says of its tables."""

import json

from freshgraph.extract import dialects
from tests.catalog.conftest import naming, source


def test_sqlite(ws, sqlite, bundle):
    sqlite(
        """CREATE TABLE boss (a int, b int, PRIMARY KEY (b, a)); CREATE VIEW seen AS SELECT a FROM boss;
        CREATE TABLE t (id integer PRIMARY KEY, x int NOT NULL, y int, name text AS (x),
            FOREIGN KEY (x, y) REFERENCES BOSS);
        CREATE TABLE gone (a); CREATE VIEW broken AS SELECT a FROM gone; DROP TABLE gone"""
    )
    source(ws, table="T", include="*")
    files = bundle()
    assert (bundle.result.sources["crm"]["published"], bundle.result.drift) == (["boss", "seen", "t"], {})
    assert "x, y refers to [boss](boss.md)" in files["tables/crm/t.md"]
    assert "| id | INTEGER |  | yes |" in files["tables/crm/t.md"]
    assert "kind: view" in files["tables/crm/seen.md"]


def test_the_information_schema(ws, database, bundle, monkeypatch):
    monkeypatch.delitem(dialects.DIALECTS, "postgres")
    database(
        """CREATE TABLE shop.t0 (id int NOT NULL, name text, pay int); CREATE TABLE shop.private (id int);
        DROP TABLE IF EXISTS public.t0; CREATE TABLE public.t0 (namesake int); GRANT SELECT ON public.t0 TO PUBLIC;
        ALTER ROLE reader SET search_path = shop"""
    )
    source(ws, table="t0", include="shop.*")
    files = bundle()
    assert ("| id | integer | yes |" in files["tables/crm/shop.t0.md"], naming("namesake", files)) == (True, [])
    assert "tables/crm/shop.private.md" in files
    database("REVOKE SELECT ON shop.private, shop.t0 FROM reader; GRANT SELECT (id, name) ON shop.t0 TO reader")
    source(ws, table="t0", include="shop.*", trigger="approval")
    files = bundle()
    assert ("tables/crm/shop.t0.md" in files, naming("pay", files), naming("private", files)) == (True, [], [])


def test_snowflake(ws, bundle, monkeypatch):
    import fakesnow
    import snowflake.connector

    settings = {"conn_type": "snowflake", "login": "me", "schema": "s", "extra": {"account": "test", "database": "db"}}
    monkeypatch.setenv("AIRFLOW_CONN_DB", json.dumps(settings))
    source(ws, table="t")
    source(ws, "far", table="other.s.t")
    with fakesnow.patch():
        snowflake.connector.connect(database="db", schema="s").execute_string(
            """CREATE TABLE t (id int NOT NULL, name text) COMMENT = 'Things.';
            CREATE SCHEMA a; CREATE TABLE a.t (x int);
            CREATE DATABASE other; CREATE SCHEMA other.s; CREATE TABLE other.s.t (id int, name text, distant int)"""
        )
        ws.settings(catalog={"per_connection": 1})  # fakesnow's sessions are not safe to open side by side.
        files = bundle()
    assert (bundle.result.failed, bundle.result.drift) == ([], {})
    near, far = (files[path] for name in ("crm", "far") for path in files if path.startswith(f"tables/{name}/s.t"))
    assert ("| ID | NUMBER | yes |" in near, "Things." in near) == (True, True)
    assert ("DISTANT" in near, "DISTANT" in far) == (False, True)


def test_postgres_takes_neither_a_namesake_nor_a_partition_amiss(ws, database, bundle):
    database(
        """CREATE TABLE shop.whole (id int, name text) PARTITION BY RANGE (id);
        CREATE TABLE shop.t0 PARTITION OF shop.whole DEFAULT; CREATE TABLE shop.namesake (id int, name text)"""
    )
    source(ws)
    source(ws, "lost", table="namesake", include="none.*")
    bundle()
    assert [each["published"] for each in bundle.result.sources.values()] == [["shop.t0"], []]
    assert list(bundle.result.drift) == ["lost"]
