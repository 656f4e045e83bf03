"""Derived columns, filters, value maps, and several entities from one row."""

import io
import json

import pyoxigraph
import pytest
import yaml

import freshgraph
from freshgraph.errors import ConfigError, SourceError, UsageError
from tests.promises.helpers import DAY1, DAY2, about, poll, table, withdrawn
from tests.support.traces import traces_in
from tests.support.workspace import SCHEMA, dated

XSD = "http://www.w3.org/2001/XMLSchema#"


def quadify(tmp_path, content, suffix="csv", **mapping):
    """By subject and predicate, the objects' spellings. Every derived column is mapped unless the test says how."""
    mapped = {name: f"schema:{name}" for name in mapping.get("derive", {})}
    mapping = {"source_name": "s", "primary_key": "id", "predicate_mapping": mapped} | mapping
    (tmp_path / "m.yaml").write_text(yaml.safe_dump(mapping, sort_keys=False))
    (file := tmp_path / f"rows.{suffix}").write_text(content)
    result = freshgraph.quadify_file(tmp_path / "m.yaml", file, out := io.BytesIO())
    found = {}
    for quad in pyoxigraph.parse(out.getvalue(), pyoxigraph.RdfFormat.N_QUADS):
        place = (quad.subject.value.partition("record/")[2], quad.predicate.value.removeprefix(SCHEMA))
        found.setdefault(place, []).append(str(quad.object).replace(XSD, ""))
    return {place: " ".join(sorted(objects)) for place, objects in found.items()}, result.rejected


def test_sql_constants_and_templates(tmp_path, caplog):
    derive = {
        "name": "trim(name)",
        "greeting": """'$it''s ' || name || list_transform(["Unit Price"], lambda p: ' at ' || p)[1] -- note""",
        "total": '"unit price"::DECIMAL(9, 2) * n::INTEGER',
        "country": {"constant": "a '$b' {c}"},
        "page": {"template": "https://x.test/{Name}/{n}"},
        "kind": {"template": "schema:Thing"},
    }
    rows = table("1, Café/A ,1.25,2", "2,b,dear,1", "3,c,NA,NA", header="ID,Name,Unit Price,N")
    found, rejected = quadify(tmp_path, rows, derive=derive, null_values="NA")
    assert {name: value for (record, name), value in found.items() if record == "s/1"} == {
        "name": '"Café/A"',
        "greeting": '"$it\'s Café/A at 1.25"',
        "total": '"2.5"^^<decimal>',
        "country": "\"a '$b' {c}\"",
        "page": "<https://x.test/Café%2FA/2>",
        "kind": f"<{SCHEMA}Thing>",
    }
    assert sorted(name for record, name in found if record != "s/1") == ["country", "kind", "name"]
    assert rejected == 1
    assert 'row 3: "derive: total" fails on this row' in caplog.text


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("(SELECT content FROM read_text('m.yaml'))", "subquery"),
        ("name FROM read_text('m.yaml')", "not one expression"),
        ("name; DROP TABLE x", "not valid SQL|not one expression"),
        ("name) || (name", "not valid SQL"),
        ("first name", "not one expression|not valid SQL"),
        ("now()", "differs from run to run"),
        ("current_date", "differs from run to run"),
        ("age(name::TIMESTAMP)", "differs from day to day"),
        ("ago(INTERVAL 1 DAY)", "differs from run to run"),
        ("json_serialize_plan('FROM read_csv(''m.yaml'')')", "beyond the row"),
        ("#1", "Give its name"),
        ("sum(id::INT)", "derive: x"),
        ("id * 2", "Every column is text"),
        ("a.b", '"path:"'),
    ],
)
def test_an_expression_sees_one_row_and_nothing_else(tmp_path, expression, cause):
    with pytest.raises(UsageError, match=cause):
        quadify(tmp_path, table("1,a"), derive={"x": expression})


