"""Data that nobody wrote for these tests, with Python's csv module as the oracle.

`make test` takes the S&P history's first eight years, and `make test-all` all 150 files.
"""

import csv
import random
import re
from collections import defaultdict
from urllib.parse import unquote

import pyoxigraph
import pytest

from tests.support.needs import THOROUGH
from tests.support.postgres import postgres  # noqa: F401
from tests.support.workspace import BASE, CURRENT, META, SCHEMA, Workspace

# For each predicate, the names that its column has had.
SP500 = {
    "name": ["Security", "Name", "Company"],
    "industry": ["GICS Sector", "Sector"],
    "category": ["GICS Sub-Industry"],
    "location": ["Headquarters Location"],
    "identifier": ["CIK"],
    "foundingDate": ["Founded"],
}
STATE_ON_A_DATE = f"""
PREFIX fg: <urn:freshgraph:>
PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>
SELECT ?record ?p ?o WHERE {{
  {{ SELECT ?record (IRI(MAX(STR(?g))) AS ?graph) WHERE {{
      GRAPH <{META}> {{ ?g fg:source "sp500" ; fg:day ?day }}
      FILTER (?day <= "DAY"^^xsd:date)
      GRAPH ?g {{ ?record ?p ?o }}
    }} GROUP BY ?record }}
  GRAPH ?graph {{ ?record ?p ?o }}
  FILTER (?p != fg:withdrawn)
}}"""


def read_csv(path, encoding="utf-8"):
    with path.open(encoding=encoding, newline="") as file:
        return list(csv.reader(file))


def store_of(ws):
    return pyoxigraph.Store.read_only(str(ws.root / "state/graph"))


@pytest.fixture(scope="module")
def versions(shared_data):
    found = sorted((shared_data / "sp500-history").glob("*.csv"))
    assert len(found) == 150
    return found if THOROUGH else found[:32]


def sp500_project(root, versions, **settings):
    ws = Workspace(root)
    columns = {
        names[0]: {"predicate_uri": SCHEMA + predicate, "aliases": names[1:], "optional": len(names) == 1}
        for predicate, names in SP500.items()
    }
    extract = {"path": str(versions[0].parent / "{ds}.csv")}
    ws.mapping("sp500", primary_key="Symbol", extract=extract, predicate_mapping=columns, **settings)
    return ws


@pytest.fixture(scope="module")
def sp500(tmp_path_factory, versions):
    ws = sp500_project(tmp_path_factory.mktemp("sp500"), versions)
    return ws, ws.project.backfill("sp500", versions[0].stem, versions[-1].stem)


def good_rows(versions):
    """Each date's facts by symbol. A row of the wrong width leaves its symbol as it was."""
    before = {}
    for path in versions:
        header, *rows = read_csv(path)
        state = {row[0]: before[row[0]] for row in rows if len(row) != len(header) and row[0] in before}
        for row in rows:
            if len(row) == len(header):
                cells = dict(zip(header, row, strict=True))
                state[row[0]] = {
                    (SCHEMA + predicate, cells[name])
                    for predicate, names in SP500.items()
                    for name in names
                    if cells.get(name)
                }
        yield path.stem, state
        before = state


def test_every_sp500_version_loads_under_the_default_guards(sp500, versions):
    ws, result = sp500
    assert (result.held, result.failed) == ([], [])
    assert result.sources["sp500"].read == sum(len(read_csv(path)) - 1 for path in versions)
    reviews = ws.project.reviews(include_closed=True)
    assert {(review.kind, review.key) for review in reviews} == {
        ("row", symbol) for symbol in ("DHR", "POM", "WPO", "LYB")
    }


def test_for_every_date_the_dated_graphs_give_that_files_good_rows(sp500, versions):
    store = store_of(sp500[0])
    for day, expected in good_rows(versions):
        found = defaultdict(set)
        for record, predicate, value in store.query(STATE_ON_A_DATE.replace("DAY", day)):
            found[unquote(record.value.removeprefix(f"{BASE}record/sp500/"))].add((predicate.value, value.value))
        assert found == expected, day


def by_entity(rows):
    found = defaultdict(set)
    for entity, *fact in rows:
        found[entity].add(tuple(fact))
    return sorted(map(sorted, found.values()))


def test_as_of_and_postgres_give_each_files_good_rows(sp500, versions, postgres, monkeypatch):  # noqa: F811
    import psycopg

    ws = sp500[0]
    monkeypatch.setenv("AIRFLOW_CONN_APP", postgres.uri)
    ws.settings(targets={"sql": {"type": "postgres", "conn_id": "app", "schema": "sp500"}})
    ws.project.load("sql")
    ws.settings()
    # CRM is missing on just one of these.
    sample = {versions[0].stem, "2015-10-06", versions[-1].stem}
    with psycopg.connect(postgres.uri) as connection:
        for day, expected in good_rows(versions):
            rows = connection.execute(
                "SELECT key, predicate, value FROM sp500.facts_at(%(at)s) JOIN sp500.aliases_at(%(at)s) USING (entity)",
                {"at": f"{day}T23:59:59Z"},
            )
            assert set(rows) == {(key, *fact) for key, facts in expected.items() for fact in facts}, day
            if THOROUGH or day in sample:
                answer = ws.project.query("SELECT ?s ?p ?o { ?s ?p ?o }", as_of=day)
                assert by_entity(answer.rows) == sorted(map(sorted, expected.values())), day


