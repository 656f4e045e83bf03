"""What the W3C's cases leave out, and `import-r2rml`."""

import io
import sqlite3

import pyoxigraph as ox
import pytest

import freshgraph
from freshgraph.errors import SourceError, UsageError
from tests.support.workspace import BASE, CURRENT

PREFIXES = """@prefix rr: <http://www.w3.org/ns/r2rml#> . @prefix : <http://x.test/> .
    @prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> ."""
SAME_AS = ox.NamedNode("http://www.w3.org/2002/07/owl#sameAs")


def says(predicate, object_map):
    return f"; rr:predicateObjectMap [rr:predicate :{predicate}; rr:objectMap [{object_map}]]"


def triples_map(name, table, subject, *said):
    return f':{name} rr:logicalTable [{table}]; rr:subjectMap [rr:template "http://x.test/{subject}"] {"".join(said)} .'


def run(ws, *maps):
    freshgraph.quadify_r2rml(ws.write("map.ttl", PREFIXES + "\n".join(maps)), "db", out := io.BytesIO())
    return list(ox.parse(out.getvalue(), ox.RdfFormat.N_QUADS))


def test_natural_literals(ws, database):
    spellings = {
        "''": '""',
        r"E'a\"\n%'": r'"a\"\n%"',
        "10::numeric": '"10"^^decimal',
        "0::float8": '"0.0E0"^^double',
        "-0.00125::float8": '"-1.25E-3"^^double',
        "1.5e-7::float8": '"1.5E-7"^^double',
        "1200::float8": '"1.2E3"^^double',
        "1e21::float8": '"1.0E21"^^double',
        "'09:30'::time": '"09:30:00"^^time',
        "'2024-03-05 09:30+01'::timestamptz": '"2024-03-05T08:30:00Z"^^dateTime',
    }
    maps = (
        triples_map(
            f"m{n}", f"rr:sqlQuery {ox.Literal(f'SELECT {n} AS id, {value} AS v;')}", "{id}", says("v", 'rr:column "v"')
        )
        for n, value in enumerate(spellings)
    )
    found = [str(each.object).replace("<http://www.w3.org/2001/XMLSchema#", "").rstrip(">") for each in run(ws, *maps)]
    assert found == list(spellings.values())


@pytest.mark.parametrize(
    ("object_map", "error", "cause"),
    [
        ('rr:column "v"; rr:datatype xsd:integer', SourceError, "'many' in v does not give a literal"),
        ('rr:colum "v"', UsageError, 'Did you mean "column"'),
        ('rr:template "{v"', UsageError, "stray brace"),
        ("rr:parentTriplesMap :none", UsageError, "not a triples map"),
    ],
)
def test_refusals(ws, database, object_map, error, cause):
    with pytest.raises(error, match=cause):
        run(ws, triples_map("m", "rr:sqlQuery \"SELECT 1 AS id, 'many' AS v\"", "{id}", says("v", object_map)))


def test_imported_mappings_give_the_same_facts(ws, database):
    database(
        """CREATE TABLE "Dept" (no int, name text); INSERT INTO "Dept" VALUES (1, 'R&D'), (2, NULL), (NULL, 'none');
        CREATE TABLE emp (id int, "First" text, last text, dept int); INSERT INTO emp VALUES (7, 'Zoë A', 'O''Neil', 1);
        CREATE TABLE skill (emp int, what text, dept int); INSERT INTO skill VALUES (7, 'a', 1), (7, 'b', 2)"""
    )
    carried = [
        triples_map(
            "dept", 'rr:tableName "\\"Dept\\""', "dept/{no}", says("name", 'rr:column "name"; rr:language "en"')
        ),
        triples_map(
            "emp",
            'rr:tableName "emp"',
            "emp/{id}",
            says("name", 'rr:template "{\\"First\\"} \\\\{{last}\\\\}"; rr:termType rr:Literal'),
            says("page", 'rr:template "http://x.test/page/{\\"First\\"}"'),
            says("level", "rr:constant 3"),
            says("in", 'rr:parentTriplesMap :dept; rr:joinCondition [rr:child "dept"; rr:parent "no"]'),
            "; rr:predicateObjectMap [rr:predicate rdf:type; rr:object :Person]",
        ),
        triples_map(
            "skill",
            'rr:tableName "skill"',
            "emp/{emp}",
            says("knows", 'rr:column "what"'),
            says("helps", 'rr:template "http://x.test/dept/{dept}"'),
        ),
    ]
    expected = {each.triple for each in run(ws, *carried)}
    lost = ':emp rr:predicateObjectMap [rr:predicateMap [rr:template "http://x.test/{last}"]; rr:object 1] .'
    imported = ws.cli_json(
        "import-r2rml", ws.write("map.ttl", PREFIXES + "\n".join([*carried, lost])), "--conn-id", "db"
    )
    assert [each.partition(".")[0] for each in imported["not_carried_over"]] == [
        "emp: a predicate: it comes from a column, and a mapping's predicates are fixed"
    ]
    assert not any(each.rejected for each in ws.project.refresh().sources.values())
    current = [each for each in ws.quads() if each.graph_name.value == CURRENT]
    named = {each.subject: each.object for each in current if each.predicate == SAME_AS}
    facts = (ox.Triple(named[s], p, named.get(o, o)) for s, p, o, _ in current if p != SAME_AS)
    assert set(facts) == expected


@pytest.mark.thorough
def test_an_import_keeps_every_map_s_values_and_any_iri(ws, monkeypatch):
    with sqlite3.connect(ws.root / "db") as database:
        database.executescript("CREATE TABLE t (id, en, es, page); INSERT INTO t VALUES (1, 'Spain', 'España', 'es')")
    monkeypatch.setenv("AIRFLOW_CONN_DB", f"sqlite:///{ws.root}/db")
    odd = says("page", 'rr:column "page"; rr:termType rr:IRI'), says("raw", 'rr:template "data:text/plain,{en}"')
    maps = (
        triples_map("a", 'rr:tableName "t"', "{id}", says("label", 'rr:column "en"; rr:language "en"'), *odd),
        triples_map("b", 'rr:tableName "t"', "{id}", says("label", 'rr:column "es"; rr:language "es"')),
    )
    ws.project.import_r2rml(ws.write("map.ttl", PREFIXES + "\n".join(maps)), "db")
    ws.project.refresh()
    found = {each.object.value for each in ws.quads() if each.graph_name.value == CURRENT}
    assert found == {"http://x.test/1", "Spain", "España", f"{BASE}es", "data:text/plain,Spain"}
