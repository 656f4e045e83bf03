import gzip
import json
import os
import pty
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pyoxigraph as ox
import pytest

from tests.support.workspace import Workspace

NAMES = "SELECT ?name WHERE { ?company schema:name ?name } ORDER BY ?name"


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("cli") / "it's [a] $project=1")
    staff = {"predicate_uri": "schema:numberOfEmployees", "obj_datatype": "integer"}
    ws.mapping(predicate_mapping={"name": "schema:name", "staff": staff})
    ws.snapshot("2024-01-01", "id,name,staff\nCafé/1,Old,5\n2,=1+1,many\n3,Gone,1\n")
    ws.snapshot("2024-01-02", "id,name,staff\nCafé/1,New\x1b[2J,-5\n2,=1+1,many\n")
    return ws


def test_init_gives_a_project_that_checks_refreshes_and_answers(tmp_path):
    ws = Workspace(tmp_path)
    assert ws.cli("init", tmp_path).returncode == 2
    (tmp_path / "freshgraph.yaml").unlink()
    assert ws.cli("init", tmp_path).returncode == 0
    assert ws.cli("check").returncode == 0
    assert ws.cli_json("refresh", "--dry-run")["sources"]["companies"]["changed"] == 2
    assert not (tmp_path / "state").exists()
    assert ws.cli_json("refresh")["generation"] == 1
    assert (
        "Example Holdings" in ws.cli("query", "SELECT ?n { ?c schema:parentOrganization/schema:legalName ?n }").stdout
    )


def test_check_names_missing_columns_and_unknown_references(ws):
    ws.mapping(predicate_mapping={"nmae": "schema:name", "p": {"predicate_uri": "schema:p", "references": "crn"}})
    ws.write("data/crm/2024-01-01.csv", "id,name,p\n1,A,\n")
    done = ws.cli("check")
    assert done.returncode == 2
    assert 'crm.yaml:9: "p" refers to "crn"' in done.stderr
    assert "nmae" in done.stderr


def test_query_formats_keep_text_as_text(loaded):
    assert loaded.cli("query", NAMES).stdout.splitlines()[2:] == ["=1+1", "New\\x1b[2J"]
    assert loaded.cli("query", "-", "--format", "csv", input=NAMES).stdout.splitlines()[:2] == ["name", "'=1+1"]
    staff = "SELECT ?n WHERE { ?company schema:numberOfEmployees ?n }"
    assert loaded.cli("query", staff, "--format", "csv").stdout.splitlines() == ["n", "-5"]
    bindings = json.loads(loaded.cli("query", NAMES, "--format", "json").stdout)["results"]["bindings"]
    assert bindings[0] == {"name": {"type": "literal", "value": "=1+1"}}


def test_a_query_can_name_its_own_graph_but_cannot_write(loaded):
    old = NAMES.replace("WHERE", "FROM <https://kg.test/graph/source/crm/2024-01-01> WHERE")
    assert loaded.project.query(old).rows == [("=1+1",), ("Gone",), ("Old",)]
    assert loaded.project.query('ASK { ?s schema:name ?from FILTER (?from != "FROM <x>") }').rows == [(True,)]
    assert loaded.project.query(NAMES).to_pandas().shape == (2, 1)
    assert loaded.cli("query", "DROP ALL").returncode == 2


def test_export_equals_the_store(loaded):
    assert set(ox.parse(loaded.cli("export").stdout, ox.RdfFormat.N_QUADS)) == loaded.quads()
    assert loaded.cli_json("export", "-o", loaded.root / "all.nq.gz") == {"quads": len(loaded.quads())}
    assert (
        set(ox.parse(gzip.decompress((loaded.root / "all.nq.gz").read_bytes()), ox.RdfFormat.N_QUADS)) == loaded.quads()
    )


def test_show_gives_values_history_and_reviews(loaded):
    entity = loaded.cli_json("show", "crm", "Café/1")
    assert entity["records"] == ["https://kg.test/record/crm/Café%2F1"]
    assert [version["facts"]["https://schema.org/name"] for version in entity["history"]] == [
        ['"Old"'],
        ['"New\\u001B[2J"'],
    ]
    assert "2024-01-02  withdrawn" in loaded.cli("show", "crm", "3").stdout
    assert "does not fit xsd:integer" in loaded.cli("show", "crm", "2").stdout
    assert loaded.cli("show", "crm", "nobody").returncode == 2


def test_reviews_are_listed_by_row_and_column(loaded):
    [review] = loaded.cli_json("review", "list")
    assert (review["kind"], review["row"], review["column"], review["value"]) == ("cell", 3, "staff", "many")
    assert "data/crm/2024-01-01.csv" in loaded.cli("review", "show", review["id"][:8]).stdout
    assert loaded.cli("review", "approve", review["id"]).returncode == 2


def test_quadify_warns_on_stderr_and_a_failure_keeps_the_old_output(loaded):
    mapping, out = loaded.root / "mappings/crm.yaml", loaded.write("out.nq", "old")
    done = loaded.cli("quadify", mapping, loaded.root / "data/crm/2024-01-01.csv", "--date", "2024-05-06")
    assert {q.graph_name.value for q in ox.parse(done.stdout, ox.RdfFormat.N_QUADS)} == {
        "https://kg.example.com/graph/source/crm/2024-05-06"
    }
    assert "row 3, column staff ('many')" in done.stderr
    assert loaded.cli("quadify", mapping, loaded.write("bad.csv", "id,title\n1,x\n"), "-o", out).returncode == 1
    assert out.read_text() == "old"


def test_progress_shows_on_a_terminal_only(loaded):
    assert loaded.cli("rebuild", "graph").stderr == ""
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "freshgraph", "--project", loaded.root, "rebuild", "graph"]
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, check=True, env=os.environ | {"TERM": "xterm"})
    assert b"graph: loading quads" in os.read(reader, 1 << 16)


@pytest.mark.parametrize("compression", ["snappy", "zstd"])
def test_damage_inside_a_parquet_file_fails_with_the_file_s_name(ws, compression):
    mapping, file = ws.mapping(extract={"path": "crm.parquet"}), ws.root / "crm.parquet"
    table = pa.table({"id": range(5000), "name": [f"name {n}" for n in range(5000)]})
    pq.write_table(table, file, compression=compression, use_dictionary=False)
    start = pq.read_metadata(file).row_group(0).column(1).data_page_offset
    content = file.read_bytes()
    file.write_bytes(content[:start] + b"\xff" * 200 + content[start + 200 :])
    for done in (ws.cli("refresh"), ws.cli("quadify", mapping, file)):
        assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
        assert "crm.parquet" in done.stderr


def test_search_finds_a_key_that_show_takes(loaded):
    (hit,) = loaded.cli_json("search", "NEW")
    assert loaded.cli("show", hit["source"], hit["key"]).returncode == 0
    assert loaded.cli("search", "gone").stdout.splitlines()[2].split() == ["crm", "3", "Gone", "withdrawn"]
    assert 'Did you mean "crm"' in loaded.cli("search", "gone", "--source", "crn").stderr


def test_load_fills_a_new_target_without_reading_a_source(ws):
    ws.settings(targets={})
    ws.mapping()
    ws.snapshot("2024-01-01", "id,name\n1,Ada\n")
    (ws.root / "data/crm/2024-01-01.csv").unlink()
    ws.settings()
    assert ws.cli_json("load")["generation"] == 1
    assert ws.values() == ["Ada"]
    assert ws.cli_json("log")[0]["committed_at"].endswith("Z")
