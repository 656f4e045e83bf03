"""Promise 4."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pyoxigraph
import pytest

from freshgraph.errors import LedgerError, TargetMismatch
from tests.model.crashes import crashing, release
from tests.promises.helpers import DAY1, DAY2, DAY3, SIZED, poll, sibling, table, watermarked
from tests.support.workspace import BASE, CURRENT, META, Workspace, dated

HEADER = "id,name,size"
BEFORE = table("1,Acme,1", "2,Bolt,2", "3,Core,3", header=HEADER)
AFTER = table("1,Acme Ltd,10", "3,Core,many", "4,Dune,4", header=HEADER)


def copy_of(ws, name):
    return Workspace(shutil.copytree(ws.root, ws.root.parent / name))


def marker(ws):
    store = pyoxigraph.Store.read_only(str(ws.root / "state/graph"))
    meta = pyoxigraph.NamedNode(META)
    found = store.quads_for_pattern(meta, None, None, meta)
    return {quad.predicate.value.removeprefix("urn:freshgraph:"): quad.object.value for quad in found}


def only(graph, quads):
    return {quad for quad in quads if quad.graph_name.value == graph}


def spread(points, wanted):
    """Some of the points, evenly spaced, or all of them with FRESHGRAPH_EVERY_CRASH=1."""
    return range(points, 0, -1 if os.environ.get("FRESHGRAPH_EVERY_CRASH") else -(points // wanted))


def run_until(point, ws, *arguments):
    command = [sys.executable, "-m", "tests.model.crashes", str(point), "--project", str(ws.root), *arguments]
    # A killed run cannot remove its scratch folder.
    places = {"cwd": Path(__file__).parents[2], "env": os.environ | {"TMPDIR": str(ws.root.parent)}}
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **places)


@pytest.fixture
def loaded(ws):
    """One day is in the graph, and the next day's file is waiting."""
    ws.mapping(predicate_mapping=SIZED)
    ws.snapshot(DAY1, BEFORE)
    ws.write(f"data/crm/{DAY2}.csv", AFTER)
    return ws


def test_a_refresh_interrupted_at_a_write_shows_no_half_update_and_ends_as_a_clean_run(loaded):
    clean = copy_of(loaded, "clean")
    with crashing(0) as points:
        clean.project.refresh(date=DAY2)
    assert points.passed > 10
    whole = [only(CURRENT, loaded.quads()), only(CURRENT, clean.quads())]
    for point in spread(points.passed, 8):
        ws = copy_of(loaded, f"crash{point}")
        with crashing(point):
            ws.project.refresh(date=DAY2)
        release()
        assert only(CURRENT, ws.quads()) in whole, point
        ws.project.refresh(date=DAY2)
        assert ws.quads() == clean.quads(), point
        assert len(ws.project.reviews()) == 1, point


@pytest.mark.parametrize(("situation", "shares"), [("first load", [0.9]), ("update", [0.5, 0.85]), ("rebuild", [0.5])])
@pytest.mark.thorough
def test_running_again_after_kill_9_gives_the_result_of_a_clean_run(loaded, situation, shares):
    command = ["rebuild", "graph"] if situation == "rebuild" else ["refresh", "--date", DAY2]
    if situation == "first load":
        shutil.rmtree(loaded.root / "state")
    clean = copy_of(loaded, "clean")
    points = int(run_until(0, clean, *command).stderr.split()[-1])
    for share in shares:
        ws = copy_of(loaded, f"killed{share}")
        assert run_until(1 + int(points * share), ws, *command).returncode == -signal.SIGKILL
        if situation == "rebuild":
            ws.project.load("graph")
        else:
            ws.project.refresh(date=DAY2)
        assert ws.quads() == clean.quads(), share


def test_a_crash_never_moves_the_watermark_past_rows_that_were_not_stored(ws):
    watermarked(ws)
    poll(ws, f"1,A,{DAY1}T10:00:00Z")
    ws.write("data/crm.csv", table(f"2,B,{DAY2}T10:00:00Z", f"3,C,{DAY3}T10:00:00Z", header="id,name,at"))
    with crashing(0) as points:
        copy_of(ws, "clean").project.refresh()
    for point in spread(points.passed, 4):
        crashed = copy_of(ws, f"crash{point}")
        with crashing(point):
            crashed.project.refresh()
        release()
        crashed.project.refresh()
        assert crashed.values() == ["A", "B", "C"], point


