"""`store` is each kind of target in turn, with a way to read and change it behind freshgraph's back."""

import json
import os
import uuid
from dataclasses import dataclass

import httpx
import pyoxigraph as ox
import pytest

from tests.support.stores import VIRTUOSO_PASSWORD, oxigraph_server, virtuoso_server

# A real cluster's target settings, as JSON. Each test keeps to graphs under a base of its own, and removes them.
REAL_NEPTUNE = os.environ.get("FRESHGRAPH_TEST_NEPTUNE")
_SERVED = pytest.param("oxigraph_serve", marks=pytest.mark.thorough)
KINDS = ["embedded", _SERVED, "virtuoso", "neptune_stand_in", *(["neptune"] if REAL_NEPTUNE else [])]


@dataclass
class Store:
    kind: str
    settings: dict
    base: str
    select: object
    update: object

    def texts(self, graph, predicate):
        query = f"SELECT (STR(?o) AS ?text) {{ GRAPH <{self.base}graph/{graph}> {{ ?s <{predicate}> ?o }} }}"
        return sorted(row["text"]["value"] for row in self.select(query))

    def sizes(self):
        """Quads by graph, without the marker."""
        rows = self.select(
            "SELECT ?g (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o }"
            f' FILTER (STRSTARTS(STR(?g), "{self.base}") && ?s != <{self.base}graph/meta>) }} GROUP BY ?g'
        )
        return {row["g"]["value"]: int(row["n"]["value"]) for row in rows}

    def wipe(self):
        for graph in {*self.sizes(), f"{self.base}graph/meta"}:
            self.update(f"DROP SILENT GRAPH <{graph}>")


def _over_http(url, update_url, auth=None):
    def post(to, **fields):
        accept = {"Accept": "application/sparql-results+json"}
        response = httpx.post(to, data=fields, headers=accept, auth=auth, trust_env=False, timeout=60)
        assert response.is_success, response.text
        return response

    return lambda query: post(url, query=query).json()["results"]["bindings"], lambda text: post(
        update_url, update=text
    )


def _embedded(path):
    def select(query):
        answer = ox.Store(path).query(query).serialize(format=ox.QueryResultsFormat.JSON)
        return json.loads(answer)["results"]["bindings"]

    return select, lambda text: ox.Store(path).update(text)


def _signed(settings):
    from freshgraph.targets.bulk_loader import BulkLoader
    from freshgraph.targets.neptune import Signed

    loader = BulkLoader("test", settings["endpoint"], settings.get("conn_id"), settings.get("region"))
    return _over_http(*[f"{settings['endpoint']}/sparql"] * 2, Signed(loader))


@pytest.fixture(scope="session")
def oxigraph_url(tmp_path_factory):
    with oxigraph_server(tmp_path_factory.mktemp("oxigraph")) as url:
        yield url


@pytest.fixture(scope="session")
def virtuoso_url(tmp_path_factory):
    with virtuoso_server(tmp_path_factory.mktemp("virtuoso")) as url:
        yield url


@pytest.fixture(params=KINDS)
def store(request, ws, monkeypatch):
    kind, base = request.param, f"https://kg.test/{uuid.uuid4().hex}/"
    monkeypatch.setattr("freshgraph.targets.neptune.BULK_QUADS", 100)
    if kind == "embedded":
        settings, access = {"type": "oxigraph", "path": "state/graph"}, _embedded(ws.root / "state/graph")
        (ws.root / "state").mkdir()
    elif kind == "oxigraph_serve":
        url = request.getfixturevalue("oxigraph_url")
        settings = {"type": "sparql", "url": f"{url}/query", "update_url": f"{url}/update"}
        access = _over_http(f"{url}/query", f"{url}/update")
    elif kind == "virtuoso":
        url = request.getfixturevalue("virtuoso_url")
        monkeypatch.setenv("AIRFLOW_CONN_STORE", url.replace("//", f"//dba:{VIRTUOSO_PASSWORD}@"))
        settings = {"type": "sparql", "url": "/sparql-auth", "conn_id": "store", "auth": "digest"}
        access = _over_http(*[f"{url}/sparql-auth"] * 2, httpx.DigestAuth("dba", VIRTUOSO_PASSWORD))
    else:
        stand_in = kind == "neptune_stand_in" and request.getfixturevalue("neptune")
        settings = stand_in.settings(request.getfixturevalue("bucket")) if stand_in else json.loads(REAL_NEPTUNE)
        access = _signed(settings)
    ws.settings(base=base, targets={"graph": settings})
    yield (opened := Store(kind, settings, base, *access))
    opened.wipe()
