"""Extract and quadify, which is a refresh with no target, against dlt's SCD2 merge of the same snapshots."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.bench import Bench, clone, link
from benchmarks.dataset import DAYS, write_project
from benchmarks.measure import Measurement, freshgraph, measure, steady

ROWS = 1_000_000


def run(bench: Bench, folder: Path) -> None:
    report, rows, project = bench.report, bench.size(ROWS), folder / "project"
    dlt = bench.peer("dlt"), Path(__file__).parent / "peers/dlt_merge.py", folder / "dlt"
    (folder / "dlt").mkdir()
    write_project(project, targets={})
    for day, title, ratio in (DAYS[0], "first load", 0), (DAYS[1], "2 % changed", 2):
        link(snapshot := bench.companies(rows, changed=day != DAYS[0]), project / f"data/{day}.parquet")
        peer = _from_one_start(folder / "dlt", partial(measure, *dlt, snapshot))
        ours = _from_one_start(project, partial(freshgraph, "--project", project, "refresh", "--date", day, "--json"))
        report.row(f"extract and quadify, {rows:,} rows, {title}: dlt", ours, peer.seconds, ratio)

    changed = json.loads(ours.stdout)["sources"]["crm"]["changed"]
    report.check(f"  {changed:,} records changed", "2 %", changed == rows // 50)
    [(employees,)] = duckdb.execute("SELECT sum(employees) FROM read_parquet(?)", [str(snapshot)]).fetchall()
    held = json.loads(measure(*dlt).stdout)
    same = held == {"live": rows, "employees": employees, "closed": changed}
    report.check(f"  dlt has {held['live']:,} live rows and closed {held['closed']:,}", "the same change", same)


def _from_one_start(state: Path, run: Callable[[], Measurement]) -> Measurement:
    """Each of the repeats begins with the folder as it is now."""
    start = clone(state, state.with_name("start"))

    def once() -> Measurement:
        shutil.rmtree(state)
        clone(start, state)
        return run()

    measured = steady(once)
    shutil.rmtree(start)
    return measured
