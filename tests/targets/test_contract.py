"""What every target must do, asserted on what the store itself then holds."""

import csv
import io
import shutil
from collections import Counter

import pyoxigraph as ox
import pytest

from freshgraph.errors import TargetMismatch, TransientError, UsageError
from freshgraph.results import SweepCounts
from freshgraph.targets.loader import Loader
from tests.support.stores import VIRTUOSO_MAX_ROWS
from tests.support.workspace import SCHEMA

NAME = SCHEMA + "name"
VALUES = {
    "string": ['a "quoted"\nline\tin D:\\files\\new \\u0041', "Zürich 😀", '" } } ; DROP ALL #', "007", "x" * 5000],
    "integer": ["+007", "-9223372036854775808", "123456789012345678901234567890", "0"],
    "decimal": ["1.50", "-0.000000000000000000012", "0.123456789012345678901", "12345678901234567890.5", "3"],
    "double": ["0.30000000000000004", "1234567.891", "1e300", "-INF", "NaN", "-0.0"],
    "boolean": ["true", "0"],
    "date": ["2024-03-05", "0001-01-01"],
    "datetime": ["2024-03-05T09:30:00+02:00", "2024-03-05T09:30:00.123456Z", "2024-03-05T09:30:00.000400Z"],
    "uri": ["https://example.com/é?a=b#c"],
    "xsd:int": ["+5"],
    "xsd:float": ["0.1", "16777217"],
    "xsd:time": ["09:30:00"],
    "xsd:gYear": ["2024"],
}


def people(count, name="N"):
    return "id,name\n" + "".join(f"{n},{name}{n}\n" for n in range(count))


def exported_sizes(ws):
    ws.project.export(out := io.BytesIO())
    return Counter(quad.graph_name.value for quad in ox.parse(out.getvalue(), ox.RdfFormat.N_QUADS))


def swept(ws):
    return ws.project.reconcile().sources["crm"]


def test_changes_withdrawals_and_a_late_snapshot_reach_the_store(ws, store):
    ws.mapping()
    ws.snapshot("2026-03-01", "id,name\n1,Ann\n2,Bob\n3,Cy\n")
    ws.snapshot("2026-03-03", "id,name\n1,Anna\n3,Cy\n")
    ws.snapshot("2026-03-02", "id,name\n1,Anna\n2,Bob\n3,Cyd\n")

    assert store.texts("current", NAME) == ["Anna", "Cy"]
    assert store.texts("source/crm/2026-03-02", NAME) == ["Anna", "Cyd"]
    assert store.texts("source/crm/2026-03-03", NAME) == ["Cy"]
    assert store.sizes() == exported_sizes(ws)
    assert ws.project.load().added == 0
    assert swept(ws) == SweepCounts()
    assert {finding.level for finding in ws.project.check()} == {"ok"}


def test_every_kind_of_value_comes_back_is_no_drift_and_can_be_removed(ws, store):
    columns = {kind: kind.replace(":", "_") for kind in VALUES}
    properties = {c: {"predicate_uri": f"schema:{c}", "obj_datatype": kind} for kind, c in columns.items()}
    properties["string"] = [properties["string"], {"predicate_uri": "schema:tagged", "language": "de-CH"}]
    ws.mapping(predicate_mapping=properties, guards={"max_withdrawn": 1})
    table = csv.DictWriter(text := io.StringIO(), ["id", *columns.values()])
    table.writeheader()
    cells = [(columns[kind], value) for kind, values in VALUES.items() for value in values]
    table.writerows({"id": f"é/{n}", column: value} for n, (column, value) in enumerate(cells))

    assert ws.snapshot("2026-03-01", text.getvalue()).sources["crm"].rejected == 0
    assert store.texts("current", SCHEMA + "string") == sorted(VALUES["string"])
    assert sorted(map(int, store.texts("current", SCHEMA + "integer"))) == sorted(map(int, VALUES["integer"]))
    assert list(ws.project.reconcile().sources.values()) == [SweepCounts()], list(ws.project.discrepancies("crm"))

    ws.snapshot("2026-03-02", ",".join(table.fieldnames) + "\nlast,kept" + "," * (len(columns) - 1) + "\n")
    left = store.select(f"SELECT ?o {{ GRAPH <{store.base}graph/current> {{ ?s ?p ?o }} }}")
    assert [row["o"]["value"] for row in left] == ["kept", "kept"], str(left)
    assert store.sizes() == exported_sizes(ws)


