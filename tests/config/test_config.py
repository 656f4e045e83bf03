import json

import pytest

from freshgraph.config.project import load_project
from freshgraph.errors import ConfigError, UsageError

GOOD = "source_name: crm\nprimary_key: id\nextract: {path: crm.csv}\npredicate_mapping:\n  name: schema:name\n"


def problems(ws, text, name="crm.yaml"):
    ws.write(f"mappings/{name}", text)
    return load_project(ws.root).problems


def test_every_problem_is_reported_at_once_with_line_and_remedy(ws):
    found = problems(
        ws,
        """\
source_name: crm
primary_key: id
shedule: "@daily"
timezone: Berlin
extract:
  mode: watermark
  table: companies
  lookback: 3 minutes
predicate_mapping:
  name: shema:name
  staff: {predicate_uri: schema:numberOfEmployees, obj_datatype: int}
  Name: schema:legalName
guards: {max_rejected: 5}
""",
    )
    expected = [
        (3, 'unknown key "shedule"', 'Did you mean "schedule"?'),
        (4, "unknown time zone", "Europe/Berlin"),
        (6, "needs a column to follow", "modified_at"),
        (7, "needs a connection", "conn_id"),
        (8, "not a length of time", "10m"),
        (10, 'unknown prefix "shema:"', 'Did you mean "schema"?'),
        (11, 'unknown datatype "int"', 'Did you mean "integer"?'),
        (12, "mapped twice", "list of predicates"),
        (13, "max_rejected cannot be '5'", "less than or equal to 1"),
    ]
    assert [problem.line for problem in found] == [line for line, _, _ in expected]
    for problem, (line, cause, remedy) in zip(found, expected, strict=True):
        assert str(problem).startswith(f"{ws.root}/mappings/crm.yaml:{line}: ")
        assert cause in problem.cause
        assert remedy in problem.remedy


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "is missing"),
        ("- a\n", 1, "keys and values"),
        (GOOD + "schedule: @daily\n", 6, "not valid YAML"),
        (GOOD + "schedule: 0 0 31 2 *\n", 6, "not a schedule"),
        (GOOD + "  name: schema:legalName\n", 6, "given twice"),
        (GOOD + "---\n" + GOOD, 7, "second document"),
        (GOOD + "  url: https://example.org/a b\n", 6, "not a valid IRI"),
        (GOOD + "  at: {predicate_uri: schema:x, obj_datatype: date, format: DD/MM/YYYY}\n", 6, "not a date format"),
        (GOOD.replace("extract: {path: crm.csv}\n", ""), 1, "does not say what to read"),
        (GOOD.replace("name: crm", "name: ../crm"), 1, "cannot be a name"),
        ("a: " + "[" * 50 + "]" * 50, 1, "nested over"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)), 17, "alias"),
        (GOOD.encode() + b"description: caf\xe9\n", 6, "not UTF-8"),
        (GOOD.replace("\n", "\r") + "description: é\x1b\r", 6, "control character"),
        (GOOD.replace("  name", "\tname"), 5, "with a tab"),
        (GOOD.replace("name: crm", "name:\xa0crm"), 1, "no-break space"),
        (GOOD.replace("key: id", "key:\xa0id"), 2, "no-break space"),
        (f"```yaml\n{GOOD}```\n", 1, "code fence"),
    ],
    ids=range(18),
)
def test_a_bad_file_is_refused_with_its_cause(ws, text, line, cause):
    first = problems(ws, text)[0]
    assert (first.line, cause in first.cause) == (line, True), first


def test_json_and_yaml_say_the_same_and_json_problems_have_lines(ws):
    mapping = {"source_name": "crm", "primary_key": "id", "extract": {"path": "crm.csv"}}
    ws.write("mappings/crm.yaml", GOOD.replace("  name", "  na😀"))
    from_yaml = load_project(ws.root).mapping("crm")
    (ws.root / "mappings/crm.yaml").unlink()
    ws.write("mappings/crm.json", json.dumps(mapping | {"predicate_mapping": {"na😀": "schema:name"}}, indent="\t"))
    assert load_project(ws.root).mapping("crm") == from_yaml
    [problem] = problems(ws, json.dumps(mapping | {"predicate_mapping": {"a": "b"}}, indent=1), "crm.json")
    assert problem.line == 8


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_any_form_of_unicode_is_read(ws, encoding):
    ws.write("mappings/crm.yaml", (GOOD + "description: café\n").replace("\n", "\r\n").encode(encoding))
    assert load_project(ws.root).mapping("crm").description == "café"


def test_names_that_yaml_would_retype_stay_text(ws):
    assert not problems(ws, GOOD + "  no: schema:a\n  007: schema:b\n  null: schema:c\nreconcile: off\n")
    mapping = load_project(ws.root).mapping("crm")
    assert (mapping.columns, mapping.reconcile) == (["id", "name", "no", "007", "null"], "off")


def test_a_broken_mapping_leaves_the_others_usable(ws):
    ws.mapping("erp")
    ws.write("mappings/crm.yaml", GOOD + "oops: 1\n")
    assert ws.snapshot("2024-01-01", "id,name\n1,A\n", "erp").sources["erp"].changed == 1
    with pytest.raises(ConfigError, match="oops"):
        ws.project.refresh()


def test_two_files_cannot_define_one_source(ws):
    ws.write("mappings/a.yaml", GOOD)
    assert "also defined in" in problems(ws, GOOD)[0].cause
    assert not load_project(ws.root).mappings


def test_problems_of_the_project_file_come_with_those_of_the_mappings(ws):
    ws.write("freshgraph.yaml", "base: not an iri\ntargets:\n  g: {type: oxigraf, path: x}\n")
    ws.write("mappings/crm.yaml", GOOD + "oops: 1\n")
    with pytest.raises(ConfigError) as caught:
        load_project(ws.root)
    assert [problem.line for problem in caught.value.problems] == [1, 3, 6]


def test_a_folder_that_is_no_project_says_how_to_name_one(tmp_path):
    with pytest.raises(UsageError, match="--project"):
        load_project(tmp_path)