def test_a_store_records_the_number_and_hash_of_its_generation(loaded):
    before = marker(loaded)
    result = loaded.project.refresh(date=DAY2)
    after = marker(loaded)
    assert int(before["generation"]) < int(after["generation"]) == result.generation
    assert before["hash"] != after["hash"]


@pytest.mark.parametrize("restored", [False, True])
def test_a_wiped_or_restored_store_is_caught_up_by_a_run_with_no_changes(loaded, restored):
    store, backup = loaded.root / "state/graph", loaded.root / "backup"
    shutil.copytree(store, backup)
    loaded.project.refresh(date=DAY2)
    loaded.snapshot(DAY3, BEFORE)
    expected = loaded.quads()
    shutil.rmtree(store)
    if restored:
        shutil.copytree(backup, store)
    loaded.project.refresh(date=DAY3)
    assert loaded.quads() == expected


@pytest.mark.parametrize("foreign_days", [[DAY1], [DAY1, DAY2, DAY3]], ids=["behind", "ahead"])
def test_the_store_of_another_ledger_stops_loading_until_it_is_rebuilt(loaded, foreign_days):
    other, clean = sibling(loaded, "other"), copy_of(loaded, "clean")
    clean.project.refresh(date=DAY2)
    for day in foreign_days:
        other.snapshot(day, table(f"9,Foreign {day},9", header=HEADER))
    shutil.rmtree(loaded.root / "state/graph")
    shutil.copytree(other.root / "state/graph", loaded.root / "state/graph")

    with pytest.raises(TargetMismatch, match="rebuild"):
        loaded.project.refresh(date=DAY2)
    assert loaded.cli("refresh", "--date", DAY2).returncode == 1
    assert loaded.quads() == other.quads()
    loaded.project.rebuild("graph")
    assert loaded.quads() == clean.quads()


def test_a_target_added_later_is_caught_up_with_only_the_graphs_it_takes(loaded):
    targets = {
        name: {"type": "oxigraph", "path": f"state/{name}", "graphs": graphs}
        for name, graphs in {"graph": ["sources", "current"], "now": ["current"], "past": ["sources"]}.items()
    }
    loaded.settings(targets=targets)
    loaded.project.refresh(date=DAY2)
    for name, graphs in {"now": {CURRENT}, "past": {dated(DAY1), dated(DAY2)}}.items():
        found = {quad for quad in loaded.quads(f"state/{name}") if quad.graph_name.value != META}
        assert found == {quad for quad in loaded.quads() if quad.graph_name.value in graphs}


def test_the_other_graphs_of_a_store_are_never_touched(ws):
    ws.mapping(predicate_mapping=SIZED)
    graphs = [pyoxigraph.NamedNode(f"{BASE}graph/notes"), pyoxigraph.NamedNode("urn:theirs"), None]
    subject, name = (
        pyoxigraph.NamedNode(f"{BASE}record/crm/2"),
        pyoxigraph.NamedNode("https://schema.org/name"),
    )
    theirs = {pyoxigraph.Quad(subject, name, pyoxigraph.Literal("Bolt"), graph) for graph in graphs}
    (ws.root / "state").mkdir()
    pyoxigraph.Store(str(ws.root / "state/graph")).extend(theirs)
    for action in (
        lambda: ws.snapshot(DAY1, BEFORE),
        lambda: ws.snapshot(DAY2, AFTER),
        lambda: ws.project.rebuild("graph"),
        lambda: ws.project.retire("crm"),
    ):
        action()
        assert theirs <= ws.quads()


def test_a_ledger_of_a_newer_format_is_refused_and_left_alone(loaded):
    ledger = loaded.root / "state/ledger"
    manifests = {path: json.loads(path.read_text()) for path in ledger.rglob("*.json")}
    versioned = {path: manifest for path, manifest in manifests.items() if "format" in manifest}
    assert versioned
    for path, manifest in versioned.items():
        path.write_text(json.dumps(manifest | {"format": 999}))
    before = set(ledger.rglob("*.parquet")), loaded.quads()
    with pytest.raises(LedgerError, match="999"):
        loaded.project.refresh(date=DAY2)
    assert loaded.cli("export").returncode == 1
    assert (set(ledger.rglob("*.parquet")), loaded.quads()) == before
