from contextlib import nullcontext
from datetime import date, timedelta

import pyoxigraph
import pytest

from freshgraph.errors import LedgerError, UsageError
from freshgraph.ledger.draft import MAX_SEGMENTS, Draft
from freshgraph.ledger.folder import Folder
from freshgraph.targets.oxigraph import BULK_QUADS
from tests.support.workspace import dated


def test_a_writer_that_loses_the_race_works_its_change_out_again(ws, monkeypatch):
    ws.mapping()
    project = ws.project
    for day, name in (("2024-01-01", "A"), ("2024-01-02", "B")):
        ws.write(f"data/crm/{day}.csv", f"id,name\n1,{name}\n")
    slow, quick = project.extract("crm", "2024-01-01"), project.extract("crm", "2024-01-02")
    commit = Draft.commit

    def overtaken(draft):
        monkeypatch.setattr(Draft, "commit", commit)
        project.quadify("crm", quick)
        return commit(draft)

    monkeypatch.setattr(Folder, "lock", lambda *_: nullcontext())
    monkeypatch.setattr(Draft, "commit", overtaken)
    result = project.quadify("crm", slow)
    project.load()
    assert (result.generation, result.sources["crm"].stale) == (2, 1)
    assert (ws.values(), ws.values(graph=dated("2024-01-01"))) == (["B"], ["A"])


def test_checkpoints_bound_what_an_ordinary_run_reads(ws):
    ws.mapping()
    days = [date(2024, 1, 1) + timedelta(days=n) for n in range(30)]
    for n, day in enumerate(days):
        ws.write(f"data/crm/{day}.csv", "id,name\n" + "".join(f"{key},{n}\n" for key in range(5)))
    ws.project.backfill("crm", days[0], days[-1])
    ledger = ws.project.ledger
    tables = ledger.state(ledger.head(), "crm").tables
    assert max(map(len, tables.values())) <= MAX_SEGMENTS
    recent, archived = (sum(segment.rows for segment in tables[name]) for name in ("rows", "archive"))
    assert recent + archived == 150
    assert recent <= 5 * (MAX_SEGMENTS + 2)
    assert ws.values(graph=dated(days[3])) == ["3"] * 5


def test_history_keeps_its_facts_when_a_mapping_follows_a_renamed_column(ws):
    ws.mapping()
    ws.snapshot("2024-01-01", "id,name\n1,A\n")
    ws.mapping(predicate_mapping={"title": "schema:name"})
    ws.snapshot("2024-01-02", "id,title\n1,B\n")
    ws.project.rebuild()
    assert (ws.values(), ws.values(graph=dated("2024-01-01"))) == (["B"], ["A"])


def test_a_lost_hint_costs_nothing_and_a_lost_file_is_named(ws):
    ws.mapping()
    ws.snapshot("2024-01-01", "id,name\n1,A\n")
    (ws.root / "state/ledger/latest").unlink()
    assert ws.snapshot("2024-01-02", "id,name\n1,B\n").generation == 2
    file = next((ws.root / "state/ledger/sources/crm/rows").iterdir())
    file.unlink()
    with pytest.raises(LedgerError, match=file.name):
        ws.snapshot("2024-01-03", "id,name\n1,C\n")


def test_a_target_takes_only_the_graphs_it_asks_for(ws):
    ws.mapping()
    targets = {"graph": {"type": "oxigraph", "path": "state/graph", "graphs": ["current"]}}
    ws.settings(targets=targets)
    ws.snapshot("2024-01-01", "id,name\n1,A\n")
    ws.snapshot("2024-01-02", "id,name\n1,B\n")
    assert (ws.values(), ws.values(graph=dated("2024-01-02"))) == (["B"], [])
    targets["graph"]["graphs"] = ["sources"]
    ws.settings(targets=targets)
    assert ws.project.load().rebuilt
    assert (ws.values(), ws.values(graph=dated("2024-01-02"))) == ([], ["B"])


def test_a_target_never_takes_over_a_folder_of_other_files(ws):
    ws.mapping()
    ws.snapshot("2024-01-01", "id,name\n1,A\n")
    ws.settings(targets={"graph": {"type": "oxigraph", "path": "mappings"}})
    with pytest.raises(UsageError, match="folder of its own"):
        ws.project.rebuild()
    assert [file.name for file in (ws.root / "mappings").iterdir()] == ["crm.yaml"]


def test_a_change_large_enough_for_bulk_loading_leaves_the_store_as_the_ledger_has_it(ws):
    ws.mapping()
    for day, name in (("2024-01-01", "A"), ("2024-01-02", "B"), ("2024-01-02", "C")):
        ws.snapshot(day, "id,name\n" + "".join(f"{key},{name}\n" for key in range(BULK_QUADS)))
        assert ws.values() == ws.values(graph=dated(day)) == [name] * BULK_QUADS
    ws.project.export(ws.root / "all.nq")
    assert ws.quads() == set(pyoxigraph.parse(path=ws.root / "all.nq"))
