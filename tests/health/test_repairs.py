"""Repairs happen on request, through the ledger, and keep their place among versions."""

from datetime import timedelta

import pytest

from freshgraph.engine.duck import open_engine
from freshgraph.errors import UsageError
from freshgraph.ledger.upkeep import maintain
from tests.health.helpers import CLEAN, assert_store_is_the_ledgers, counts, found, in_current, tamper, today
from tests.promises.helpers import DAY1, DAY2, DAY3, DAY4, about, days, poll, table, watermarked, withdrawn
from tests.support.workspace import dated

LAST = f"9,Last,{DAY2}T12:00:00Z"
PEER = {"predicate_uri": "schema:knows", "references": "erp"}


def source_is(ws, *rows):
    ws.write("data/crm.csv", table(*rows, header="id,name,at"))


def approve_everything(ws):
    return ws.project.approve(*(review.id for review in ws.project.reviews()))


@pytest.fixture
def drifted(ws):
    """Behind the watermark, 1 was edited, 2 deleted and 3 created."""
    watermarked(ws)
    poll(ws, f"1,A,{DAY1}", f"2,B,{DAY1}", LAST)
    poll(ws, f"1,Edited,{DAY1}", f"3,Late,{DAY1}", LAST)
    return ws


def test_repair_adds_only_what_is_missing_and_approval_the_rest_dated_by_the_sweep(drifted):
    ws = drifted
    assert counts(ws, date=DAY4, repair=True) == (1, 1, 1, 0, 0)
    assert ws.values() == ["A", "B", "Last", "Late"]
    assert {(r.key, r.kind) for r in ws.project.reviews()} == {("1", "different"), ("2", "missing_in_source")}
    approve_everything(ws)
    assert (ws.values(), withdrawn(ws), days(ws)) == (["Edited", "Last", "Late"], ["2"], [DAY1, DAY2, DAY4])
    assert ws.values(graph=dated(DAY1)) == ["A", "B"]
    assert ws.values(graph=dated(DAY4)) == ["Edited", "Late"]
    assert about(ws, 2, dated(DAY4)) == {"withdrawn": "ceased"}
    assert ws.project.status().sources["crm"].repaired == 3

    mended = ws.quads()
    ws.project.backfill("crm", DAY1, DAY2)
    ws.project.extract("crm")  # While an earlier batch waits, re-reads are stored too.
    ws.project.backfill("crm", DAY1, DAY1)
    with open_engine() as engine:
        assert maintain(ws.project.ledger, engine, timedelta(0)).checkpointed == ["crm"]
    ws.project.backfill("crm", DAY1, DAY1)
    ws.project.refresh()
    assert ws.quads() == mended
    assert_store_is_the_ledgers(ws)
    assert counts(ws) == CLEAN


def test_a_mapping_can_ask_for_repairs(drifted):
    ws = drifted
    ws.mapping(extract={"mode": "watermark", "path": "data/crm.csv", "modified_at": "at"}, repair=True)
    assert ws.project.reconcile().repaired == 1
    assert ws.values() == ["A", "B", "Last", "Late"]
    assert ws.project.repair("crm").repaired == 0


def test_a_newer_version_outranks_a_repair_even_if_stamped_before_the_sweep(drifted):
    ws = drifted
    ws.project.reconcile(repair=True)
    approve_everything(ws)
    poll(ws, f"1,Newer,{DAY3}", f"2,Back,{DAY3}", f"3,Later,{DAY3}", LAST)
    assert ws.values() == ["Back", "Last", "Later", "Newer"]
    assert ws.values(graph=dated(today())) == ["Back", "Later", "Newer"]
    assert counts(ws) == CLEAN


def test_a_repair_lapses_if_the_record_has_changed_since(drifted):
    ws = drifted
    ws.project.reconcile()
    reviews = ws.project.reviews()
    poll(ws, f"1,Newer,{DAY3}", f"2,Back,{DAY3}", f"3,Later,{DAY3}", LAST)
    result = ws.project.repair("crm")
    assert (result.repaired, result.lapsed) == (0, 1)
    with pytest.raises(UsageError, match="already resolved"):
        ws.project.approve(reviews[0].id)
    assert ws.values() == ["Back", "Last", "Later", "Newer"]


def test_a_source_that_went_back_to_an_older_version_can_be_followed(ws):
    watermarked(ws)
    poll(ws, f"1,Old,{DAY1}")
    poll(ws, f"1,New,{DAY2}")
    source_is(ws, f"1,Old,{DAY1}")
    assert counts(ws) == (0, 0, 1, 0, 0)
    approve_everything(ws)
    assert (ws.values(), counts(ws)) == (["Old"], CLEAN)


