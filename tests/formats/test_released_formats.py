"""What a release stored opens whole in this one, and can be carried on with. Never make a released archive again."""

import json
import tarfile
from pathlib import Path

import pyoxigraph
import pytest

from freshgraph.ledger.manifest import FORMAT
from freshgraph.ledger.tables import COLUMNS
from tests.formats.answers import answers, graph
from tests.formats.story import ERASED
from tests.support.traces import traces_in
from tests.support.workspace import Workspace

HERE = Path(__file__).parent


def opened(form, folder):
    ws = Workspace(folder)
    with tarfile.open(HERE / f"format-{form}.tar.xz") as tar:
        tar.extractall(folder, filter="data")
    pyoxigraph.Store(folder / "state/graph").load(path=folder / "store.nq")
    return ws


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    return opened(request.param, tmp_path)


def keys_of(then, now):
    """Today's answer without the keys that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: keys_of(then[key], now[key]) for key in then.keys() & now.keys()}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(keys_of, then, now, strict=True))
    return now


def test_it_answers_as_it_did(stored):
    assert stored.project.verify().damage == []
    then, now = json.loads((stored.root / "answers.json").read_text("utf-8")), answers(stored.project)
    for question, answer in then.items():
        assert keys_of(answer, now[question]) == answer, question


def test_its_unfinished_work_can_be_finished(stored):
    project = stored.project
    project.resume_erasures()
    assert {erasure.state for erasure in project.erasures()} == {"closed"}
    assert not traces_in(stored.root / "state/ledger", "Order 3")

    (held,) = project.reviews(kind="batch")
    (waiting,) = project.ledger.storage.children("batches/register")
    assert project.quadify("register", waiting).sources["register"].withdrawn == 1
    assert project.approve(held.id).sources["erp"].withdrawn == 22
    (merge,) = (each for each in project.decisions() if each.why == "One firm")
    assert project.undo(merge.id).moved

    # The watermark, the list of files, the rollback and the erased keys all still hold.
    stored.write("data/visits/2024-03-02.csv", f"name,room,floor\nGuest,1,0\n{ERASED},2,0\n")
    project.refresh("visits", date="2024-03-02")
    again = project.refresh(["people", "orders"])
    assert (again.added, again.removed) == (0, 0)
    assert project.backfill("people", "2024-03-01", "2024-03-01").sources["people"].read
    assert {"Waiting", "Alder Mills Group"} <= set(stored.values())
    assert not {"Mangled", ERASED, f"Person {ERASED}"}.intersection(stored.values())

    assert stored.quads() == set(pyoxigraph.parse("\n".join(graph(project)), pyoxigraph.RdfFormat.N_QUADS))
    project.rollback_catalog(1, stored.root / "bundle")
    assert (stored.root / "bundle/tables/crm/file.md").is_file()
    assert project.verify().damage == []


def test_the_newest_has_every_table_and_folder(tmp_path):
    ledger = opened(FORMAT, tmp_path).project.ledger
    head = ledger.head()
    states = [ledger.state(head, name) for name in [*head.sources, *head.entities]]
    assert {table for state in states for table, files in state.tables.items() if files} == set(COLUMNS)
    folders = {"batches", "catalog", "changes", "erasing", "headers", "loads", "readings", "shapes", "touched"}
    assert folders <= {
        file.name for file in (tmp_path / "state/ledger").iterdir() if file.is_dir() and any(file.iterdir())
    }
    assert any(each.model for state in states for each in state.learned.values())
