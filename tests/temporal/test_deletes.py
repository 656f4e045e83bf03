"""Each kind of delete in `current`, in history, and for the edges that point at the record."""

import io
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

import freshgraph
from freshgraph.errors import BatchHeld, ConfigError
from freshgraph.results import SweepCounts
from tests.promises.helpers import DAY1, DAY2, DAY3, about, table
from tests.support.workspace import META, dated

HEADER = "id,name,parent,deleted,why,into"
EDGES = "SELECT ?name ?parent { ?s schema:name ?name OPTIONAL { ?s schema:parent ?o OPTIONAL { ?o schema:name ?p } BIND (COALESCE(?p, '?') AS ?parent) } }"  # noqa: E501
CHILDREN = [f"of_{key},of {key},{key},,," for key in ("ceased", "error", "merged", "retention")]


def parents(ws, **when):
    return dict(ws.project.query(EDGES, **when).rows)


def test_the_four_kinds(ws):
    reasons = {"Closed": "ceased", "typo": "error", "gdpr": "retention"}
    mapping = ws.mapping(
        deletes={"flag": "deleted", "reason": "why", "reasons": reasons, "merged_into": "into"},
        predicate_mapping={"name": "schema:name", "parent": {"predicate_uri": "schema:parent", "references": "crm"}},
    )
    live = [f"{key},{key},,false,typo," for key in ("ceased", "error", "merged", "retention")]
    first = ws.snapshot(DAY1, table(*live, "survivor,survivor,,,,survivor", *CHILDREN, header=HEADER)).generation
    ids = {key: about(ws, key, META)["specializationOf"] for key in ("merged", "survivor")}
    gone = ["ceased,ceased,,YES, CLOSED ,", "error,error,,1,typo,", "merged,merged,,true,,survivor"]
    gone += ["retention,retention,,2024-03-02 10:00,gdpr,", "survivor,survivor 2,,,,"]
    assert ws.snapshot(DAY2, table(*gone, *CHILDREN, header=HEADER)).sources["crm"].withdrawn == 4

    now = {"survivor 2": None, "of ceased": "?", "of error": None, "of merged": "survivor 2", "of retention": "?"}
    assert parents(ws) == now
    for kind in ("ceased", "error", "merged", "retention"):
        assert about(ws, kind, dated(DAY2)) == {"withdrawn": kind}
        assert about(ws, kind, META)["withdrawn"] == kind and about(ws, kind, dated(DAY1)) == {"name": kind}
    assert about(ws, "merged", META)["specializationOf"] == ids["survivor"]
    assert ws.project.query("SELECT ?a ?b { GRAPH ?g { ?a owl:sameAs ?b } }").rows == [(ids["merged"], ids["survivor"])]
    then = parents(ws, as_of=DAY1)
    assert (then["of ceased"], then["of retention"], then["of error"]) == ("ceased", "retention", None)
    assert "error" not in then and parents(ws, as_of=DAY1, known_at=first)["of error"] == "error"
    assert [(review.kind, review.key) for review in ws.project.reviews()] == [("erasure", "retention")]
    swept = ws.project.reconcile().sources["crm"]
    assert (swept.missing_in_graph, swept.missing_in_source, swept.different) == (0, 0, 0)

    freshgraph.quadify_file(
        mapping, ws.root / f"data/crm/{DAY2}.csv", out := io.BytesIO(), date=DAY2, base="https://kg.test/"
    )
    in_store = {f"{quad} ." for quad in ws.quads() if quad.graph_name.value == dated(DAY2)}
    assert in_store == {line for line in out.getvalue().decode().splitlines() if "/of_" not in line}

    # Purging a deleted row leaves its kind. One that returns has its own id again.
    ws.snapshot(DAY3, table("merged,merged,,,,", live[3], "survivor,survivor 2,,maybe,,", *CHILDREN, header=HEADER))
    assert about(ws, "error", META)["withdrawn"] == "error"
    assert about(ws, "merged", META)["specializationOf"] == ids["merged"]
    assert parents(ws) == now | {"merged": None, "of merged": "merged", "retention": None, "of retention": "retention"}
    assert [(review.kind, review.value) for review in ws.project.reviews()] == [("cell", "maybe")]


def test_retiring_a_source_only_ends_its_records(ws):
    ws.mapping(deletes={"kind": "error"})
    ws.snapshot(DAY1, table("1,Acme"))
    ws.project.retire("crm")
    assert about(ws, "1", META)["withdrawn"] == "ceased"


def test_current_follows_valid_times_as_they_come_and_guards_them(ws):
    ws.mapping(valid_from="start", valid_to="end")
    soon = f"{datetime.now(UTC) + timedelta(days=2):%Y-%m-%d}"
    others = [f"{n},n,,{{end}}" for n in range(10, 22)]
    rows = table(
        f"1,ending,2020-01-01,{soon}",
        f"2,coming,{soon},9999-12-31",
        "3,over,,2020-01-01",
        *others,
        header="id,name,start,end",
    )
    ws.snapshot(DAY1, rows.format(end=""))
    assert set(ws.values()) == {"ending", "n"}
    assert ws.project.reconcile().sources["crm"] == SweepCounts()
    with time_machine.travel(datetime.now(UTC) + timedelta(days=3)):
        ws.snapshot(DAY2, rows.format(end=""))
        assert set(ws.values()) == {"coming", "n"}
        with pytest.raises(BatchHeld, match="12 of 15 records"):
            ws.snapshot(DAY3, rows.format(end="1970-01-01"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"deletes": {"reason": "status"}}, "which of this column's values"),
        ({"deletes": {"reason": "status", "reasons": {"dup": "merged"}}}, "key that survives"),
        ({"deletes": {"merged_into": "x"}, "primary_key": ["a", "b"]}, "one-column key"),
        ({"predicate_mapping": {"a": {"predicate_uri": "schema:a", "valid_to": "b"}}}, "relationships only"),
    ],
)
def test_settings_that_cannot_work_are_refused(ws, settings, message):
    ws.mapping(**settings)
    with pytest.raises(ConfigError, match=message):
        ws.project.refresh()
