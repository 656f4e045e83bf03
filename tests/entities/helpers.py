"""Three sources of companies, and the entities that the store then shows."""

import io
from collections import defaultdict

import pyoxigraph as ox
import yaml

from freshgraph.results import SweepCounts
from tests.support.workspace import BASE, CURRENT, SCHEMA

DAY1, DAY2, DAY3, DAY4, DAY5 = (f"2024-03-0{day}" for day in range(1, 6))
COLUMNS = {
    "name": "schema:name",
    "staff": {"predicate_uri": "schema:staff", "obj_datatype": "integer"},
    "tags": {"predicate_uri": "schema:tags", "split": ";"},
}
SOURCES = ("crm", "erp", "reg")
BY_CODE = [
    {"between": list(pair), "match": [{"left": "code", "right": "code"}]}
    for pair in (("crm", "erp"), ("crm", "reg"), ("erp", "reg"))
]


def companies(ws, rules=BY_CODE, **policies):
    for source in SOURCES:
        ws.mapping(source, entity="company", predicate_mapping=COLUMNS, guards={"max_withdrawn": 1})
    configure(ws, rules, **policies)


def configure(ws, rules=BY_CODE, **policies):
    ws.write("matching.yaml", yaml.safe_dump({"company": rules} if rules else {}))
    ws.write("policy.yaml", yaml.safe_dump({f"company.{field}": policy for field, policy in policies.items()}))


def give(ws, source, day, *rows):
    """Each row is the start of id,code,name,staff,tags."""
    lines = (row + "," * (4 - row.count(",")) for row in (*rows, *([] if rows else ["filler"])))
    return ws.snapshot(day, "\n".join(["id,code,name,staff,tags", *lines]) + "\n", source)


def ids(ws):
    """Each record's entity."""
    found = (quad for quad in ws.quads() if quad.predicate.value.endswith("specializationOf"))
    return {
        q.subject.value.removeprefix(f"{BASE}record/"): q.object.value for q in found if "filler" not in q.subject.value
    }


def groups(ws):
    members = defaultdict(list)
    for record, entity in sorted(ids(ws).items()):
        members[entity].append(record)
    return sorted(" ".join(each) for each in members.values())


def redirects(ws):
    return {q.subject.value: q.object.value for q in ws.quads() if q.predicate.value.endswith("sameAs")}


def value(ws, record, field="name"):
    wanted = (ids(ws)[record], SCHEMA + field, CURRENT)
    found = (q.object.value for q in ws.quads() if (q.subject.value, q.predicate.value, q.graph_name.value) == wanted)
    return " ".join(sorted(found))


def asked(ws):
    return sorted(review.kind for review in ws.project.reviews())


def assert_whole(ws, **by_policy):
    """The store is what a rebuild would give, and a sweep finds no drift."""
    ws.project.export(out := io.BytesIO())
    assert ws.quads() == set(ox.parse(out.getvalue(), ox.RdfFormat.N_QUADS))
    loaded = list(ws.project.ledger.head().sources)
    assert ws.project.reconcile(loaded).sources == {s: SweepCounts(by_policy=by_policy.get(s, 0)) for s in loaded}
