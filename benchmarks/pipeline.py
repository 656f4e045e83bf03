"""quadify against Morph-KGC, and a refresh against Morph-KGC plus a full load."""

import json
import shutil
import sys
from pathlib import Path

import pyoxigraph as ox

from benchmarks import morph
from benchmarks.dataset import BASE, DAYS, write_project, write_rows
from benchmarks.measure import Measurement, Report, freshgraph, measure, median

FULL_SIZE = 1_000_000
_BULK_LOAD = "import sys, pyoxigraph as ox; ox.Store(sys.argv[1]).bulk_load(path=sys.argv[2])"


def prepare(project: Path, rows: int) -> None:
    write_project(project)
    for index, day in enumerate(DAYS):
        write_rows(project / f"data/{day}.parquet", rows, changed=index > 0)


def quadify(report: Report, project: Path, morph_python: Path, rows: int, file: Path) -> Measurement:
    """Returns the peer's run, whose quads are left in `theirs.nq`. The target is for Parquet at the full size."""
    ours, theirs, full = project / "ours.nq", project / "theirs.nq", rows >= FULL_SIZE

    def once() -> Measurement:
        ours.unlink(missing_ok=True)
        return freshgraph("quadify", project / "mappings/crm.yaml", file, "--date", DAYS[1], "--base", BASE, "-o", ours)

    theirs.unlink(missing_ok=True)
    peer = morph.materialize(morph_python, file, theirs, DAYS[1])
    title, ratio = f"quadify, {rows:,} rows of {file.suffix[1:]}", 12 * (full and file.suffix == ".parquet")
    report.row(title, median([once() for _ in range(5)]), peer.seconds, ratio, memory_gb=1)
    report.check(f"  {_count(ours):,} quads", "same as the peer's", _equivalent(ours, theirs, by_value=not full))
    ours.unlink()
    return peer


def run(report: Report, folder: Path, morph_python: Path, rows: int) -> Path:
    """Returns the project, loaded and refreshed."""
    project, full = folder / "project", rows >= FULL_SIZE
    prepare(project, rows)
    quadify(report, project, morph_python, rows, write_rows(folder / "rows.csv", rows, changed=True))
    peer = quadify(report, project, morph_python, rows, project / f"data/{DAYS[1]}.parquet")
    rebuild = peer.seconds + measure(sys.executable, "-c", _BULK_LOAD, folder / "store", project / "theirs.nq").seconds
    shutil.rmtree(folder / "store")
    (project / "theirs.nq").unlink()

    first, changed, unchanged = (freshgraph("--project", project, "refresh", "--date", day, "--json") for day in DAYS)
    report.row("first load (twice the quads: current too)", first)
    report.row("refresh, 2 % changed", changed, rebuild, 15 * full)
    counts = json.loads(changed.stdout)["sources"]["crm"]
    report.check(f"  {counts['changed']:,} records changed", "2 %", counts["changed"] == rows // 50)
    report.row("refresh, nothing changed", unchanged, rebuild)
    before, after = json.loads(changed.stdout), json.loads(unchanged.stdout)
    idle = (after["added"], after["removed"], after["generation"]) == (0, 0, before["generation"])
    report.check(f"  {after['added']} quads added, {after['removed']} removed", "none written", idle)
    return project


def _count(file: Path) -> int:
    with file.open("rb") as stream:
        return sum(block.count(b"\n") for block in iter(lambda: stream.read(1 << 24), b""))


def _equivalent(ours: Path, theirs: Path, by_value: bool) -> bool:
    """Small outputs are compared quad by quad in a store, which evens out spellings; large ones are counted."""
    if not by_value:
        return _count(ours) == _count(theirs)
    stores = ox.Store(), ox.Store()
    for store, file in zip(stores, (ours, theirs), strict=True):
        # Morph-KGC writes times without a zone.
        store.load(file.read_text("utf-8").replace('Z"^^', '"^^'), ox.RdfFormat.N_QUADS)
    return set(stores[0]) == set(stores[1])
