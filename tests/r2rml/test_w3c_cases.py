"""The W3C's R2RML test cases, as their manifest lists them, on real Postgres."""

from pathlib import Path

import pyoxigraph as ox
import pytest

import freshgraph
from freshgraph.errors import SourceError, UsageError

CASES = Path(__file__).resolve().parents[3] / "shared/data/r2rml-tests"
LISTED = """
    PREFIX t: <http://purl.org/NET/rdb2rdf-test#>
    SELECT ?id ?script ?mapping ?output {
        ?case <http://purl.org/dc/terms/identifier> ?id; t:database/t:sqlScriptFile ?script; t:mappingDocument ?mapping
        OPTIONAL { ?case t:hasExpectedOutput true; t:output ?output }
    } ORDER BY ?id
"""
# So that a case is not passed by failing for some other reason.
REFUSALS = {
    "0002c": "no column",
    "0002e": "does not exist",
    "0002f": "no column Name",
    "0002g": "syntax error",
    "0002h": "does not exist|two columns",
    "0004b": "term type Literal",
    "0007h": "term type Literal",
    "0012c": "0 subject maps",
    "0012d": "2 subject maps",
    "0015b": "not a language tag",
    "0019b": "'Juan Daniel'.* does not give a valid IRI",
    "0020b": "'Emily Smith'.* does not give a valid IRI",
}


def listed():
    if not CASES.is_dir():
        return [("absent", "", "", "")]
    store = ox.Store()
    store.load(path=CASES / "manifest.ttl")
    return [tuple(term and term.value for term in row) for row in store.query(LISTED)]


def canonical(file):
    quads = ox.Dataset(ox.parse(path=file, format=ox.RdfFormat.N_QUADS))
    quads.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return sorted(map(str, quads))


def test_all_are_listed(shared_data):
    assert (len(listed()), sum(not output for *_, output in listed())) == (62, len(REFUSALS))


@pytest.mark.parametrize(("case", "script", "mapping", "output"), listed(), ids=[each[0] for each in listed()])
def test_case(shared_data, database, tmp_path, case, script, mapping, output):
    for_postgres = CASES / "databases" / script.replace(".sql", "-postgresql.sql")
    database((for_postgres if for_postgres.exists() else CASES / "databases" / script).read_text())
    out = tmp_path / "out.nq"

    def run():
        freshgraph.quadify_r2rml(CASES / case / mapping, "db", out, base="http://example.com/base/")

    if output:
        run()
        assert canonical(out) == canonical(CASES / case / output)
    else:
        with pytest.raises((UsageError, SourceError), match=REFUSALS[case.removeprefix("R2RMLTC")]):
            run()
        assert not out.exists()
