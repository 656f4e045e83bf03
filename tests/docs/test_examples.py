"""The manual's examples, run as they are written."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import psycopg
import pyoxigraph as ox
import pytest

import freshgraph
from tests.docs.manual import block, blocks
from tests.support.postgres import postgres  # noqa: F401
from tests.support.workspace import Workspace

BASE = "https://kg.example.com/"


def shell(script, folder):
    env = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readmes_first_project(tmp_path):
    """`tests/install` does the install."""
    (checkout := tmp_path / "checkout").mkdir()
    output = shell(block("README.md", "sh", "pip install").replace("pip install .", ""), checkout)
    assert "Example Holdings" in output
    assert output.splitlines()[-1].split() == ["companies", *"00000"]


def test_the_readmes_mapping_gives_its_quads(ws):
    mapping = ws.write("companies.yaml", block("README.md", "yaml"))
    rows = ws.write("rows.csv", "id,name,parent_id\n2,Example Labs,1\n")
    freshgraph.quadify_file(mapping, rows, out := io.BytesIO(), date="2026-03-01")
    shown = ox.parse(
        "PREFIX schema: <https://schema.org/>" + block("README.md", "trig"), ox.RdfFormat.TRIG, base_iri=BASE
    )
    assert set(ox.parse(out.getvalue(), ox.RdfFormat.N_QUADS)) == set(shown)


def test_the_python_session(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks("docs/commands.md", "python")), {})
    assert "Example Labs" in capsys.readouterr().out


def test_shaping_rows(ws):
    ws.write("mappings/orders.yaml", block("docs/shaping.md", "yaml"))
    order = {"id": 1, "status": "done", "price": "2.50", "quantity": 3, "items": [{"sku": "a"}, {"sku": "b"}]}
    order["shipping"] = {"address": {"city": "Oslo"}}
    ws.write("data/orders/2026-03-01.jsonl", "\n".join(map(json.dumps, [order, order | {"id": 2, "status": "test"}])))
    ws.project.refresh("orders", date="2026-03-01")
    assert [ws.values(each) for each in ("totalPrice", "name", "sku")] == [["7.5"], ["Oslo"], ["a", "b"]]
    assert ws.values("orderStatus") == ["https://schema.org/OrderDelivered"]


def test_spellings_and_the_shape(ws):
    staff = "  staff: {predicate_uri: schema:numberOfEmployees, obj_datatype: integer}\n"
    start = "source_name: crm\nprimary_key: id\ntype: schema:Organization\nextract: {path: crm.csv}\n"
    ws.write("mappings/crm.yaml", start + block("docs/config.md", "yaml", "decimal_mark") + staff)
    ws.write("shapes/company.ttl", block("docs/shapes.md", "turtle"))
    ws.write("crm.csv", "id;price;founded;staff\n1;1.234,50 €;25/04/2026;3\n2;15%;45356;-1\n")
    ws.project.refresh()
    assert (ws.values("price"), ws.values("foundingDate")) == (["1234.5", "15"], ["2024-03-05", "2026-04-25"])
    assert ws.values("numberOfEmployees") == ["3"]


@pytest.fixture(scope="module")
def staff(tmp_path_factory):
    """The story of docs/time.md."""
    ws = Workspace(tmp_path_factory.mktemp("staff"))
    ws.settings(base=BASE)
    ws.mapping(predicate_mapping={"name": ["schema:name", "schema:legalName"]})
    ws.write("mappings/staff.yaml", block("docs/time.md", "yaml") + "extract: {path: 'data/staff/{ds}.csv'}")
    ws.snapshot("2020-01-01", "id,name\n42,Acme\n")
    job = "42,01/02/2020,,clerk,40"
    header = "id,name,since,until,employer_id,hired_on,left_on,role,hours\n"
    ws.snapshot("2024-03-01", f"{header}1,Ann,01/01/2020,,{job}\n", "staff")
    ws.snapshot("2024-03-02", f"{header}1,Anna,01/01/2023,,{job}\n", "staff")
    return ws


def test_the_two_clocks(staff):
    def name(**when):
        return staff.project.query("SELECT ?n { ?who schema:name ?n; schema:worksFor [] }", **when).texts[0][0]

    assert [name(as_of="2022-06-01"), name(as_of="2023-06-01"), name(as_of="2023-06-01", known_at=2)] == [
        "Ann",
        "Anna",
        "Ann",
    ]
    assert "staff/1  modified  schema:name  Ann -> Anna" in staff.cli("diff", "2021-06-01", "2023-06-01").stdout
    staff.project.events(log := io.BytesIO(), since=2)
    (event,) = (each for each in map(json.loads, log.getvalue().splitlines()) if each["type"] == "attribute_modified")
    varying = dict.fromkeys(["id", "generation", "known_at", "entity"])
    assert event | varying == json.loads(block("docs/time.md", "json")) | varying


def test_sparql(staff):
    assert "clerk" in staff.project.query(block("docs/time.md", "sparql")).texts[0]
    assert list(staff.project.query(block("docs/graph.md", "sparql")).texts[0]) == [f"{BASE}record/crm/42", "Acme"]


def test_sql(staff, postgres, monkeypatch):  # noqa: F811
    monkeypatch.setenv("AIRFLOW_CONN_APP_DB", postgres.uri)
    staff.write("freshgraph.yaml", f"base: {BASE}\n" + block("docs/postgres.md", "yaml"))
    staff.project.load("app")
    acme = staff.project.show("crm", "42").entity
    with psycopg.connect(postgres.uri, cursor_factory=psycopg.RawCursor) as database:
        queries = block("docs/postgres.md", "sql").split(";\n\n")
        facts, named, worked, leads = (database.execute(each, [acme] * ("$1" in each)).fetchall() for each in queries)
    assert ("https://schema.org/name", "Acme") in facts
    assert named == leads == [(acme,)]
    assert [row[1] for row in worked] == ["clerk"]
