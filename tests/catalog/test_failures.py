"""Sources that fail, hang or crowd a connection, and the rest of the product beside the catalog."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from freshgraph.catalog import observe
from freshgraph.catalog.inventory import Inventory
from freshgraph.errors import LedgerError
from tests.catalog.conftest import source
from tests.promises.helpers import DAY1, table
from tests.web.site import Site


def test_each_connection_has_its_own_limit_and_a_surprise_stops_no_other(ws, monkeypatch):
    for name in ("a1", "a2", "a3", "a4", "b1", "b2", "b3", "b4"):
        ws.mapping(name, extract={"conn_id": name[0], "table": "t"})
    together, running, most = threading.Barrier(4, timeout=10), [], []

    def inventory(config, mapping):
        running.append(conn_id := mapping.extract.conn_id)
        together.wait()
        most.append(running.count(conn_id))
        together.wait()
        running.remove(conn_id)
        if mapping.source_name == "a1":
            raise IndexError("surprise")
        return Inventory()

    monkeypatch.setattr(observe, "_inventory", inventory)
    (failed,) = ws.project.catalog().failed
    assert (most, failed.startswith("a1: inventory: IndexError")) == ([2] * 8, True)


def test_a_hung_source_lets_the_process_end(ws):
    ws.write("feed.py", "import time\ndef rows():\n    time.sleep(600)")
    ws.mapping(extract={"callable": "feed:rows"})
    script = "import freshgraph.catalog.observe as o; o.SECONDS = 0.5; from freshgraph.cli import app; app(['catalog'])"
    done = subprocess.run([sys.executable, "-c", script], cwd=ws.root, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (1, "crm: It did not answer within 0.5 seconds.\n")


def test_a_source_that_hung_goes_last(ws, monkeypatch):
    ws.settings(catalog={"per_connection": 1})
    for name in ("hung", "sound"):
        source(ws, name)
    over = threading.Event()
    monkeypatch.setattr(observe, "SECONDS", 0.5)
    monkeypatch.setattr(observe, "_inventory", lambda _, m: (m.source_name == "sound" or over.wait(60)) and Inventory())
    assert [len(ws.project.catalog().failed) for _ in range(2)] == [2, 1]
    over.set()


def test_failing_again_changes_nothing(ws, bundle):
    ws.mapping()
    ws.write(f"data/bad/{DAY1}.csv", table("1,a"))
    ws.mapping("bad", filter="name = (")
    bundle(due=True)
    folder = (ws.root / "bundle").resolve()
    bundle(due=True)
    assert (bundle.result.generation, len(bundle.result.failed), (ws.root / "bundle").resolve()) == (1, 2, folder)


def test_an_empty_file_is_no_drift(ws, bundle):
    ws.mapping()
    ws.write(f"data/crm/{DAY1}.csv", table("1,a"))
    bundle()
    ws.write("data/crm/2024-03-02.csv", "")
    assert ("| name |" in bundle()["tables/crm/file.md"], bundle.result.drift) == (True, {})


def test_reviews_and_drift_of_a_source_that_has_never_run(ws, sqlite):
    sqlite("CREATE TABLE t (id, title); INSERT INTO t VALUES (1, 'a')")
    source(ws, table="t", trigger="approval")
    project, site = ws.project, Site(ws)
    project.catalog()
    (review,), (alert,) = project.reviews(), project.check_health()
    assert project.status()
    for page in ("/", "/sources/crm", "/reviews", f"/reviews/{review.id}", f"/alerts/{alert.id}"):
        site.get(page)
    sqlite("ALTER TABLE t RENAME title TO name")
    project.refresh()
    assert (ws.values(), [each.id for each in project.reviews()]) == (["a"], [review.id])
    project.catalog()
    assert project.alerts() == []


@pytest.mark.thorough
def test_a_ledger_on_s3(ws, sqlite, bundle, bucket):
    ws.settings(ledger=f"s3://{bucket}/ledger", ledger_conn_id="aws_test")
    sqlite("CREATE TABLE t (id, name)")
    source(ws, table="t")
    bundle()
    sqlite("ALTER TABLE t RENAME name TO title")
    assert ("| title |" in bundle()["tables/crm/t.md"], len(ws.project.alerts())) == (True, 1)
    assert ws.project.rollback_catalog(1, ws.root / "bundle").generation == 3
    assert "| name |" in (ws.root / "bundle/tables/crm/t.md").read_text()


def test_each_damaged_file_of_the_catalog_is_named_and_none_is_taken_for_whole(ws):
    ws.mapping()
    ws.write(f"data/crm/{DAY1}.csv", table("1,Acme"))
    ws.project.refresh(date=DAY1)
    ws.project.catalog()
    files = [each for each in (Path(ws.project.ledger.storage.root) / "catalog").rglob("*") if each.is_file()]
    assert ({each.suffix for each in files}, ws.project.verify().damage) == ({".gz", ".json"}, [])

    for file in files:
        whole = file.read_bytes()
        for spoilt in (b"", whole[: len(whole) // 2], whole[:12] + b"\xff" * 8 + whole[20:]):
            file.write_bytes(spoilt)
            [damage] = ws.project.verify().damage
            assert f"{file.name} cannot be parsed. Restore it" in damage
        file.write_bytes(whole)

    [generation] = (each for each in files if each.suffix == ".json")
    generation.write_bytes((whole := generation.read_bytes())[:-9])
    with pytest.raises(LedgerError, match=f"{generation.name} cannot be parsed"):
        ws.project.catalog()
    generation.write_bytes(whole)
    assert ws.project.catalog().failed == []
