"""What becomes of a stopped value in repairs, approvals, changes of config and erasures."""

import pytest

from tests.cdc.streams import debezium, deliver, event, names, run
from tests.promises.helpers import DAY1, DAY2, DAY3, SIZED, poll, table
from tests.shapes.helpers import HEADER, NAMED, POSITIVE, WATERMARK, equals_its_export, queue, shaped
from tests.support.traces import traces_in


def test_a_repair_is_checked_too(ws):
    shaped(ws, NAMED, POSITIVE, extract=WATERMARK)
    poll(ws, f"1,a,1,{DAY3}", header=f"{HEADER},at")
    ws.write("data/crm.csv", table(f"1,a,1,{DAY3}", f"2,b,-2,{DAY1}", f"3,,3,{DAY1}", header=f"{HEADER},at"))
    assert ws.project.reconcile().sources["crm"].missing_in_graph == 2
    assert ws.project.repair("crm").repaired == 1
    assert (ws.values(), ws.values("size")) == (["a", "b"], ["1"])
    assert [each[:2] for each in queue(ws)] == [("cell", "2"), ("row", "3")]


def test_a_streams_stopped_row_is_explained_and_can_be_approved(ws):
    shaped(ws, NAMED, extract=debezium(snapshot={"path": "data/all.csv"}))
    deliver(ws, "1.jsonl", event("c", 1, {"id": 1, "name": "BAD", "size": 1}))
    ws.write("data/all.csv", table("1,BAD,1", header=HEADER))
    assert run(ws).rejected == 1
    counts = ws.project.reconcile().sources["crm"]
    assert (counts.by_policy, counts.missing_in_graph) == (1, 0)
    ws.project.approve(ws.project.reviews()[0].id)
    assert (names(ws), queue(ws)) == ({"1": "BAD"}, [])


def test_a_changed_mapping_stops_stored_values_and_retries_stopped_ones(ws):
    shaped(ws, POSITIVE, extract=WATERMARK, predicate_mapping={"a": SIZED["size"], "b": "schema:name"})
    poll(ws, f"1,-1,-2,{DAY1}", f"2,3,4,{DAY3}", header="id,a,b,at")
    shaped(ws, POSITIVE, extract=WATERMARK, predicate_mapping={"a": "schema:name", "b": SIZED["size"]})
    ws.project.refresh()
    assert (ws.values(), ws.values("size")) == (["-1", "3"], ["4"])
    assert [each[:4] for each in queue(ws)] == [("cell", "1", "b", "-2")]
    assert equals_its_export(ws)


def test_a_value_that_was_once_approved_is_reviewed_when_stopped_again(ws):
    shaped(ws, POSITIVE)
    ws.snapshot(DAY1, table("1,a,-1", header=HEADER))
    ws.project.approve(ws.project.reviews()[0].id)
    ws.snapshot(DAY2, table("1,a,1", header=HEADER))
    ws.snapshot(DAY3, table("1,a,-1", header=HEADER))
    assert (ws.values("size"), [each[:2] for each in queue(ws)]) == (["1"], [("cell", "1")])


def test_a_rollback_takes_a_loads_approved_value_too(ws):
    shaped(ws, POSITIVE, extract=WATERMARK)
    load = poll(ws, f"1,a,-1,{DAY1}", header=f"{HEADER},at").generation
    ws.project.approve(ws.project.reviews()[0].id)
    undone = ws.project.rollback(load).generation
    assert (ws.values(), ws.values("size")) == ([], [])
    ws.project.rollback(undone)
    assert (ws.values(), ws.values("size"), [each[:2] for each in queue(ws)]) == (["a"], [], [("cell", "1")])


def test_an_emptied_cell_gets_in_once_its_shape_is_loosened(ws):
    shaped(ws, NAMED)
    ws.snapshot(DAY1, table("1,a,1", header=HEADER))
    ws.snapshot(DAY2, table("1,,1", header=HEADER))
    shaped(ws, POSITIVE)
    ws.snapshot(DAY3, table("1,,1", header=HEADER))
    assert (ws.values(), queue(ws)) == ([], [])


@pytest.fixture
def warned(ws):
    """A value of erp's, in a review that is filed under crm's record."""
    shaped(ws, NAMED.replace("sh:minCount 1", "sh:severity sh:Warning"), entity="thing")
    ws.mapping("erp", entity="thing")
    ws.write("matching.yaml", "thing: [{between: [crm, erp], match: [{left: id, right: id}]}]")
    ws.snapshot(DAY1, table("1,a,1", header=HEADER))
    ws.snapshot(DAY2, table("1,Zebedee"), "erp")
    assert [(each.source, each.kind) for each in ws.project.reviews()] == [("crm", "shape")]
    return ws


def test_a_violation_is_resolved_by_any_of_its_entitys_sources(warned):
    warned.snapshot(DAY3, table("1,mended"), "erp")
    assert queue(warned) == []


def test_an_erasure_takes_its_values_out_of_a_siblings_review(warned):
    warned.project.erase("erp", "1", reason="asked")
    assert traces_in(warned.root / "state", "Zebedee") == []