def test_current_holds_the_last_sp500_version(sp500, versions):
    *_, (_, expected) = good_rows(versions)
    found = defaultdict(set)
    for quad in sp500[0].quads():
        if quad.graph_name.value == CURRENT:
            found[quad.subject].add((quad.predicate.value, quad.object.value))
    assert sorted(map(sorted, found.values())) == sorted(map(sorted, expected.values()))


@pytest.mark.thorough
def test_the_sp500_versions_in_shuffled_order_give_the_same_quads(sp500, versions, tmp_path):
    ws = sp500_project(tmp_path, versions, guards={"max_withdrawn": 1})
    project, some = ws.project, versions if THOROUGH else versions[:14]
    for path in random.Random(500).sample(some, len(some)):
        project.refresh(date=path.stem)
    assert ws.quads() == (sp500[0].quads() if THOROUGH else known_after(sp500[0], len(some)))


def known_after(ws, generation):
    ws.project.export(ws.root / "then.nq", known_at=generation)
    return set(pyoxigraph.parse(path=ws.root / "then.nq"))


def typed(predicate, datatype):
    return {"predicate_uri": f"schema:{predicate}", "obj_datatype": datatype}


def company(predicate):
    return {"predicate_uri": f"schema:{predicate}", "references": "companies"}


CRUNCHBASE = {
    "companies": {
        "name": "schema:name",
        "funding_total_usd": typed("funding", "integer"),
        "founded_at": typed("foundingDate", "date"),
    },
    "rounds": {
        "company_permalink": company("recipient"),
        "funded_at": typed("startDate", "date"),
        "raised_amount_usd": typed("amount", "integer"),
    },
    "acquisitions": {
        "company_permalink": company("object"),
        "acquirer_permalink": company("agent"),
        "price_amount": typed("price", "integer"),
    },
}


@pytest.fixture(scope="module")
def crunchbase(tmp_path_factory, shared_data):
    """The project, the result of its first run, and each file's rows by their number in the file."""
    ws, rows = Workspace(tmp_path_factory.mktemp("crunchbase")), {}
    for name, columns in CRUNCHBASE.items():
        path = shared_data / f"startups/crunchbase-{name}.csv"
        ws.mapping(
            name,
            primary_key="permalink" if name == "companies" else "*",
            type=f"schema:{name}",
            extract={"path": str(path), "encoding": "latin-1"},
            predicate_mapping=columns,
        )
        header, *lines = read_csv(path, "latin-1")
        rows[name] = {n: dict(zip(header, line, strict=True)) for n, line in enumerate(lines, 2) if any(line)}
    return ws, ws.project.refresh(), rows


def distinct(rows):
    return list({tuple(row.values()): row for row in rows.values()}.values())


def answers(ws, query):
    store, graph = store_of(ws), pyoxigraph.NamedNode(CURRENT)
    found = store.query(query, default_graph=graph, prefixes={"": SCHEMA})
    return sorted(tuple(term.value if term else "" for term in row) for row in found)


def test_crunchbase_has_one_entity_for_each_distinct_filled_row(crunchbase):
    ws, result, _ = crunchbase
    read = {name: counts.read for name, counts in result.sources.items()}
    assert read == {"companies": 17_727, "rounds": 31_679, "acquisitions": 4_651}
    assert answers(ws, "SELECT ?type (COUNT(*) AS ?n) { ?s a ?type } GROUP BY ?type") == [
        (SCHEMA + "acquisitions", str(4_651 - 3)),
        (SCHEMA + "companies", "17727"),
        (SCHEMA + "rounds", str(31_679 - 63)),
    ]


def test_every_crunchbase_round_is_linked_to_its_company(crunchbase):
    ws, _, rows = crunchbase
    names = {row["permalink"]: row["name"] for row in rows["companies"].values()}
    query = "SELECT ?x ?day ?n { ?r :recipient/:name ?x ; :startDate ?day OPTIONAL { ?r :amount ?n } }"
    assert answers(ws, query) == sorted(
        (names[row["company_permalink"]], row["funded_at"], row["raised_amount_usd"])
        for row in distinct(rows["rounds"])
    )


def test_crunchbase_acquisitions_link_known_companies_and_keep_edges_to_the_others(crunchbase):
    ws, _, rows = crunchbase
    names = {row["permalink"]: row["name"] for row in rows["companies"].values()}
    query = "SELECT ?x ?y { ?s :agent ?a ; :object ?b OPTIONAL { ?a :name ?x } OPTIONAL { ?b :name ?y } }"
    assert answers(ws, query) == sorted(
        (names.get(row["acquirer_permalink"], ""), names.get(row["company_permalink"], ""))
        for row in distinct(rows["acquisitions"])
    )


def test_the_damaged_crunchbase_cells_are_listed_by_row_and_column(crunchbase):
    ws, _, rows = crunchbase
    damaged = [
        (source, number, column, row[column])
        for source, column in (("companies", "funding_total_usd"), ("acquisitions", "price_amount"))
        for number, row in rows[source].items()
        if not re.fullmatch(r"\d*", row[column])
    ]
    assert len(damaged) == 14
    listed = [(review.source, review.row, review.column, review.value) for review in ws.project.reviews()]
    assert sorted(listed) == sorted(damaged)


def test_reading_crunchbase_again_changes_nothing(crunchbase):
    ws, _, _ = crunchbase
    reviews = ws.project.reviews()
    result = ws.project.refresh()
    assert (result.added, result.removed) == (0, 0)
    assert [review.id for review in ws.project.reviews()] == [review.id for review in reviews]
