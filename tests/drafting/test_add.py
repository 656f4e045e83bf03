"""`add`, and then `refresh` with no edit."""

import json
import sqlite3

import openpyxl
import pytest
import yaml

from freshgraph.errors import SourceError, UsageError
from tests.promises.helpers import table


def drafted(ws, name, content, **options):
    added = ws.project.add(ws.write(f"data/{name}", content), **options)
    return yaml.safe_load(added.mapping), added


def test_a_messy_file_is_read_and_its_doubts_are_marked(ws):
    rows = [
        f"{n};Zoë {n};0{n}100;1.234,{n};{n}/04/2026;03/04/2026;{'yes' if n % 2 else 'no'};N/A" for n in range(1, 25)
    ]
    header = "Customer ID;Full Name;Zip;Price;Since;Due;Active;a: #b"
    mapping, added = drafted(
        ws, "Customers 2026-01-05.csv", table("", header, *rows, header="A report").encode("cp1252")
    )
    assert (added.source, mapping["primary_key"], mapping["decimal_mark"]) == ("customers", "Customer ID", ",")
    assert mapping["extract"] == {"path": "data/Customers 2026-01-05.csv", "encoding": "cp1252"}
    columns = mapping["predicate_mapping"]
    assert (columns["Full Name"], columns["Zip"], columns["Due"]) == ("schema:name", "schema:postalCode", "own:due")
    assert columns["Since"] == {"predicate_uri": "own:since", "obj_datatype": "date", "format": "%d/%m/%Y"}
    assert [columns[name]["obj_datatype"] for name in ("Price", "Active")] == ["decimal", "boolean"]
    assert {"encoding", "Due"} <= {each.partition(":")[0] for each in added.unsure}
    assert added.mapping.count("# UNSURE:") == len(added.unsure)
    assert any('"1234.1"^^' in each for each in added.quads)
    counts = ws.project.refresh().sources["customers"]
    assert (counts.changed, counts.rejected, ws.values()[0]) == (24, 0, "Zoë 1")
    with pytest.raises(UsageError, match="--name"):
        drafted(ws, "customers.csv", table("1,a"))


def test_references_need_more_than_small_numbers(ws):
    drafted(ws, "teams.csv", table(*(f"{n},t{n}" for n in range(1, 6))))
    rows = ({"id": n, "team_id": n % 3 + 1, "stars": n % 5 + 1, "manager_id": 1, "tags": ["a"]} for n in range(1, 9))
    mapping, _ = drafted(ws, "people.jsonl", "\n".join(map(json.dumps, rows)))
    columns = {name: each for name, each in mapping["predicate_mapping"].items() if isinstance(each, dict)}
    assert {name: each.get("references") for name, each in columns.items()} == (
        {"id": None, "team_id": "teams", "stars": None, "manager_id": "people"}
    )
    assert mapping["type"] == "schema:Person"
    assert ws.project.refresh().sources["people"].changed == 8


@pytest.mark.parametrize(
    ("rows", "key"),
    [(["1,1,a", "1,2,a", "2,1,a"], ["order_id", "line_no"]), (["1,1,a", "1,1,b", "1,1,b", "2,2,b"], "*")],
)
def test_keys_of_several_columns(ws, rows, key):
    mapping, _ = drafted(ws, "lines.csv", table(*rows, header="order_id,line_no,note"), dry_run=True)
    assert mapping["primary_key"] == key
    assert not (ws.root / "mappings").exists()


def test_a_workbook_and_a_table(ws, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for row in ["Stock"], [], ["SKU", "Weight", "Note"], ["a", 1, "x"], ["b", 2.5, "x"]:
        (book["Items"] if "Items" in book else book.create_sheet("Items")).append(row)
    book.save(ws.root / "products.xlsx")
    assert ws.cli_json("add", ws.root / "products.xlsx")["source"] == "products"
    with sqlite3.connect(ws.root / "db") as database:
        database.executescript(
            "CREATE TABLE firms (id, name, updated_at); INSERT INTO firms VALUES (7, 'f', '2024-03-01')"
        )
    monkeypatch.setenv("AIRFLOW_CONN_DB", f"sqlite:///{ws.root}/db")
    extract = yaml.safe_load(ws.project.add(conn_id="db", table="firms").mapping)["extract"]
    assert extract == {"conn_id": "db", "table": "firms", "modified_at": "updated_at", "mode": "watermark"}
    ws.project.refresh()
    assert (ws.values("sku"), ws.values()) == (["a", "b"], ["f"])


@pytest.mark.parametrize("content", ["", "id,name\n"])
def test_a_file_with_no_rows_is_refused(ws, content):
    with pytest.raises(SourceError, match=r"empty|no row"):
        drafted(ws, "none.csv", content)


@pytest.mark.thorough
def test_real_files(ws, shared_data):
    ws.settings(targets={})
    files = ["startups/crunchbase-companies.csv", "startups/crunchbase-rounds.csv", "sp500-history/2026-08-08.csv"]
    for file in *files, "sp500-other/constituents-financials.csv":
        ws.project.add(shared_data / file)
    counts = ws.project.refresh().sources
    assert {name: each.changed for name, each in counts.items()} == {
        "constituents_financials": 503,
        "crunchbase_companies": 17_727,
        "crunchbase_rounds": 31_679 - 63,
        "sp500_history": 503,
    }
    assert sum(each.rejected for each in counts.values()) < 20
    rounds = ws.project.config.mapping("crunchbase_rounds")
    assert [(name, each.references) for name, each in rounds.properties if each.references] == [
        ("company_permalink", "crunchbase_companies")
    ]
    edges = ws.project.show("crunchbase_companies", "/company/waywire").neighbours
    assert [(each.field, each.label) for each in edges] == [("company_permalink", "#waywire")]


def test_amounts_and_other_stamps_are_not_mistaken(ws):
    drafted(ws, "teams.csv", table(*(f"{n},t{n}" for n in range(1, 6))))
    rows = (f"{n},{n % 3 + 1},{n % 3 + 1},1,+4930123456{n},2024-03-0{n},2024-04-0{n}" for n in range(1, 9))
    header = "id,team,team_size,reports_to,mobile,password_changed_at,updated_at"
    mapping, _ = drafted(ws, "people.csv", table(*rows, header=header))
    columns = mapping["predicate_mapping"]
    assert [columns[name].get("references") for name in ("team", "team_size", "reports_to")] == [
        "teams",
        None,
        "people",
    ]
    assert (columns["mobile"], mapping["extract"]["modified_at"]) == ("own:mobile", "updated_at")


def test_json_lines_under_another_name(ws):
    mapping, _ = drafted(ws, "rows.json", '{"id": 1}\n{"id": 2}\n')
    assert mapping["extract"]["format"] == "jsonl"


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("a.json", '[\n{"id": 1}]', "on each line"),
        ("a.json", '{"0": {"id": 1}, "1": {"id": 2}}', "on each line"),
        ("a.txt", '{"payload": {"op": "c", "before": null, "after": {"id": 1}}}', "format: debezium"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "Save it as CSV"),
    ],
)
def test_files_that_are_no_tables(ws, name, content, remedy):
    with pytest.raises(SourceError, match=remedy):
        drafted(ws, name, content)
