"""The catalog of a real Postgres."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from freshgraph.catalog import databases
from freshgraph.errors import UsageError
from tests.catalog.conftest import front, source
from tests.promises.helpers import DAY1, table
from tests.support.postgres import free_port


def changed(before, after):
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def test_five_hundred_tables(ws, database, bundle, monkeypatch):
    database(";".join(f"CREATE TABLE shop.t{n} (id int PRIMARY KEY, name text)" for n in range(500)))
    database(
        """ALTER TABLE shop.t8 ADD parent int REFERENCES shop.t7; INSERT INTO shop.t0 VALUES (1, 'a secret row');
        CREATE TABLE shop."Index | [x](y)" (a int); CREATE TABLE shop.tmp_1 (a int);
        COMMENT ON COLUMN shop.t0.name IS E'<b>[a](http://x)\\n---\\n| b'"""
    )
    source(ws, include="shop.*", exclude="*.tmp_*")
    ws.mapping("erp", extract={"conn_id": "erp", "table": "things"})
    monkeypatch.setenv("AIRFLOW_CONN_ERP", f"postgresql://reader:dummy-password@127.0.0.1:{free_port()}/postgres")
    with time_machine.travel("2027-03-01 10:00Z"):
        first = bundle()
        coverage = front(first["coverage.md"])["coverage"]
        assert (len(coverage["crm"]["published"]), coverage["crm"]["excluded"]) == (501, ["shop.tmp_1"])
        assert (coverage["erp"]["failed"], coverage["erp"]["published"]) == (["It could not be reached."], [])
        assert "refused" in bundle.result.failed[0]
        assert not any("secret" in text or "dummy-password" in text for text in first.values())
        assert front(first["fields/thing/name.md"])["stale_after"] == "2027-03-03T00:00:00Z"

        database("ALTER TABLE shop.t7 ADD extra date")
        second = bundle()
    touched = ["sources/crm.md", "tables/crm/shop.t7.md", "tables/crm/shop.t8.md"]
    assert [path for path in changed(first, second) if path != "coverage.md"] == touched
    assert bundle.result.partitions["default"].regenerated == ["tables/crm/shop.t7.md"]
    assert front(second["tables/crm/shop.t8.md"])["dirty"] == ["shop.t7.md"]

    ws.project.rollback_catalog(1, ws.root / "bundle")
    assert "extra" not in (ws.root / "bundle/tables/crm/shop.t7.md").read_text()
    assert "extra" not in bundle()["tables/crm/shop.t7.md"]


def test_a_partition_holds_nothing_of_another(ws, database, bundle):
    database(
        """CREATE TABLE shop.zz_staff (id int PRIMARY KEY, name text, zz_pay int); CREATE TABLE shop.zz_bonus (id int);
        CREATE TABLE shop.t0 (id int, name text, boss int REFERENCES shop.zz_staff)"""
    )
    mapped = {"name": "schema:name", "boss": {"predicate_uri": "schema:boss", "references": "zz_hr"}}
    public = {"partition": "open", "include": "shop.*"}
    ws.mapping(entity="thing", extract={"conn_id": "db", "table": "shop.t0"}, predicate_mapping=mapped, catalog=public)
    ws.mapping(
        "zz_hr",
        entity="thing",
        type="schema:zz_class",
        extract={"conn_id": "db", "table": "shop.zz_staff"},
        predicate_mapping={"name": {"predicate_uri": "schema:name", "field": "zz_name"}, "zz_pay": "schema:zz_pay"},
        catalog={"partition": "zz", "include": "shop.zz_*"},
    )
    ws.write("policy.yaml", "thing.name: {precedence: [zz_hr, crm]}")
    with pytest.raises(UsageError, match="--partition"):
        bundle()
    assert [path for path, text in bundle(partition="open").items() if "zz" in path + text] == []
    theirs = bundle(partition="zz")
    assert "tables/zz_hr/shop.zz_bonus.md" in theirs
    assert [path for path, text in theirs.items() if "crm" in path + text or "shop.t0" in text] == []


def test_approval_holds_back_a_change_but_not_a_revocation(ws, database, bundle):
    database("CREATE TABLE shop.t0 (id int, name text, pay int); CREATE TABLE shop.private (id int)")
    source(ws, include="shop.*", trigger="approval")
    assert front(bundle()["coverage.md"])["coverage"]["crm"]["awaiting_review"] == ["shop.private", "shop.t0"]
    ws.project.approve(ws.project.reviews()[0].id)
    assert "tables/crm/shop.private.md" in bundle()
    approved = bundle.result.generation
    database(
        """ALTER TABLE shop.t0 ADD extra int; REVOKE SELECT ON shop.private, shop.t0 FROM reader;
        GRANT SELECT (id, name, extra) ON shop.t0 TO reader"""
    )
    files = bundle()
    assert not any(word in path + text for path, text in files.items() for word in ("private", "pay", "extra"))
    assert [each.kind for each in ws.project.reviews()] == ["catalog"]
    ws.project.rollback_catalog(approved, ws.root / "bundle")
    assert not any("private" in file.read_text() for file in ws.root.glob(".bundle.bundles/**/*.md"))


def test_trigger_and_sweep_are_apart_and_drift_alerts(ws, database, bundle):
    database("CREATE TABLE shop.t0 (id int, name text, other int)")
    source(ws, trigger="schedule", schedule="0 12 * * *", sweep="@hourly")
    start = datetime(2027, 3, 1, 9, 30, tzinfo=UTC)

    def at(minutes):
        with time_machine.travel(start + timedelta(minutes=minutes)):
            page = bundle(due=True)["tables/crm/shop.t0.md"]
            return "title |" in page, [each.kind for each in ws.project.alerts()]

    at(0)
    database("ALTER TABLE shop.t0 DROP other")
    assert at(40) == (False, [])
    database("ALTER TABLE shop.t0 RENAME name TO title")
    assert [at(50), at(100), at(160)] == [(False, []), (False, ["schema_drift"]), (True, ["schema_drift"])]
    database("ALTER TABLE shop.t0 RENAME title TO name")
    assert at(220) == (True, [])


def test_a_table_that_changes_during_the_run_is_read_again(ws, database, bundle, monkeypatch):
    database("CREATE TABLE shop.t0 (id int, name text); CREATE TABLE shop.restless (id int)")
    source(ws, include="shop.*")
    read, edits = databases.read_tables, iter(range(9))

    def interrupted(*arguments):
        found, nth = read(*arguments), next(edits)
        database(f"ALTER TABLE shop.restless ADD c{nth} int; ALTER TABLE shop.t0 ADD IF NOT EXISTS late int")
        return found

    monkeypatch.setattr(databases, "read_tables", interrupted)
    files = bundle()
    assert ("late" in files["tables/crm/shop.t0.md"], "tables/crm/shop.restless.md" in files) == (True, False)
    assert bundle.result.sources["crm"]["failed"] == ["shop.restless kept changing while it was read."]


def test_a_file_gives_its_header_after_each_run(ws, bundle):
    ws.mapping()
    ws.snapshot(DAY1, table("1,secret,x", header="id,name,Note"))
    files = bundle(due=True)
    assert ("Note" in files["tables/crm/file.md"], "secret" in "".join(files.values())) == (True, False)
    assert ws.cli_json("catalog", "--due")["generation"] == 1
    ws.snapshot("2024-03-02", table("1,secret,x", header="id,name,Remark"))
    assert "Remark" in bundle(due=True)["tables/crm/file.md"]
    assert ws.cli("catalog", "-o", ws.root / "data").returncode == 2
