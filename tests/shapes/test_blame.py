"""Only the value that breaks a shape is stopped."""

from freshgraph.shapes.library import Shapes
from tests.promises.helpers import DAY1, DAY2, DAY3, SIZED, poll, table
from tests.shapes.helpers import HEADER, NAMED, POSITIVE, PREFIXES, WATERMARK, queue, shaped


def test_many_bad_versions_in_a_batch_stop_no_good_value(ws):
    shaped(ws, POSITIVE, extract=WATERMARK)
    bad = (f"1,a,-1{hour},{DAY2}T{hour}:00:00" for hour in range(10, 18))
    poll(ws, f"1,a,1,{DAY1}", *bad, f"1,renamed,-2,{DAY3}", header=f"{HEADER},at")
    assert (ws.values(), ws.values("size")) == (["renamed"], ["1"])
    assert [each[:4] for each in queue(ws)] == [("cell", "1", "size", "-2")]


def test_a_siblings_good_value_is_not_stopped(ws):
    shaped(ws, POSITIVE)
    ws.write("matching.yaml", "crm: [{between: [crm, crm], match: [{left: name, right: name}]}]")
    ws.snapshot(DAY1, table("1,a,-1", "2,a,2", header=HEADER))
    assert (ws.values("size"), [each[:2] for each in queue(ws)]) == (["2"], [("cell", "1")])


def test_of_two_compared_values_the_one_that_changed_is_stopped(ws):
    most = {"most": {"predicate_uri": "schema:most", "obj_datatype": "integer"}}
    shaped(ws, "[sh:path schema:size; sh:lessThan schema:most]", predicate_mapping=SIZED | most)
    ws.snapshot(DAY1, table("1,a,1,5", header=f"{HEADER},most"))
    ws.snapshot(DAY2, table("1,renamed,1,0", header=f"{HEADER},most"))
    assert (ws.values(), ws.values("most")) == (["renamed"], ["5"])
    assert [each[:4] for each in queue(ws)] == [("cell", "1", "most", "0")]


def test_an_owl_class_is_its_own_target(ws):
    owl = "<http://www.w3.org/2002/07/owl#Class>"
    shapes = Shapes([ws.write("all.ttl", f"{PREFIXES}schema:Thing a {owl}, sh:NodeShape; sh:property {NAMED} .")])
    typed = ("<urn:a>", "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>", "<https://schema.org/Thing>")
    assert shapes.classes == [typed[2]]
    assert shapes.violations([typed], {"<urn:a>"})
