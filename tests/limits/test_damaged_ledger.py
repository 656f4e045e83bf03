"""Ledger files that were cut short."""

import shutil
from contextlib import suppress

import pytest

from freshgraph.errors import BatchHeld, FreshgraphError, LedgerError
from tests.limits.capped import assert_says, assert_whole_and_working, refusal
from tests.promises.helpers import DAY1, DAY2, DAY3, table
from tests.support.workspace import Workspace

KINDS = [
    "manifests/*.json",
    "sources/crm/state/*",
    "sources/crm/rows/*",
    "sources/crm/aliases/*",
    "sources/crm/health/*",
    "sources/crm/findings/*",
    "sources/crm/reviews/*",
    "sources/entity..erasures/*/*",
    "changes/*",
    "touched/*",
    "batches/crm/*/batch.json",
    "batches/crm/*/rows.parquet",
    "loads/*/**/*.json",
    "headers/*/*",
    "shapes/*/*",
    "erasure.key",
]


@pytest.fixture(scope="module")
def with_every_kind(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("kinds"))
    ws.mapping()
    ws.mapping("tags", primary_key="*")
    ws.snapshot(DAY1, table("1,Ada", "2,Bo", "9,gone"))
    ws.snapshot(DAY1, table("1,a", "2,b"), "tags")
    ws.project.erase("tags", ws.project.search("a", "tags")[0].key, reason="asked")
    ws.snapshot(DAY2, table("1,Ada", "2,Bo"))
    ws.write(f"data/crm/{DAY2}.csv", table("1,Ada", "2,drifted"))
    ws.project.reconcile("crm")
    with suppress(BatchHeld):
        ws.snapshot(DAY3, table())
    return ws.root


@pytest.fixture
def ledger(ws, with_every_kind):
    shutil.copytree(with_every_kind, ws.root, dirs_exist_ok=True)
    return ws.root / "state/ledger"


def cut(file, share=0.5):
    """Returns what it held."""
    content = file.read_bytes()
    file.write_bytes(content[: int(len(content) * share)])
    return content


def test_verify_names_a_cut_file_of_any_kind(ws, ledger):
    for kind in KINDS:
        file = max(ledger.glob(kind))
        for share in (0, 0.9):
            content = cut(file, share)
            assert [str(file) in each for each in ws.project.verify().damage] == [True], (kind, share)
            file.write_bytes(content)
    assert ws.project.verify().damage == []


@pytest.mark.thorough
def test_verify_goes_on_past_damage(ws, ledger):
    files = [max(ledger.glob(kind)) for kind in ("changes/*", "sources/crm/rows/*", "batches/crm/*/rows.parquet")]
    for file in files:
        cut(file)
    assert_says(refusal(ws, "verify"), *(f"{file} is damaged. Restore it from a backup" for file in files))


@pytest.mark.parametrize(
    "kind", ["sources/crm/rows/*", *(pytest.param(kind, marks=pytest.mark.thorough) for kind in KINDS[:2] + KINDS[3:4])]
)
def test_a_run_stops_at_a_cut_file_and_goes_on_once_it_is_restored(loaded, kind):
    content = cut(file := max((loaded.root / "state/ledger").glob(kind)))
    loaded.write(f"data/crm/{DAY2}.csv", table("1,Ada", "2,changed", "3,new"))
    assert_says(refusal(loaded, "refresh", "--date", DAY2), f"The ledger file {file}", "Restore it from a backup")
    file.write_bytes(content)
    assert_whole_and_working(loaded)


@pytest.mark.thorough
@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("kind", KINDS)
def test_each_operation_works_or_names_the_cut_file(ws, ledger, kind, share):
    [held] = [each.id for each in ws.project.reviews() if each.kind == "batch"]
    cut(file := max(ledger.glob(kind)), share)
    ws.write("data/crm/2024-03-04.csv", table("1,Ada", "2,Bo", "3,Cy"))
    for operation in (
        lambda: ws.project.status(),
        lambda: ws.project.reviews(),
        lambda: ws.project.show("crm", 1),
        lambda: ws.project.export(ws.root / "all.nq"),
        lambda: ws.project.rebuild(),
        lambda: ws.project.approve(held),
        lambda: ws.project.refresh(["crm"], date="2024-03-04"),
        lambda: ws.snapshot(DAY2, table("2,b", "3,c"), "tags"),
        lambda: ws.project.reconcile("crm"),
        lambda: ws.project.maintain(),
    ):
        try:
            operation()
        except LedgerError as error:
            assert_says(str(error), file)


def test_a_rebuild_from_a_damaged_ledger_leaves_the_store_alone(ws, ledger):
    before = ws.quads()
    content = cut(file := max(ledger.glob("sources/crm/rows/*")))
    with pytest.raises(LedgerError, match=file.name):
        ws.project.rebuild()
    assert ws.quads() == before

    file.write_bytes(content)
    cut(max(ledger.glob("changes/*")))
    ws.project.rebuild()
    assert ws.quads() == before


def test_a_ledger_that_is_not_there_is_not_sound_and_empties_no_store(ws, ledger):
    before = ws.quads()
    shutil.rmtree(ledger)
    assert ["has no manifests" in each for each in ws.project.verify().damage] == [True]
    with pytest.raises(LedgerError, match="has no manifests"):
        ws.project.rebuild()
    assert ws.quads() == before


def test_another_ledgers_erasure_key_brings_nothing_back(ws, ledger):
    (ledger / "erasure.key").write_text("ab" * 32)
    assert ["erasure.key" in each for each in ws.project.verify().damage] == [True]
    with pytest.raises(LedgerError, match="another ledger's"):
        ws.snapshot(DAY2, table("1,a", "2,b"), "tags")


def test_an_erasure_that_lost_its_note_does_not_pass_for_done(ws, ledger):
    store = ws.root / "state/graph"
    shutil.rmtree(store)
    store.touch()
    with pytest.raises(FreshgraphError):
        ws.project.erase("crm", 1, reason="asked")
    shutil.rmtree(ledger / "erasing")
    with pytest.raises(LedgerError, match=r"note\.json is missing"):
        ws.project.erase("crm", 1, reason="asked")
