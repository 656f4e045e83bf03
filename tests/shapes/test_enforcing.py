"""Shapes, checked by pyshacl before a generation is published."""

import pytest

from freshgraph.errors import BatchHeld, ConfigError
from freshgraph.shapes.library import Shapes
from tests.promises.helpers import DAY1, DAY2, DAY3, SIZED, about, numbered, poll, table
from tests.shapes.helpers import HEADER, NAMED, POSITIVE, WATERMARK, equals_its_export, queue, shaped
from tests.support.workspace import META, dated


def test_a_bad_value_waits_in_review_and_the_rest_goes_on(ws):
    shaped(ws, POSITIVE)
    ws.snapshot(DAY1, table("1,a,5", "2,b,6", header=HEADER))
    rows = table("1,renamed,-5", "2,b,7", "3,c,-1", header=HEADER)
    assert ws.snapshot(DAY2, rows).sources["crm"].rejected == 2
    assert (ws.values(), ws.values("size")) == (["b", "c", "renamed"], ["5", "7"])
    assert about(ws, "1", dated(DAY2))["size"] == "5"
    cause = "A shape stops it: A size is never negative."
    assert queue(ws) == [("cell", "1", "size", "-5", cause), ("cell", "3", "size", "-1", cause)]
    assert ws.snapshot(DAY3, rows).added == 0
    assert vars(ws.project.reconcile().sources["crm"]) | {"by_policy": 0} == dict.fromkeys(
        ["missing_in_graph", "missing_in_source", "different", "by_policy", "pending"], 0
    )

    ws.project.approve(ws.project.reviews()[0].id)
    ws.snapshot("2024-03-04", table("1,again,-5", "2,b,7", "3,c,1", header=HEADER))
    assert (ws.values("size"), queue(ws)) == (["-5", "1", "7"], [])
    assert equals_its_export(ws)


@pytest.mark.thorough
def test_a_row_that_no_single_value_can_mend_is_set_aside(ws):
    shaped(ws, NAMED, extract=WATERMARK)
    header = f"{HEADER},at"
    poll(ws, f"1,a,1,{DAY1}", header=header)
    poll(ws, f"1,,2,{DAY2}", f"2,BAD,3,{DAY2}", f"3,c,4,{DAY2}", header=header)
    assert (ws.values(), ws.values("size")) == (["a", "c"], ["2", "4"])
    assert [each[:2] for each in queue(ws)] == [("cell", "1"), ("row", "2")]
    assert 'name "BAD": It needs a name.' in queue(ws)[1][-1]
    counts = ws.project.reconcile().sources["crm"]
    assert (counts.by_policy, counts.different, counts.missing_in_graph) == (2, 0, 0)
    ws.project.approve(ws.project.reviews()[1].id)
    assert ws.values() == ["BAD", "a", "c"]


def test_what_was_published_before_a_shape_is_reviewed_but_stays(ws):
    ws.mapping(type="schema:Thing", predicate_mapping=SIZED)
    ws.snapshot(DAY1, table("1,a,-1", "2,b,-2", header=HEADER))
    shaped(ws, POSITIVE, NAMED.replace("sh:minCount 1", "sh:severity sh:Warning"))
    assert ws.snapshot(DAY2, table("1,A,-1", "2,b,-2", header=HEADER)).asked == 2
    assert (ws.values(), ws.values("size")) == (["A", "b"], ["-1", "-2"])
    assert [each[::4] for each in queue(ws)] == [("shape", "It needs a name."), ("shape", "A size is never negative.")]
    ws.snapshot(DAY3, table("1,a,1", "2,b,-2", header=HEADER))
    assert queue(ws) == []


@pytest.mark.thorough
def test_an_entity_is_judged_with_all_its_sources_values(ws):
    shaped(ws, NAMED, POSITIVE, entity="thing")
    ws.mapping("erp", entity="thing", predicate_mapping={"size": SIZED["size"]})
    ws.write("matching.yaml", "thing: [{between: [crm, erp], match: [{left: id, right: id}]}]")
    ws.snapshot(DAY1, table("1,a,1", "2,b,2", header=HEADER))
    ws.snapshot(DAY2, table("1,-9", "2,9", header="id,size"), "erp")
    assert ws.values("size") == ["1", "9"]
    assert [(each.source, each.key, each.value) for each in ws.project.reviews()] == [("erp", "1", "-9")]
    assert equals_its_export(ws)


def test_a_reference_has_its_mappings_class_before_its_record_arrives(ws):
    parent = {"predicate_uri": "schema:parent", "references": "crm"}
    shaped(ws, "[sh:path schema:parent; sh:class schema:Thing]", predicate_mapping={"parent": parent})
    ws.snapshot(DAY1, table("1,99", header="id,parent"))
    assert (len(ws.values("parent")), queue(ws)) == (1, [])


@pytest.mark.thorough
def test_many_violations_hold_the_batch_and_a_dry_run_stores_nothing(ws):
    shaped(ws, NAMED)
    ws.snapshot(DAY1, table(*(f"{row},1" for row in numbered(20)), header=HEADER))
    ws.write(f"data/crm/{DAY2}.csv", table("0,X,1", *(f"{row},1" for row in numbered(19, first=1)), header=HEADER))
    assert ws.project.refresh(date=DAY2, dry_run=True).sources["crm"].rejected == 1
    assert queue(ws) == []
    with pytest.raises(BatchHeld, match="It needs a name"):
        ws.snapshot(DAY2, table(*(f"{row},1" for row in numbered(20, "N")), header=HEADER))
    assert not any(each.object.value.startswith("N") for each in ws.quads() if each.graph_name.value != META)


def test_constraints_that_look_beyond_an_entity_are_named_and_left_out(ws):
    beyond = "[sh:path [sh:inversePath schema:parent]; sh:minCount 1]"
    file = shaped(ws, beyond, "[sh:path schema:size; sh:maxInclusive 5; sh:node [sh:property " + NAMED + "]]")
    assert [each.split(": its ")[1].split()[0] for each in sorted(Shapes([file]).skipped)] == ["sh:node", "sh:path"]
    ws.snapshot(DAY1, table("1,a,1", "2,b,6", header=HEADER))
    assert [each[:2] for each in queue(ws)] == [("cell", "2")]


@pytest.mark.parametrize(
    ("text", "cause"), [("<a> <b> .", r"all\.ttl:2"), ('[sh:path schema:a; sh:minCount "x"]', "minCount")]
)
def test_a_broken_shape_stops_the_run(ws, text, cause):
    shaped(ws, text)
    with pytest.raises(ConfigError, match=cause):
        ws.snapshot(DAY1, table("1,a,1", header=HEADER))
    assert [each.level for each in ws.project.check() if each.subject == "shapes"] == ["invalid"]
