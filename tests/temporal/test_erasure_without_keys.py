"""With "*" for a key an erased row stays out when the source's columns change, and a namesake is not lost."""

import json

import pytest

from freshgraph.errors import SourceError
from tests.promises.helpers import DAY1, DAY2, DAY3, DAY4, table
from tests.support.traces import traces_in

OPTIONAL_CITY = {"predicate_uri": "schema:addressLocality", "optional": True}
COLUMNS = {"name": "schema:name", "city": OPTIONAL_CITY}


def mapped(ws, columns=COLUMNS, **more):
    ws.mapping(primary_key="*", predicate_mapping=columns, **more)


def erase(ws, text="citymark"):
    [hit] = ws.project.search(text)
    ws.project.erase("crm", hit.key, reason="Ticket 1")


@pytest.fixture
def erased(ws):
    mapped(ws)
    ws.snapshot(DAY1, table("namemark,citymark,1", "Bob,Bern,2", header="name,city,note"))
    erase(ws)
    return ws


def traces(ws):
    return traces_in(ws.root / "state", "namemark", "citymark")


def test_it_stays_out_when_columns_are_gained_and_renamed(erased):
    ws = erased
    ws.snapshot(DAY2, table("namemark,citymark,1,x", "Bob,Bern,2,y", header="name,city,note,new"))
    assert (ws.values(), ws.project.reviews(), traces(ws)) == (["Bob"], [], [])
    assert ws.project.reconcile(date=DAY2).sources["crm"].by_policy == 1

    mapped(ws, {"title": "schema:name", "city": OPTIONAL_CITY})
    ws.snapshot(DAY3, table("namemark,citymark,1,x", "Bob,Bern,2,y", header="title,city,remark,new"))
    assert (ws.values(), ws.project.reviews(), traces(ws)) == (["Bob"], [], [])


@pytest.mark.parametrize(("header", "rest"), [("name,city,note", ""), ("name,city,note,new", ",x")])
def test_a_namesake_is_loaded(erased, header, rest):
    erased.snapshot(DAY2, table(f"namemark,citymark,7{rest}", header=header))
    assert (erased.values(), erased.project.reviews()) == (["namemark"], [])


def test_rows_that_only_a_new_column_tells_apart_are_both_set_aside(erased):
    erased.snapshot(DAY2, table("namemark,citymark,1,x", "namemark,citymark,1,y", header="name,city,note,new"))
    assert (len(erased.project.reviews(kind="row")), traces(erased)) == (2, [])


def test_after_a_loss_a_like_row_is_set_aside_without_its_values_until_it_is_approved(erased):
    ws, narrow = erased, table("namemark", "Bob", header="name")
    ws.snapshot(DAY2, narrow)
    [review] = ws.project.reviews()
    assert "may be a row that was erased" in review.cause
    assert (ws.values(), traces(ws)) == (["Bob"], [])

    ws.project.approve(review.id)
    ws.snapshot(DAY3, narrow)
    assert sorted(ws.values()) == ["Bob", "namemark"]


def test_a_key_from_before_a_column_came_does_not_bring_it_back_when_that_goes_again(ws):
    mapped(ws)
    narrow = table("namemark,citymark", header="name,city")
    ws.snapshot(DAY1, narrow)
    [old] = ws.project.search("citymark")
    ws.snapshot(DAY2, table("namemark,citymark,x", header="name,city,new"))
    [key] = {hit.key for hit in ws.project.search("citymark")} - {old.key}
    ws.project.erase("crm", key, reason="Ticket 1")
    ws.snapshot(DAY3, narrow)
    assert (ws.values(), len(ws.project.reviews())) == ([], 1)


def test_a_read_stops_when_nothing_is_left_to_know_it_by(erased):
    mapped(erased, {"note": "schema:description"})
    with pytest.raises(SourceError, match="cannot be told from others without name, city"):
        erased.snapshot(DAY4, table("1", "2", header="note"))


def test_it_is_taken_from_a_batch_that_was_read_with_other_columns_before_the_erasure(ws):
    mapped(ws)
    ws.snapshot(DAY1, table("namemark,citymark", "Bob,Bern", header="name,city"))
    ws.write(f"data/crm/{DAY2}.csv", table("namemark,citymark,x", "Bob,Bern,y", header="name,city,new"))
    waiting = ws.project.extract("crm", DAY2)
    erase(ws)
    ws.project.quadify("crm", waiting)
    ws.project.load()
    assert (ws.values(), traces(ws)) == (["Bob"], [])


def test_json_lines_lose_a_column_by_leaving_it_out(ws):
    def read(day, *rows):
        ws.write(f"data/{day}.jsonl", "\n".join(map(json.dumps, rows)))
        ws.project.refresh(date=day)

    mapped(ws, extract={"path": "data/{ds}.jsonl"})
    read(DAY1, {"name": "namemark", "city": "citymark"}, {"name": "Bob", "city": "Bern"})
    erase(ws)
    read(DAY2, {"name": "namemark"}, {"name": "Bob"})
    assert (ws.values(), traces(ws)) == (["Bob"], [])
