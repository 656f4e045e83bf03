"""What must not reach a bundle: a row, another partition's names, or what was revoked."""

import pytest

from freshgraph.errors import UsageError
from tests.catalog.conftest import front, naming, read_bundle, source


def test_neither_an_error_nor_a_first_row_is_published(ws, bundle):
    ws.write("feed.py", "def rows():\n    return int('secret')")
    ws.mapping("function", extract={"callable": "feed:rows"})
    for name, rows in {"headless": "1,secret", "lookalike": "name,secret", "optional": "1,secret"}.items():
        ws.write(f"data/{name}/2024-03-01.csv", rows)
        ws.mapping(name)
    optional = {"name": {"predicate_uri": "schema:name", "optional": True}}
    ws.mapping("optional", primary_key="*", predicate_mapping=optional)
    files = bundle()
    assert (naming("secret", files), "secret" in bundle.result.failed[0]) == ([], True)
    assert sorted(each.source for each in ws.project.alerts()) == ["headless", "lookalike"]
    assert all(front(text)["stale_after"] for path, text in files.items() if not path.endswith("index.md"))


def test_what_another_partition_queries_or_maps_is_left_out(ws, sqlite, bundle):
    sqlite(
        """CREATE TABLE t (id, name, zz_pay); CREATE TABLE zz_queried (id, name); CREATE TABLE plain (id);
        CREATE TABLE "zz_2024-03-01" (id, name)"""
    )
    part = {"source_name": "zz_part", "primary_key": "id", "predicate_mapping": {"zz_pay": "schema:zz"}}
    zz = {"partition": "zz"}
    ws.mapping(extract={"conn_id": "db", "table": "t"}, catalog={"include": "*"}, also=[part | {"catalog": zz}])
    ws.mapping("zz_query", extract={"conn_id": "db", "query": "SELECT * FROM zz_queried"}, catalog=zz)
    source(ws, "zz_dated", table="zz_{ds}", **zz)
    assert naming("zz", bundle(partition="default")) == []
    assert bundle.result.sources["crm"]["published"] == ["plain", "t"]


@pytest.mark.parametrize("slip", ["shedule: daily", "]["])
def test_a_broken_mapping_keeps_its_partition(ws, sqlite, bundle, slip):
    sqlite("CREATE TABLE t (id, name); CREATE TABLE zz_staff (id, name)")
    ws.settings(catalog={"out": "kept"})
    source(ws, table="t", include="*")
    source(ws, "zz", table="zz_staff", partition="zz")
    file = (ws.root / "mappings/zz.yaml").rename(ws.root / "mappings/staff.yaml")
    ws.project.catalog()
    file.write_text(file.read_text() + slip)
    with pytest.raises(UsageError, match="--partition"):
        bundle()
    assert naming("zz", bundle(partition="default")) == []
    theirs = read_bundle(ws.root / "kept/zz")
    assert front(theirs["coverage.md"])["coverage"]["zz"]["failed"] == ["Its mapping is broken."]
    assert "tables/zz/zz_staff.md" in theirs


def test_a_source_that_moves_takes_nothing_along(ws, sqlite, bundle):
    sqlite("CREATE TABLE t (id, name); CREATE TABLE zz_staff (id, name)")
    ws.settings(catalog={"out": "kept"})
    source(ws, table="t", include="*", partition="zz")
    ws.project.catalog()
    ws.mapping(extract={"conn_id": "nowhere", "table": "t"}, catalog={"include": "*"})
    assert (naming("zz", bundle(due=True)), len(bundle.result.failed)) == ([], 1)
    assert sorted(each.name for each in (ws.root / "kept").iterdir()) == [".default.bundles", "default"]


def test_what_was_revoked_does_not_come_back(ws, database, bundle):
    database("CREATE TABLE shop.t0 (id int, name text, pay int); CREATE TABLE shop.private (id int)")
    source(ws, include="shop.*")
    bundle()
    database("REVOKE SELECT ON shop.private, shop.t0 FROM reader; GRANT SELECT (id, name) ON shop.t0 TO reader")
    for change in ("SELECT 1", "DROP TABLE shop.private; ALTER TABLE shop.t0 DROP pay"):
        database(change)
        ws.project.rollback_catalog(1, ws.root / "bundle")
        files = read_bundle(ws.root / "bundle")
        assert ("tables/crm/shop.t0.md" in files, naming("private", files), naming("pay", files)) == (True, [], [])
    database("REVOKE USAGE ON SCHEMA shop FROM reader")
    assert naming("tables/", bundle()) == []
