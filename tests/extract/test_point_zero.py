"""Keys that pandas has saved as 7.0 for 7."""

import io

import pytest

import freshgraph
from freshgraph.errors import BatchHeld
from tests.promises.helpers import DAY1, DAY2, poll, table


@pytest.mark.parametrize(("known", "new"), [("1", "1.0"), ("1.0", "1")])
def test_a_respelt_key_holds_its_batch_until_someone_decides(ws, known, new):
    ws.mapping()
    ws.snapshot(DAY1, table(f"{known},a", "x,b"))
    before = ws.quads()
    with pytest.raises(BatchHeld, match=r"1 new key\(s\) differ from known ones only by a final .0"):
        ws.snapshot(DAY2, table(f"{new},a", "x,b"))
    assert ws.quads() == before
    ws.project.approve(*(each.id for each in ws.project.reviews()))
    assert ws.quads() != before


@pytest.mark.parametrize(
    ("known", "new", "column"),
    [("1,a", "1.0,a", "id"), ("1.0,2", "1,2", "id"), ("1,2", "1,2.0", "name"), ("1.0,2.0", "1,2", "id")],
)
def test_a_part_of_a_key_in_watermark_mode(ws, known, new, column):
    extract = {"mode": "watermark", "path": "data/crm.csv", "modified_at": "at"}
    ws.mapping(primary_key=["id", "name"], extract=extract)
    poll(ws, f"{known},{DAY1}")
    with pytest.raises(BatchHeld, match=f'only by a final .*"{column}"'):
        poll(ws, f"{new},{DAY2}")


def test_an_erased_key_does_not_return_respelt(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,a", "x,b"))
    ws.project.erase("crm", 1, reason="asked")
    with pytest.raises(BatchHeld, match="differ from erased ones"):
        ws.snapshot(DAY2, table("1.0,a", "x,b"))
    assert ws.values() == ["b"]


def test_a_respelt_reference_holds_its_batch(ws):
    ws.mapping(predicate_mapping={"name": {"predicate_uri": "schema:parent", "references": "crm"}})
    ws.snapshot(DAY1, table("1,", "2,1"))
    with pytest.raises(BatchHeld, match=r"1 value\(s\) of name name no record"):
        ws.snapshot(DAY2, table("1,", "2,1.0"))


def test_a_file_with_both_spellings_means_two_records(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,a"))
    ws.snapshot(DAY2, table("1,a", "1.0,b"))
    assert ws.values() == ["a", "b"]


def test_with_no_keys_to_compare_with_there_is_a_warning(ws, caplog):
    freshgraph.quadify_file(ws.mapping(), ws.write("in.csv", table("1.0,a", "2.0,b")), io.BytesIO())
    assert "the values of id end in .0" in caplog.text