NESTED = {
    "id": 1,
    "At": {"City": "Köln", "geo": {"lat": 0.5}, "a.b": True, "n": 12345678901234567890123, "none": None},
    "items": [{"sku": "a", "n": 2}, {"sku": "b"}],
}


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_paths_into_json(tmp_path, suffix):
    exact = "0.1234567890123456789012"
    at, items = (json.dumps(NESTED[key]).replace("0.5", exact) for key in ("At", "items"))
    content = {
        "jsonl": f'{{"id": 1, "At": {at}, "items": {items}}}\n{{"id": 2}}',
        "csv": table(",".join('"' + text.replace('"', '""') + '"' for text in ("1", at, items)), header="id,at,items"),
    }[suffix]
    paths = {"city": "at.City", "lat": "at.geo.lat", "dot": 'at."a.b"', "n": "at.n", "skus": "items[*].sku"}
    derive = {name: {"path": path} for name, path in (paths | {"first": "items[0].n"}).items()}
    assert quadify(tmp_path, content, suffix, derive=derive)[0] == {
        ("s/1", "city"): '"Köln"',
        ("s/1", "lat"): f'"{exact}"^^<decimal>',
        ("s/1", "dot"): '"true"^^<boolean>',
        ("s/1", "n"): '"12345678901234567890123"^^<integer>',
        ("s/1", "skus"): '"a" "b"',
        ("s/1", "first"): '"2"^^<integer>',
    }
    with pytest.raises(SourceError, match=r"no row has a value at at\.city"):
        quadify(tmp_path, content, suffix, derive={"city": {"path": "at.city"}})
    with pytest.raises(SourceError, match='"path:" under "derive:"'):
        quadify(tmp_path, content, suffix, predicate_mapping={"at.city": "schema:city"})


@pytest.mark.parametrize(("others", "third", "rejected"), [("review", None, 1), ("keep", '"x"', 0), ("drop", None, 0)])
def test_value_maps(tmp_path, others, third, rejected):
    words = {"predicate_uri": "schema:word", "values": {"A": "it's on", "n/a": None}, "others": others}
    iris = {"predicate_uri": "schema:iri", "obj_datatype": "uri", "split": ";"}
    iris["values"] = {"m": "schema:Milli", "M": "schema:Mega"}
    rows = table("1, a ,m;M", "2,N/A,M", "3,x,", header="id,word,iri")
    expected = {
        ("s/1", "word"): '"it\'s on"',
        ("s/1", "iri"): f"<{SCHEMA}Mega> <{SCHEMA}Milli>",
        ("s/2", "iri"): f"<{SCHEMA}Mega>",
    } | ({("s/3", "word"): third} if third else {})
    assert quadify(tmp_path, rows, predicate_mapping={"word": words, "iri": iris}) == (expected, rejected)


ORDERS = {
    "predicate_mapping": {"city": {"predicate_uri": "schema:location", "references": "city"}},
    "also": [
        {"source_name": "city", "primary_key": "city", "predicate_mapping": {"city": "schema:name"}},
        {
            "source_name": "line",
            "each": "items",
            "derive": {"sku": {"path": "item.sku"}},
            "primary_key": ["id", "sku"],
            "predicate_mapping": {"sku": "schema:sku"},
        },
    ],
}
ORDER_ROWS = [
    {"id": 1, "city": "Bonn", "items": [{"sku": "a"}, {"sku": "b"}]},
    {"id": 2, "city": "Bonn", "items": []},
    {"id": 3, "items": [{"sku": "c-secret"}]},
]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_several_entities_from_one_row(tmp_path):
    found, rejected = quadify(tmp_path, lines(ORDER_ROWS), "jsonl", **ORDERS)
    records = ["city/Bonn", "line/1/a", "line/1/b", "line/3/c-secret", "s/1", "s/2"]
    assert (sorted(record for record, _ in found), rejected) == (records, 0)


def test_the_parts_are_refreshed_swept_and_erased_with_their_source(ws):
    ws.mapping(extract={"path": "data/{ds}.jsonl"}, **ORDERS)
    for day, rows in (DAY1, ORDER_ROWS), (DAY2, ORDER_ROWS[1:]):
        ws.write(f"data/{day}.jsonl", lines(rows))
        assert list(ws.project.refresh("crm", date=day).sources) == ["crm", "city", "line"]
    assert (ws.values("name"), ws.values("sku")) == (["Bonn"], ["c-secret"])
    assert all(not any(vars(each).values()) for each in ws.project.reconcile("crm").sources.values())
    ws.project.erase("crm", 3, reason="asked")
    ws.write(f"data/{DAY2}.jsonl", lines([ORDER_ROWS[1], {"id": 3, "items": [{"sku": "c-secret, and new"}]}]))
    ws.project.refresh(date=DAY2)
    assert (ws.values("name"), ws.values("sku"), traces_in(ws.root / "state", "c-secret")) == (["Bonn"], [], [])


