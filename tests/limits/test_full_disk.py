"""A write that fails for lack of room, wherever it falls."""

import os
import subprocess
from hashlib import sha256

import pytest

from tests.limits.capped import STORED, assert_says, assert_whole_and_working, capped, refusal
from tests.promises.helpers import DAY1, DAY2, table

REMEDY = "Free some space there", "Nothing already stored is lost"
MANY = table("1,Ada", "2,Bo", *(f"{n},{sha256(str(n).encode()).hexdigest()}" for n in range(3, 2001)))


def test_a_run_that_cannot_write_loses_nothing(loaded):
    loaded.write(f"data/crm/{DAY2}.csv", MANY)
    message = refusal(loaded, "refresh", "--date", DAY2, file_size=20_000)
    assert_says(message, "cannot be written: File too large", *REMEDY)
    assert_whole_and_working(loaded)


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["out.nq", "out.nq.gz"])
def test_an_output_that_does_not_fit_leaves_the_old_one(ws, name):
    out, file = ws.write(f"out/{name}", "old"), ws.write("in.csv", MANY)
    message = refusal(ws, "quadify", ws.mapping(), file, "-o", out, file_size=20_000)
    assert_says(message, f"{out} cannot be written", *REMEDY)
    assert [each.read_text() for each in out.parent.iterdir()] == ["old"]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def leave_free(disk, room):
    with (disk / "filler").open("wb") as filler:
        found = os.statvfs(disk)
        os.posix_fallocate(filler.fileno(), 0, found.f_bavail * found.f_frsize - room)


@pytest.mark.thorough
@pytest.mark.parametrize("holds", ["ledger", "store", "temporary files"])
def test_a_disk_fills_at_each_point_of_a_run(ws, small_disk, holds):
    store = small_disk / "graph" if holds == "store" else ws.root / "state/graph"
    ledger = small_disk / "ledger" if holds == "ledger" else "state/ledger"
    env = os.environ | ({"TMPDIR": str(small_disk)} if holds == "temporary files" else {})
    ws.settings(ledger=str(ledger), targets={"graph": {"type": "oxigraph", "path": str(store)}})
    ws.mapping()
    ws.snapshot(DAY1, table("1,Ada", "2,Bo"))
    ws.write(f"data/crm/{DAY2}.csv", MANY)

    def names():
        return {quad.object.value for quad in ws.quads(store) if quad.predicate.value.endswith("/name")}

    refused = 0
    for pages in (3**power for power in range(10)):
        leave_free(small_disk, pages * 4096)
        done = capped(ws, "refresh", "--date", DAY2, env=env)
        (small_disk / "filler").unlink()
        assert ws.project.verify().damage == []
        assert names() >= set(STORED)
        if not done.returncode:
            break
        assert_says(done.stderr, small_disk, "cannot be written: No space left on device", *REMEDY)
        refused += 1
    assert refused > 1
    assert len(names()) == 2000
    assert ws.cli_json("reconcile")["sources"]["crm"]["missing_in_graph"] == 0
