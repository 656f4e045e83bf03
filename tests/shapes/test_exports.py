"""`export` in other syntaxes, with rdflib and pyshacl as the readers."""

import pyshacl
import pytest
import rdflib

from tests.promises.helpers import DAY1, SIZED, table
from tests.support.workspace import CURRENT, SCHEMA

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")


@pytest.fixture
def loaded(ws):
    more = {
        "tags": {"predicate_uri": "schema:keywords", "split": ";", "language": "en"},
        "parent": {"predicate_uri": "schema:parentOrganization", "references": "crm"},
        "state": {"predicate_uri": "schema:status", "obj_datatype": "uri", "values": {"on": "schema:On"}},
    }
    ws.mapping(type="schema:Organization", predicate_mapping=SIZED | more)
    ws.snapshot(DAY1, table('1,"Zoë ""Z"" \\ \n",5,a;b,,on', "2,b,,,9,", header="id,name,size,tags,parent,state"))
    return ws


def read(file, syntax):
    return {(s, p, o, str(graph)) for s, p, o, graph in rdflib.Dataset().parse(file, format=syntax).quads()}


def test_each_syntax_says_the_same(loaded, tmp_path):
    for name in "all.nq", "all.trig", "all.jsonld", "all.ttl":
        loaded.project.export(tmp_path / name)
    quads = read(tmp_path / "all.nq", "nquads")
    assert quads == read(tmp_path / "all.trig", "trig") == read(tmp_path / "all.jsonld", "json-ld")
    assert (
        set(rdflib.Graph().parse(tmp_path / "all.ttl")) == {each[:3] for each in quads if each[3] == CURRENT} != set()
    )
    assert loaded.cli("export", "--format", "turtle").stdout == (tmp_path / "all.ttl").read_text()


def test_the_graph_keeps_to_the_shapes_of_its_mappings(loaded, tmp_path):
    assert loaded.cli_json("export", "--shapes", "-o", shapes := tmp_path / "shapes.ttl") == {"shapes": 1}
    loaded.project.export(tmp_path / "all.ttl")
    graph, schema = rdflib.Graph().parse(tmp_path / "all.ttl"), rdflib.Namespace(SCHEMA)
    assert pyshacl.validate(graph, shacl_graph=str(shapes), meta_shacl=True)[0]
    assert (schema.parentOrganization, schema.rangeIncludes, schema.Organization) in rdflib.Graph().parse(shapes)
    subject = graph.value(None, schema.size, rdflib.Literal(5))
    for predicate in schema.size, schema.name, schema.keywords, schema.status, schema.parentOrganization:
        graph.add(wrong := (subject, predicate, rdflib.Literal("x")))
        assert not pyshacl.validate(graph, shacl_graph=str(shapes))[0], predicate
        graph.remove(wrong)
