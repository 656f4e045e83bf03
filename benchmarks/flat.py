"""A watermark run of 1,000 rows should cost the same on a larger source, and after a longer history."""

import json
from pathlib import Path

from benchmarks import large
from benchmarks.bench import Bench, clone, link
from benchmarks.changes import write_change
from benchmarks.dataset import write_project
from benchmarks.measure import Measurement, freshgraph, median, program
from freshgraph import Project

CHANGED = 1000
RUNS = 5
FEW, GENERATIONS = 10, 5000
# Small and narrow, so that generations are quick to make and the source's own cost does not hide its history's.
AGED_RECORDS, AGED_COLUMNS = 20_000, ("name", "employees")


def by_size(bench: Bench, folder: Path) -> None:
    sizes = [max(bench.size(full), CHANGED) for full in large.SIZES]
    projects = [large.copy_of(bench, rows, folder / str(n)) for n, rows in enumerate(sizes)]
    small, big = _in_turn(bench, dict(zip(projects, sizes, strict=True)))
    bench.report.row(f"watermark run, {CHANGED:,} of {sizes[0]:,} records", small)
    bench.report.row(f"watermark run, {CHANGED:,} of {sizes[1]:,} records", big, small.seconds, at_most=1.5)
    for rows, run in zip(sizes, (small, big), strict=True):
        bench.report.point(f"watermark run, {CHANGED:,} rows", rows, run.seconds)


def by_generations(bench: Bench, folder: Path) -> None:
    home = bench.work / "aged" if bench.reuse else folder
    projects = [
        clone(_aged(bench, home / name, goal), folder / f"{name}-measured")
        for name, goal in (("young", FEW), ("old", max(bench.generations, FEW)))
    ]
    few, many = map(_generation, projects)
    young, old = _in_turn(bench, dict.fromkeys(projects, AGED_RECORDS))
    title = f"watermark run, {CHANGED:,} of {AGED_RECORDS:,}, after"
    bench.report.row(f"{title} {few:,} generations", young)
    bench.report.row(f"{title} {many:,} generations", old, young.seconds, at_most=1.2)


def _aged(bench: Bench, project: Path, generation: int) -> Path:
    """Goes on from wherever an earlier run with `--reuse` got to, even one that was interrupted."""
    write_project(project, extract=large.WATERMARK, columns=AGED_COLUMNS, **large.SETTINGS)
    if not _generation(project):
        link(bench.companies(AGED_RECORDS), project / large.WATERMARK["path"])
        freshgraph("--project", project, "refresh")
    program("aging", project, AGED_RECORDS, generation)
    return project


def _in_turn(bench: Bench, sizes: dict[Path, int]) -> list[Measurement]:
    """Each project's median run. They take turns, so that a slow spell of the machine falls on both."""
    runs: dict[Path, list[Measurement]] = {project: [] for project in sizes}
    for _ in range(RUNS):
        for project, records in sizes.items():
            write_change(project, records, CHANGED, _generation(project))
            runs[project].append(freshgraph("--project", project, "refresh", "--json"))
    counts = {json.loads(run.stdout)["sources"]["crm"]["changed"] for each in runs.values() for run in each}
    bench.report.check(f"records changed in each run: {sorted(counts)}", f"{CHANGED:,}", counts == {CHANGED})
    return [median(each) for each in runs.values()]


def _generation(project: Path) -> int:
    return Project(project).ledger.head().generation