def test_a_rejected_review_is_counted_but_not_raised_again_until_a_value_changes(drifted):
    ws = drifted
    ws.project.reconcile()
    ws.project.reject(ws.project.reviews(kind="different")[0].id)
    ws.project.reject_all("crm", "missing_in_source")
    assert (counts(ws), ws.project.reviews()) == ((1, 1, 1, 0, 0), [])
    assert ws.project.approve_all("crm", "different").repaired == 0
    source_is(ws, f"1,Edited again,{DAY1}", LAST)
    ws.project.reconcile()
    assert [review.key for review in ws.project.reviews()] == ["1"]
    source_is(ws, f"1,A,{DAY1}", f"2,B,{DAY1}", LAST)
    assert (counts(ws), ws.project.reviews()) == (CLEAN, [])


@pytest.mark.parametrize("path", ["data/crm/{ds}.csv", "data/crm.csv"])
def test_a_later_snapshot_outranks_a_repair_whichever_comes_first(ws, path):
    ws.mapping(extract={"path": path})

    def snapshot(day, *rows, load=True):
        ws.write(path.replace("{ds}", day), table(*rows))
        return load and ws.project.refresh(date=day if "{ds}" in path else None)

    snapshot(DAY1, "1,A", "2,B")
    snapshot(DAY1, "1,X", "3,C", load=False)
    ws.project.reconcile(repair=True)
    approve_everything(ws)
    assert ws.values() == ["C", "X"]
    snapshot(DAY2, "1,A", "2,B")
    assert ws.values() == ["A", "B"]

    snapshot(DAY2, "1,X", "3,C", load=False)
    ws.project.reconcile()
    snapshot(DAY3, "1,A", "2,B")
    assert (ws.project.repair("crm").lapsed, approve_everything(ws).repaired) == (1, 0)
    assert (ws.values(), ws.project.reviews()) == (["A", "B"], [])
    assert_store_is_the_ledgers(ws)


def test_a_store_repair_is_counted_once_and_a_forged_subject_is_removed(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,A", "2,B"))
    forged = f'INSERT DATA {{ GRAPH <{dated(DAY1)}> {{ <urn:stray> :name "x" }} }}'
    tamper(ws, f'{in_current(1, remove="?e ?p ?o")}; DELETE WHERE {{ GRAPH ?g {{ ?s :name "A" }} }}; {forged}')
    assert counts(ws) == (1, 1, 0, 0, 0)
    assert found(ws)["<urn:stray>"] == ("missing_in_source", "store")
    assert [ws.project.repair("crm").repaired for _ in range(2)] == [1, 0]
    approve_everything(ws)
    assert_store_is_the_ledgers(ws)


def test_bulk_decisions_need_a_kind_that_allows_them(ws):
    ws.mapping()
    for decide, kind in [("approve_all", "row"), ("reject_all", "batch"), ("reject_all", ""), ("reject_all", "x")]:
        with pytest.raises(UsageError):
            getattr(ws.project, decide)("crm", kind)


def test_a_repair_from_a_snapshot_not_yet_loaded_is_what_loading_it_gives(ws):
    ws.mapping(primary_key=["id", "part"], predicate_mapping={"name": "schema:name", "peer": PEER})
    ws.mapping("erp")
    header = "id,part,name,peer"
    ws.snapshot(DAY1, table("1,a/b,A,x", "2,é,B,x", header=header))
    ws.write(f"data/crm/{DAY3}.csv", table("1,a/b,A,y", "3,c,C,x", header=header))
    assert counts(ws, date=DAY3, repair=True) == (1, 1, 1, 0, 0)
    approve_everything(ws)
    assert days(ws) == [DAY1, DAY3]
    assert counts(ws) == CLEAN
    result = ws.project.refresh("crm", date=DAY3)
    assert (result.added, result.removed) == (0, 0)


def test_numbered_versions_are_pending_above_the_watermark_and_drift_below_it(ws):
    ws.mapping(extract={"mode": "watermark", "path": "data/crm.csv", "version": "v"})
    poll(ws, "1,A,1", "2,B,5", header="id,name,v")
    ws.write("data/crm.csv", table("1,X,1", "2,B,5", "3,C,3", "4,D,6", header="id,name,v"))
    assert counts(ws, repair=True) == (1, 0, 1, 0, 1)
    approve_everything(ws)
    ws.project.refresh()
    assert (ws.values(), counts(ws)) == (["B", "C", "D", "X"], CLEAN)
