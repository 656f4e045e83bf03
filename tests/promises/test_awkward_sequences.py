"""Sequences and files that could easily lose, misdate or leak something."""

import pytest

from freshgraph.errors import BatchHeld, ConfigError, FreshgraphError, LedgerError, TransientError, UsageError
from tests.support.workspace import dated

FOLLOW = {"mode": "watermark", "path": "crm.csv", "modified_at": "at"}


def poll(ws, text, **mapping):
    ws.mapping(**{"extract": FOLLOW} | mapping)
    ws.write("crm.csv", text)
    return ws.project.refresh()


def test_correcting_the_time_zone_loses_no_update(ws):
    poll(ws, "id,name,at\n1,old,2026-03-01 10:00:00\n")
    poll(ws, "id,name,at\n1,old,2026-03-01 10:00:00\n", timezone="Asia/Tokyo")
    poll(ws, "id,name,at\n1,new,2026-03-01 15:00:00\n2,other,2026-03-02 15:00:00\n", timezone="Asia/Tokyo")
    assert (ws.values(), ws.values(graph=dated("2026-03-02"))) == (["new", "other"], ["other"])


def test_a_backfill_cannot_bring_a_retired_source_back_half_way(ws):
    poll(ws, "id,name,at\n1,A,2026-03-01\n1,B,2026-03-05\n")
    ws.project.retire("crm")
    with pytest.raises(UsageError, match="regular run"):
        ws.project.backfill("crm", "2026-03-01", "2026-03-01")
    ws.project.refresh()
    assert ws.values() == ["B"]


def test_a_later_file_corrects_an_earlier_one_in_the_same_batch(ws):
    ws.mapping(extract=FOLLOW | {"path": "{ds}.csv"})
    ws.write("2026-03-01.csv", "id,name,at\n1,typo,2026-03-01\n")
    ws.write("2026-03-02.csv", "id,name,at\n1,fixed,2026-03-01\n")
    assert ws.project.refresh().sources["crm"].rejected == 0
    assert ws.values() == ["fixed"]


def test_a_new_column_does_not_double_a_source_with_no_key(ws):
    poll(ws, "name,at\nA,2026-03-01\n", primary_key="*")
    wider = {"name": "schema:name", "city": "schema:city"}
    poll(ws, "name,at,city\nA,2026-03-01,Bern\n", primary_key="*", predicate_mapping=wider)
    assert ws.values() == ["A"]


@pytest.mark.parametrize(
    ("mapping", "suffix", "whole", "damaged"),
    [
        ({}, "jsonl", '{"id":1,"name":"A"}\n{"id":2,"name":"B"}', '{"id":1,"name":"A"}\n{"name":"B "x" C","id":2}'),
        (
            {"primary_key": ["name", "n"]},
            "csv",
            "name,n\nA,1\nB,2\n",
            "name,n\nA,1\nB, \n",
        ),
        ({"null_values": "NULL"}, "csv", "id,name\n1,A\n2,B\n", "id,name\n1,A\nNULL,B\n"),
    ],
    ids=["broken JSON line", "half a key", "a key that means none"],
)
def test_a_damaged_row_is_not_a_deletion(ws, mapping, suffix, whole, damaged):
    ws.mapping(extract={"path": f"{{ds}}.{suffix}"}, **mapping)
    for day, text in (("2026-03-01", whole), ("2026-03-02", damaged)):
        ws.write(f"{day}.{suffix}", text)
        counts = ws.project.refresh(date=day).sources["crm"]
    assert (counts.rejected, counts.withdrawn, ws.values()) == (1, 0, ["A", "B"])


def test_an_unmapped_value_does_not_slip_in_through_a_row_of_the_wrong_width(ws):
    ws.mapping(predicate_mapping={"name": "schema:name", "city": "schema:city"})
    ws.snapshot("2026-03-01", "id,name,secret,city\n1,Smith, John,hush,Bern\n2,B,quiet,Rome\n")
    [review] = ws.project.reviews()
    assert review.key == "1"
    assert "hush" not in repr(review)
    with pytest.raises(UsageError):
        ws.project.approve(review.id)


def test_a_mapping_change_that_would_empty_history_is_held(ws):
    born = {"predicate_uri": "schema:birthDate", "obj_datatype": "date"}
    ws.mapping(predicate_mapping={"born": born | {"format": "%d/%m/%Y"}})
    ws.snapshot("2026-03-01", "id,born\n" + "".join(f"{n},05/03/1990\n" for n in range(12)))
    ws.mapping(predicate_mapping={"iso": born})
    with pytest.raises(BatchHeld, match=r"12 of 12 values of \S+birthDate> in history"):
        ws.snapshot("2026-03-02", "id,iso\n" + "".join(f"{n},1990-03-05\n" for n in range(12)))


def test_an_empty_part_is_not_a_deletion(ws):
    ws.mapping(extract={"path": "parts/*.csv"})
    ws.write("parts/1.csv", "id,name\n1,A\n")
    ws.write("parts/2.csv", "")
    with pytest.raises(TransientError, match=r"parts/2\.csv is empty"):
        ws.project.refresh()


def test_quotes_at_the_start_of_a_value_are_kept(ws):
    ws.mapping()
    ws.snapshot("2026-03-01", 'id,name\n1,"Weird Al" Yankovic\n2,"a,""b"""\n3,5" disk\n')
    assert ws.values() == ['"Weird Al" Yankovic', '5" disk', 'a,"b"']


def test_twins_open_no_review_of_their_cells(ws):
    ws.mapping(predicate_mapping={"n": {"predicate_uri": "schema:n", "obj_datatype": "integer"}})
    ws.snapshot("2026-03-01", "id,n\n1,5\n1,6\n")
    assert [review.kind for review in ws.project.reviews()] == ["row", "row"]


def test_a_function_is_not_asked_about_the_future(ws):
    ws.mapping(extract={"callable": "feed:rows({ds})"})
    with pytest.raises(UsageError, match="not come yet"):
        ws.project.refresh(date="2972-01-02")


def test_a_mistyped_xsd_name_is_refused(ws):
    ws.mapping(predicate_mapping={"at": {"predicate_uri": "schema:at", "obj_datatype": "xsd:datetime"}})
    with pytest.raises(ConfigError, match='Did you mean "dateTime"'):
        ws.project.refresh()


def test_a_target_that_cannot_be_opened_stops_no_other(ws):
    ws.mapping()
    ws.write("a-file", "")
    ws.settings(targets={"a": {"type": "oxigraph", "path": "a-file"}, "b": {"type": "oxigraph", "path": "state/graph"}})
    with pytest.raises(FreshgraphError, match="a-file"):
        ws.snapshot("2026-03-01", "id,name\n1,A\n")
    assert ws.values() == ["A"]


def test_a_damaged_store_or_ledger_file_is_named(ws):
    ws.mapping()
    ws.snapshot("2026-03-01", "id,name\n1,A\n")
    ws.write("state/graph/CURRENT", "")
    with pytest.raises(FreshgraphError, match="Delete that folder"):
        ws.project.rebuild()
    file = next((ws.root / "state/ledger/sources/crm/rows").iterdir())
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(LedgerError, match=file.name):
        ws.snapshot("2026-03-02", "id,name\n1,B\n")
