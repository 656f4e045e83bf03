"""Ways to plant faults behind freshgraph's back, and to read a sweep."""

import io
from dataclasses import astuple
from datetime import UTC, datetime

import pyoxigraph as ox

from tests.support.workspace import BASE, CURRENT, META

CLEAN = (0, 0, 0, 0, 0)


def tamper(ws, update, store="state/graph"):
    ox.Store(str(ws.root / store)).update(update, prefixes={"": "https://schema.org/"})


def record(key, source="crm"):
    return f"<{BASE}record/{source}/{key}>"


def entity_of(key, source="crm"):
    """A pattern that binds ?e."""
    return f"GRAPH <{META}> {{ {record(key, source)} <http://www.w3.org/ns/prov#specializationOf> ?e }}"


def in_current(key, remove="", add=""):
    return (
        f"DELETE {{ GRAPH <{CURRENT}> {{ {remove} }} }} INSERT {{ GRAPH <{CURRENT}> {{ {add} }} }}"
        f" WHERE {{ {entity_of(key)} GRAPH <{CURRENT}> {{ ?e ?p ?o }} }}"
    )


def counts(ws, source="crm", **options):
    """missing_in_graph, missing_in_source, different, by_policy and pending."""
    return astuple(ws.project.reconcile(source, **options).sources[source])


def found(ws, source="crm"):
    return {each.key: (each.kind, each.side) for each in ws.project.discrepancies(source)}


def assert_store_is_the_ledgers(ws):
    exported, expected = io.BytesIO(), ox.Store()
    ws.project.export(exported)
    expected.load(exported.getvalue(), ox.RdfFormat.N_QUADS)
    assert ws.quads() == set(expected)


def ago(delta):
    return (datetime.now(UTC) - delta).isoformat()


def today():
    return datetime.now(UTC).date()
