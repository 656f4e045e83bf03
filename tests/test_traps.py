"""Faults that users of similar tools meet."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pyoxigraph
import pytest
from pyoxigraph import Literal, NamedNode

import freshgraph
from freshgraph.errors import SourceError
from freshgraph.extract.request import Window
from tests.promises.helpers import (
    DAY1,
    DAY2,
    DAY3,
    about,
    current,
    days,
    poll,
    sibling,
    side_by_side,
    table,
    watermarked,
)
from tests.support.workspace import BASE, META, dated

XSD = "http://www.w3.org/2001/XMLSchema#"
POLLED = {"mode": "watermark", "conn_id": "warehouse", "table": "t", "modified_at": "at"}
WHOLE = {"conn_id": "warehouse", "table": "t"}


def typed(text, datatype):
    return Literal(text, datatype=NamedNode(XSD + datatype))


def quadified(ws, content):
    """The lines that the stateless `quadify` writes for a file, and what a strict parser makes of them."""
    out = ws.root / "out.nq"
    freshgraph.quadify_file(
        ws.root / "mappings/crm.yaml",
        ws.write("in.csv", content),
        out,
        date=date.fromisoformat(DAY1),
        base=BASE,
    )
    return out.read_bytes().splitlines(), list(pyoxigraph.parse(path=out))


@pytest.fixture
def sql(tmp_path, monkeypatch):
    """Runs statements in the SQLite database behind the connection `warehouse`."""
    path = tmp_path / "warehouse.db"
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps({"conn_type": "sqlite", "host": str(path)}))

    def run(script):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)

    return run


@pytest.fixture
def polled(ws, sql):
    """Adds a row to a watermark table and refreshes it."""
    ws.mapping(extract=POLLED)
    sql("CREATE TABLE t (id INTEGER, name TEXT, at TEXT)")

    def add(key, name, stamp):
        sql(f"INSERT INTO t VALUES ({key}, '{name}', {repr(stamp) if stamp else 'NULL'})")
        return ws.project.refresh()

    return add


def test_a_null_in_an_integer_column_does_not_turn_its_other_values_into_floats(ws, sql):
    sql("CREATE TABLE t (id INTEGER, parent INTEGER); INSERT INTO t VALUES (1, 7), (2, NULL)")
    parent = [
        {"predicate_uri": "schema:parent", "references": "crm"},
        {"predicate_uri": "schema:number", "obj_datatype": "integer"},
        {"predicate_uri": "schema:natural"},
    ]
    ws.mapping(extract=WHOLE, predicate_mapping={"parent": parent})
    ws.project.refresh()
    [day] = days(ws)
    assert about(ws, 1, dated(day)) == {"parent": f"{BASE}record/crm/7", "number": "7", "natural": "7"}
    assert about(ws, 2, dated(day)) == {"type": "urn:freshgraph:Record"}
    assert current(ws, "number") == current(ws, "natural") == {typed("7", "integer")}


def test_null_is_missing_and_the_text_none_is_not(ws, sql):
    sql("CREATE TABLE t (id INTEGER, name TEXT); INSERT INTO t VALUES (1, NULL), (2, 'None')")
    ws.mapping(extract=WHOLE)
    ws.project.refresh()
    assert ws.values() == ["None"]


def test_csv_cells_that_look_like_nulls_or_numbers_stay_text(ws):
    ws.mapping()
    texts = ["007", "1e3", "NA", "NULL", "NaN", "None", "TRUE", "\\N"]
    ws.snapshot(DAY1, table("empty,", *(f"{text},{text}" for text in texts)))
    assert current(ws) == set(map(Literal, texts))
    assert about(ws, "007", dated(DAY1)) == {"name": "007"}


def test_a_column_that_is_null_in_every_row_gives_no_quad(ws, sql):
    sql("CREATE TABLE t (id INTEGER, name TEXT, size INTEGER); INSERT INTO t VALUES (1, 'Acme', NULL)")
    ws.mapping(extract=WHOLE, predicate_mapping={"name": "schema:name", "size": "schema:size"})
    result = ws.project.refresh()
    assert (ws.values(), ws.values("size"), result.sources["crm"].rejected) == (["Acme"], [], 0)


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_booleans_and_timestamps_are_written_as_xsd_spells_them(ws, kind):
    columns = {"open": {"predicate_uri": "schema:open"}, "at": {"predicate_uri": "schema:at"}}
    path = ws.write(f"data/crm.{kind}", table("1,True,2024-03-05 09:30:00", header="id,open,at"))
    if kind == "parquet":
        rows = pyarrow.table({"id": [1], "open": [True], "at": [datetime(2024, 3, 5, 9, 30)]})
        pyarrow.parquet.write_table(rows, path)
    else:
        columns["open"]["obj_datatype"], columns["at"]["obj_datatype"] = "boolean", "datetime"
    ws.mapping(extract={"path": f"data/crm.{kind}"}, predicate_mapping=columns)
    ws.project.refresh()
    ws.project.export(ws.root / "out.nq")
    written = {quad.object for quad in pyoxigraph.parse(path=ws.root / "out.nq")}
    assert {typed("true", "boolean"), typed("2024-03-05T09:30:00Z", "dateTime")} <= written


def test_keys_are_made_iri_safe_by_the_r2rml_rule(ws):
    ws.mapping()
    content = table("Café Zürich/2,Acme")
    _, [quad] = quadified(ws, content)
    assert quad.subject.value == f"{BASE}record/crm/Café%20Zürich%2F2"
    ws.snapshot(DAY1, content)
    assert quad in ws.quads()
    assert ws.snapshot(DAY2, content).added == 0


def test_the_parts_of_a_composite_key_cannot_run_together(ws):
    ws.mapping(primary_key=["a", "b"])
    _, quads = quadified(ws, table("x/y,z,Left", "x,y/z,Right", header="a,b,name"))
    assert {quad.subject.value.removeprefix(f"{BASE}record/crm/") for quad in quads} == {"x%2Fy/z", "x/y%2Fz"}


def test_a_value_that_is_no_iri_is_encoded_or_refused_and_counted(ws):
    ws.mapping(predicate_mapping={"name": {"predicate_uri": "schema:url", "obj_datatype": "uri"}})
    values = ["http://example.org/x\\y", "http://example.org/a b", "http://example.org/<a>", "http://[x", "x"]
    values += ["http://example.org/100%", "http://example.org/a#b#c", "http://example.org:port/"]
    content = table(*(f"{number},{value}" for number, value in enumerate(values)))
    _, quads = quadified(ws, content)
    result = ws.snapshot(DAY1, content)
    assert len(ws.values("url")) + result.sources["crm"].rejected == len(values)
    assert len(ws.project.reviews()) == result.sources["crm"].rejected
    assert set(quads) <= ws.quads()


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_line_breaks_quotes_and_backslashes_come_back_as_they_went_in(ws, line_break):
    ws.mapping()
    text = f'say "hi"{line_break}D:\\files\\new\tend'
    content = table('1,"{}"'.format(text.replace('"', '""')))
    lines, [quad] = quadified(ws, content)
    assert (len(lines), quad.object.value) == (1, text)
    ws.snapshot(DAY1, content)
    assert ws.values() == [text]
    ws.snapshot(DAY2, table("1,plain"))
    assert ws.values() == ["plain"]


def test_a_byte_order_mark_before_the_key_changes_nothing(ws):
    ws.mapping()
    other = sibling(ws, "other")
    ws.snapshot(DAY1, "\ufeff" + table("1,Acme"))
    other.snapshot(DAY1, table("1,Acme"))
    assert ws.values() == ["Acme"]
    assert ws.quads() == other.quads()


def test_a_column_with_no_name_does_not_hide_the_named_ones(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,,x", header="id,,name"))
    assert ws.values() == ["x"]


def test_values_that_the_store_respells_cause_no_drift_and_can_be_deleted(ws):
    columns = {
        "size": {"predicate_uri": "schema:size", "obj_datatype": "xsd:int"},
        "price": {"predicate_uri": "schema:price", "obj_datatype": "xsd:decimal"},
    }
    ws.mapping(predicate_mapping=columns)
    header = "id,size,price"
    ws.snapshot(DAY1, table("1,+5,1.50", "2,,", header=header))
    query = "SELECT ?size ?price { ?s <https://schema.org/size> ?size ; <https://schema.org/price> ?price }"
    assert [tuple(row) for row in ws.project.query(query).rows] == [(5, Decimal("1.5"))]
    for row in ("1,+5,1.50", "1,5,1.5"):
        result = ws.snapshot(DAY2, table(row, "2,,", header=header))
        assert (result.added, result.removed) == (0, 0)
    ws.snapshot(DAY3, table("2,,", header=header))
    assert ws.values("size") == ws.values("price") == []


def test_a_second_row_with_the_stamp_of_the_watermark_arrives_once(ws, polled):
    polled(1, "A", f"{DAY1} 10:00:00")
    polled(2, "B", f"{DAY1} 10:00:00")
    last = ws.project.refresh()
    assert ws.values() == ws.values(graph=dated(DAY1)) == ["A", "B"]
    assert (last.added, last.removed, last.sources["crm"].changed) == (0, 0, 0)


def test_a_row_committed_late_arrives_through_the_lookback(ws, polled):
    polled(2, "B", f"{DAY1} 10:01:00")
    polled(1, "A", f"{DAY1} 10:00:00")
    assert ws.values() == ["A", "B"]


def test_a_row_with_no_stamp_is_reported_once_and_loads_when_it_gets_one(ws, sql, polled):
    polled(1, "A", f"{DAY1} 10:00:00")
    assert polled(2, "B", None).sources["crm"].rejected == 1
    ws.project.refresh()
    [review] = ws.project.reviews()
    assert (review.kind, review.key, ws.values()) == ("row", "2", ["A"])
    sql(f"UPDATE t SET at = '{DAY2} 10:00:00' WHERE id = 2")
    ws.project.refresh()
    assert (ws.project.reviews(), ws.values()) == ([], ["A", "B"])


def test_polling_does_not_take_a_deleted_row_out_of_the_graph(ws, sql, polled):
    polled(1, "A", f"{DAY1} 10:00:00")
    polled(2, "B", f"{DAY1} 10:00:00")
    sql("DELETE FROM t WHERE id = 2")
    ws.project.refresh()
    assert ws.values() == ["A", "B"]
    assert "withdrawn" not in about(ws, 2, META)


def test_starting_one_source_twice_at_once_records_one_change(ws):
    watermarked(ws)
    poll(ws, f"1,Old,{DAY1}T10:00:00Z")
    ws.write("data/crm.csv", table(f"1,New,{DAY2}T10:00:00Z", header="id,name,at"))
    outputs = side_by_side(ws, ["refresh", "--json"], ["refresh", "--json"])
    assert sorted(json.loads(output)["sources"]["crm"]["changed"] for output in outputs) == [0, 1]
    assert ws.values() == ws.values(graph=dated(DAY2)) == ["New"]
    assert days(ws) == [DAY1, DAY2]


def test_a_new_unmapped_column_is_reported_and_changes_nothing(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,Acme"))
    ws.write(f"data/crm/{DAY2}.csv", table("1,Acme,Oslo", header="id,name,city"))
    done = ws.cli("refresh", "--date", DAY2, "--json")
    assert done.returncode == 0
    assert "city" in done.stderr
    result = json.loads(done.stdout)
    assert (result["added"], result["removed"], result["sources"]["crm"]["changed"]) == (0, 0, 0)


def test_a_mapped_column_that_goes_missing_stops_the_run_and_is_named(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,Acme"))
    before = ws.quads()
    with pytest.raises(SourceError, match='"name"'):
        ws.snapshot(DAY2, table("1,Acme", header="id,title"))
    assert ws.quads() == before


def test_a_manual_run_of_an_earlier_day_loses_and_replaces_nothing(ws, sql, polled):
    polled(1, "First", f"{DAY1} 10:00:00")
    polled(1, "Third", f"{DAY3} 10:00:00")
    sql(f"INSERT INTO t VALUES (1, 'Second', '{DAY2} 10:00:00'), (2, 'Missed', '{DAY2} 11:00:00')")
    window = Window(datetime(2024, 3, 2, tzinfo=UTC), datetime(2024, 3, 3, tzinfo=UTC))
    ws.project.quadify("crm", ws.project.extract("crm", window=window))
    without_date = ws.project.refresh()
    assert without_date.sources["crm"].read == 1
    assert ws.values() == ["Missed", "Third"]
    assert ws.values(graph=dated(DAY2)) == ["Missed", "Second"]
