"""Targets side by side, and a SPARQL store's logins and limits."""

import json

import httpx
import pytest

from freshgraph.errors import ConfigError, TransientError
from freshgraph.results import SweepCounts
from freshgraph.targets.sparql import SparqlTarget
from tests.support.listener import http_listener
from tests.support.postgres import free_port

EMBEDDED = {"type": "oxigraph", "path": "state/graph"}
NAMES = "SELECT ?name { ?s schema:name ?name } ORDER BY ?name"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("freshgraph.targets.endpoint.FIRST_PAUSE", 0.001)


@pytest.fixture
def configure(ws, oxigraph_url, request):
    def write(url=oxigraph_url, **others):
        remote = {"type": "sparql", "url": f"{url}/query", "update_url": f"{url}/update"}
        ws.settings(base=f"https://kg.test/{request.node.name}/", targets={"remote": remote, **others})

    ws.mapping()
    return write


def test_a_target_that_is_down_stops_no_other_and_catches_up(ws, configure):
    configure(graph=EMBEDDED)
    ws.snapshot("2026-03-01", "id,name\n1,Ann\n")
    configure(f"http://127.0.0.1:{free_port()}", graph=EMBEDDED)
    for day, name in (("2026-03-02", "Anna"), ("2026-03-03", "Annie")):
        with pytest.raises(TransientError, match="remote cannot be reached"):
            ws.snapshot(day, f"id,name\n1,{name}\n")
    assert ws.project.query(NAMES, "graph").rows == [("Annie",)]
    assert {name: each.behind for name, each in ws.project.status().targets.items()} == {"remote": 2, "graph": 0}
    assert [each.subject for each in ws.project.check() if each.level == "failed"] == ["remote"]

    configure(graph=EMBEDDED)
    assert not ws.project.load("remote").rebuilt
    assert ws.project.query(NAMES, "remote").rows == [("Annie",)]


def test_a_load_during_the_sweep_is_no_drift_and_a_rebuild_fails_it(ws, configure, monkeypatch):
    configure()
    ws.snapshot("2026-03-01", "id,name\n1,Ann\n2,Bob\n")
    meanwhile = [lambda: ws.project.rebuild(), lambda: ws.snapshot("2026-03-02", "id,name\n1,Anna\n3,Cy\n")]
    write_subjects = SparqlTarget.write_subjects

    def interrupted(self, graph, *arguments):
        if graph.endswith("03-01"):
            meanwhile.pop()()
        write_subjects(self, graph, *arguments)

    monkeypatch.setattr(SparqlTarget, "write_subjects", interrupted)
    assert ws.project.reconcile().sources["crm"] == SweepCounts(pending=2)
    with pytest.raises(TransientError, match="rebuilt while it was being read"):
        ws.project.reconcile()


def test_a_graph_too_large_to_list_is_still_compared(ws, configure, oxigraph_url, monkeypatch):
    configure()
    ws.snapshot("2026-03-01", "id,name\n1,Ann\n2,Bob\n3,Cy\n")
    graph = f"<{ws.project.config.settings.base}graph/source/crm/2026-03-01>"
    httpx.post(f"{oxigraph_url}/update", data={"update": f'DELETE WHERE {{ GRAPH {graph} {{ ?s ?p "Bob" }} }}'})
    monkeypatch.setattr("freshgraph.targets.sparql.SCAN_RECORDS", 2)
    assert ws.project.reconcile().sources["crm"] == SweepCounts(different=1)


@pytest.mark.parametrize(("status", "said"), [(401, "Check the login"), (404, "URL's path"), (200, "not with a whole")])
def test_check_says_what_to_fix_and_never_the_password(ws, configure, monkeypatch, status, said):
    with http_listener() as server:
        server.status = status
        monkeypatch.setenv("AIRFLOW_CONN_STORE", server.url.replace("//", "//me:hunter2hunter2@"))
        ws.settings(targets={"remote": {"type": "sparql", "url": "/sparql", "conn_id": "store"}})
        failed = [each.message for each in ws.project.check() if each.subject == "remote"]
    assert any(said in message for message in failed), failed
    assert "hunter2" not in json.dumps(failed)


@pytest.mark.parametrize(
    ("target", "said"),
    [
        ({"type": "neptun"}, 'Did you mean "neptune"'),
        ({"type": "neptune", "endpoint": "host:8182"}, '"staging" is missing'),
        ({"type": "sparql", "url": "https://me:hunter2@host/sparql"}, "A login belongs in a connection"),
        ({"type": "sparql", "url": "/sparql"}, "needs a connection"),
        ({"type": "sparql", "url": "https://host/sparql", "path": "x"}, 'unknown key "path"'),
    ],
)
def test_a_bad_target_is_refused_with_its_line(ws, target, said):
    ws.settings(targets={"remote": target})
    with pytest.raises(ConfigError, match=r"freshgraph.yaml:[3-6]") as raised:
        ws.project  # noqa: B018
    assert said in str(raised.value)
    assert "hunter2" not in str(raised.value)
