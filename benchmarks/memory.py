"""10,000,000 rows against 1,000,000, each command killed if it outgrows the cap."""

import json
from collections.abc import Callable
from pathlib import Path

from benchmarks import large, matching
from benchmarks.bench import Bench, clone, link
from benchmarks.dataset import DAYS, FACTS, write_project, write_settings
from benchmarks.measure import Measurement, freshgraph

AT_MOST = 12
Steps = dict[str, Measurement]


def load_and_refresh(bench: Bench, folder: Path) -> None:
    _compare(bench, folder, _load_and_refresh)


def match(bench: Bench, folder: Path) -> None:
    _compare(bench, folder, _match)


def _compare(bench: Bench, folder: Path, steps: Callable[[Bench, Path, int], Steps]) -> None:
    base: dict[str, float] = {}
    for full in large.SIZES:
        rows = bench.size(full)
        for step, run in steps(bench, folder / str(full), rows).items():
            bench.report.row(f"{step}, {rows:,} rows", run, base.get(step), memory_gb=large.CAP_GB, at_most=AT_MOST)
            base[step] = run.seconds


def _load_and_refresh(bench: Bench, project: Path, rows: int) -> Steps:
    original, first = bench.once(large.loaded, rows)
    clone(original, project)
    # The quads are counted in a pipe, since those of 10,000,000 rows would fill some 40 GB of disk.
    export = freshgraph("--project", project, "export", cap_gb=large.CAP_GB, count_lines=True)
    quads = int(export.stdout)
    bench.report.check(f"{quads:,} quads exported", "history and current", quads > 2 * rows * (len(FACTS) - 1))
    both = Measurement(first.seconds + export.seconds, max(first.peak_gb, export.peak_gb), "")
    bench.report.side_by_side("  of the next row", {"load": first.seconds, "export": export.seconds}, {})

    # A whole snapshot is the harder refresh: every row is compared, and absent ones are looked for.
    write_project(project, extract={"path": large.WATERMARK["path"], "modified_at": "updated"}, **large.SETTINGS)
    link(bench.companies(rows, changed=True), project / large.WATERMARK["path"])
    refresh = freshgraph("--project", project, "refresh", "--json", cap_gb=large.CAP_GB)
    changed = json.loads(refresh.stdout)["sources"]["crm"]["changed"]
    bench.report.check(f"{changed:,} records changed", "2 %", changed == rows // 50)
    bench.report.point("refresh, 2 % changed, no target", rows, refresh.seconds)
    return {"first load to N-Quads": both, "refresh, 2 % changed": refresh}


def _match(bench: Bench, project: Path, rows: int) -> Steps:
    write_settings(matching.loaded_project(project, rows), **large.SETTINGS)
    run = freshgraph("--project", project, "refresh", "reg", "--date", DAYS[0], "--json", cap_gb=large.CAP_GB)
    moved = json.loads(run.stdout)["moved"]
    bench.report.check(f"{moved:,} records joined an entity", "over half", moved > rows / 2)
    return {"the refresh that matches everything": run}
