"""`maintain` removes nothing that is needed, and `search` finds records."""

import shutil
from datetime import timedelta

import pytest

from freshgraph.engine.duck import open_engine
from freshgraph.errors import BatchHeld, UsageError
from freshgraph.ledger.upkeep import Upkeep, maintain
from tests.health.helpers import CLEAN, assert_store_is_the_ledgers, counts, found
from tests.promises.helpers import DAY1, DAY2, numbered, table


def test_an_empty_project_needs_no_upkeep(ws):
    ws.mapping()
    assert ws.project.maintain() == Upkeep([], 0, 0)


def test_everything_still_works_once_all_that_can_go_has_gone(ws):
    ws.mapping()
    store, backup = ws.root / "state/graph", ws.root / "backup"
    ws.snapshot(DAY1, table(*numbered(5)))
    shutil.copytree(store, backup)
    for day in (3, 4, 5):
        ws.snapshot(f"2024-03-0{day}", table(*numbered(5, f"day{day}-")))
    ws.write("data/crm/2024-03-05.csv", table(*numbered(4, "day5-"), "new,New"))
    ws.project.reconcile()
    ws.project.reconcile()
    with pytest.raises(BatchHeld):
        ws.snapshot("2024-03-06", table())
    abandoned = ws.project.extract("crm", DAY1)

    assert ws.project.maintain() == Upkeep(["crm"], 0, 0)
    with open_engine() as engine:
        done = maintain(ws.project.ledger, engine, timedelta(0))
    assert done.batches_expired == 1 and done.files_removed >= 10
    project = ws.project
    with pytest.raises(UsageError):
        project.quadify("crm", abandoned)

    shutil.rmtree(store)
    backup.rename(store)
    assert not project.load().rebuilt
    assert_store_is_the_ledgers(ws)
    assert len(list(project.discrepancies("crm", project.health("crm").sweeps[0].id))) == len(found(ws)) == 2
    assert project.repair("crm").repaired == project.approve_all("crm", "missing_in_source").repaired == 1
    assert counts(ws) == CLEAN
    ws.snapshot(DAY2, table(*numbered(5, "late")))
    project.approve(project.reviews(kind="batch")[0].id)
    assert ws.values() == []
    assert_store_is_the_ledgers(ws)


def test_search_finds_keys_and_values_with_exact_matches_first(ws):
    ws.mapping()
    ws.mapping("erp")
    ws.snapshot(DAY1, table("a,Acme Holdings", "b,ACME", "Café 1,50% $off's", "gone,Acme Old", "acme-bad,x,y"))
    ws.snapshot(DAY2, table("a,Acme Holdings", "b,ACME", "Café 1,50% $off's"))
    ws.snapshot(DAY1, table("acme,Other"), "erp")
    project = ws.project
    assert [(hit.source, hit.key, hit.label, hit.withdrawn) for hit in project.search(" acme ")] == [
        ("crm", "b", "ACME", False),
        ("crm", "a", "Acme Holdings", False),
        ("crm", "gone", "Acme Old", True),
        ("erp", "acme", "Other", False),
    ]
    assert len(project.search("acme", limit=2)) == 2
    assert [hit.key for hit in project.search("acme", "erp")] == ["acme"]
    for text in ("CAFÉ 1", "% $off'"):
        [hit] = project.search(text)
        assert project.show(hit.source, hit.key)
    assert project.search("_") == project.search(" ") == []