def test_a_value_outlasts_the_removal_of_one_that_the_store_cannot_tell_from_it(ws, store):
    ws.mapping(predicate_mapping={"seen": {"predicate_uri": "schema:seen", "obj_datatype": "datetime", "split": ";"}})
    ws.snapshot("2026-03-01", "id,seen\n1,2024-03-05T09:30:00.1234Z;2024-03-05T09:30:00.1239Z\n")
    ws.snapshot("2026-03-02", "id,seen\n1,2024-03-05T09:30:00.1234Z\n")
    assert len(store.texts("current", SCHEMA + "seen")) == 1


def test_the_sweep_finds_and_mends_what_was_done_to_the_store(ws, store):
    ws.mapping()
    ws.snapshot("2026-03-01", people(count := 2 * VIRTUOSO_MAX_ROWS))
    current, dated = (f"GRAPH <{store.base}graph/{graph}>" for graph in ("current", "source/crm/2026-03-01"))
    for graph in (current, dated):
        store.update(f'DELETE WHERE {{ {graph} {{ ?s <{NAME}> "N1" }} }}')
    store.update(f'INSERT {{ {current} {{ ?s <{NAME}> "Extra" }} }} WHERE {{ {current} {{ ?s <{NAME}> "N2" }} }}')
    store.update(f'INSERT DATA {{ {dated} {{ <{store.base}record/crm/stray> <{NAME}> "Stray" }} }}')

    assert swept(ws) == SweepCounts(missing_in_graph=1, missing_in_source=1, different=1)
    assert {each.key for each in ws.project.discrepancies("crm")} == {"1", "2", "stray"}
    ws.project.repair("crm")
    ws.project.approve(*(review.id for review in ws.project.reviews()))
    assert swept(ws) == SweepCounts()
    assert store.sizes()[f"{store.base}graph/current"] == count


def test_a_wiped_store_is_filled_and_an_interrupted_load_finished(ws, store, monkeypatch):
    ws.mapping()
    ws.snapshot("2026-03-01", people(150))
    ws.snapshot("2026-03-02", people(150, "M"))
    store.wipe()
    loaded = ws.project.load()
    assert (loaded.rebuilt, loaded.added, loaded.removed) == (True, sum(exported_sizes(ws).values()), 0)

    def fail(*_arguments, **_options):
        raise TransientError("cut off")

    with monkeypatch.context() as patch, pytest.raises(TransientError, match="cut off"):
        patch.setattr(Loader, "_finish", fail)
        ws.snapshot("2026-03-03", people(150, "L"))
    ws.snapshot("2026-03-03", people(150, "M"))
    assert store.texts("current", NAME) == sorted(f"M{n}" for n in range(150))
    assert store.sizes() == exported_sizes(ws)


def test_another_ledgers_store_is_refused_until_a_rebuild_which_spares_other_graphs(ws, store):
    ws.mapping()
    ws.snapshot("2026-03-01", people(200))
    store.update(f'INSERT DATA {{ GRAPH <{store.base}graph/theirs> {{ <urn:x:a> <{NAME}> "Theirs" }} }}')
    shutil.rmtree(ws.root / "state/ledger")
    ws.settings(
        base=store.base,
        targets={"graph": store.settings | ({} if "path" in store.settings else {"max_update_quads": 7})},
    )
    with pytest.raises(TargetMismatch, match="freshgraph rebuild graph"):
        ws.snapshot("2026-03-05", "id,name\n1,Ann\n")

    ws.project.rebuild()
    assert store.sizes() == {**exported_sizes(ws), f"{store.base}graph/theirs": 1}


def test_queries_see_current_by_default_and_cannot_write(ws, store):
    ws.mapping()
    ws.snapshot("2026-03-01", "id,name\n1,Ann\n")
    ws.snapshot("2026-03-02", "id,name\n1,Anna\n")
    query = ws.project.query

    assert query("SELECT ?name { ?s schema:name ?name }").rows == [("Anna",)]
    assert query("ASK { ?s schema:name 'Ann' }").rows == [(False,)]
    assert [row[2] for row in query("CONSTRUCT { ?s ?p ?o } WHERE { ?s ?p ?o }").rows] == ["Anna"]
    dated = f"SELECT ?name {{ GRAPH <{store.base}graph/source/crm/2026-03-01> {{ ?s schema:name ?name }} }}"
    assert query(dated).rows == [("Ann",)]
    with pytest.raises(UsageError, match="only SELECT"):
        query(f"DROP GRAPH <{store.base}graph/current>")