def test_a_fault_in_a_part_is_shown_at_its_own_line(ws):
    ws.write(
        "mappings/crm.yaml",
        "source_name: crm\nprimary_key: id\nextract: {path: a.csv}\npredicate_mapping: {a: schema:a}\nalso:\n"
        "  - source_name: city\n    primary_key: city\n    predicate_mapping: {a: shema:a}\n",
    )
    with pytest.raises(ConfigError, match=r"crm\.yaml:8"):
        ws.project.refresh("crm")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [({"primary_key": "*"}, "the row's key"), ({"derive": {"status": "lower(status)"}}, "another name")],
)
def test_a_part_cannot_escape_its_row(ws, entry, cause):
    part = {"source_name": "part", "primary_key": "id", "predicate_mapping": {"status": "schema:status"}}
    ws.mapping(filter="Status <> 'TEST'", also=[part | entry])
    with pytest.raises(ConfigError, match=cause):
        ws.project.refresh("crm")


def test_a_row_that_stops_passing_the_filter_leaves_a_snapshot(ws):
    ws.mapping(filter="status <> 'test'")
    ws.snapshot(DAY1, table("1,a,on", "2,b,on", "3,hidden,test", ",no key,test", header="id,name,status"))
    result = ws.snapshot(DAY2, table("1,a,on", "2,b,test", header="id,name,status"))
    assert (ws.values(), withdrawn(ws), result.sources["crm"].rejected) == (["a"], ["2"], 0)
    assert traces_in(ws.root / "state", "hidden") == []


@pytest.mark.parametrize("extract", [{"mode": "watermark"}, {"mode": "cdc", "operation": "op"}], ids=str)
def test_and_is_a_delete_where_rows_have_versions(ws, extract):
    extract = {"path": "data/crm.csv", "modified_at": "at", **extract}
    ws.mapping(filter="status <> 'test'", derive={"at": "day || 'T09:00:00'"}, extract=extract)
    header = "id,name,status,day,op"
    poll(ws, f"1,a,on,{DAY1},I", f"2,b,on,{DAY1},I", f"3,hidden,test,{DAY1},I", ",,test,,I", header=header)
    result = poll(ws, f"1,a,on,{DAY1},I", f"2,b,test,{DAY2},U", f"3,hidden,test,{DAY1},I", header=header)
    assert (ws.values(), withdrawn(ws), result.sources["crm"].rejected) == (["a"], ["2"], 0)
    assert about(ws, "2", dated(DAY1)) == {"name": "b"}
    assert traces_in(ws.root / "state", "hidden") == []
    if extract["mode"] == "watermark":
        assert not any(vars(ws.project.reconcile().sources["crm"]).values())
        ws.mapping(filter="id <> '1'", derive={"at": "day || 'T09:00:00'"}, extract=extract)
        ws.project.refresh()
        assert ws.values() == ["b", "hidden"]


def test_a_row_is_not_withdrawn_because_its_filter_s_input_fails(ws):
    ws.mapping(derive={"n": "price::INTEGER"}, filter="n::INTEGER > 0")
    ws.snapshot(DAY1, table("1,a,1", "2,b,2", header="id,name,price"))
    counts = ws.snapshot(DAY2, table("1,a,1", "2,b,dear", header="id,name,price")).sources["crm"]
    assert (ws.values(), counts.withdrawn, counts.rejected) == (["a", "b"], 0, 1)


def test_debezium_s_deletes_need_only_their_key(ws):
    ws.mapping(
        extract={"mode": "cdc", "format": "debezium", "path": "data/events.jsonl"},
        derive={"size": "n::INTEGER"},
        filter="name <> 'hidden'",
        predicate_mapping={"name": "schema:name", "size": "schema:size"},
    )
    changes = [
        *(("c", None, {"id": n, "name": name, "n": "1"}) for n, name in enumerate(["a", "b", "c", "hidden"])),
        ("d", {"id": 0, "name": "", "n": ""}, None),
        ("u", {"id": 1, "name": "", "n": ""}, {"id": 11, "name": "moved", "n": "1"}),
        ("d", {"id": None}, None),
    ]
    events = (
        {"op": op, "before": before, "after": after, "source": {"lsn": lsn, "ts_ms": 1709280000000}}
        for lsn, (op, before, after) in enumerate(changes, 1)
    )
    ws.write("data/events.jsonl", lines(events))
    assert (ws.project.refresh().sources["crm"].rejected, ws.values()) == (1, ["c", "moved"])


def test_a_long_chain_of_derived_columns(tmp_path):
    derive = {f"n{n}": f"n{n - 1}::INTEGER + 1" for n in range(1, 46)}
    found, _ = quadify(tmp_path, table("1,0", header="id,n0"), derive=derive, predicate_mapping={"n45": "schema:n"})
    assert found == {("s/1", "n"): '"45"^^<integer>'}
