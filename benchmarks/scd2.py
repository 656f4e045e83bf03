"""Extract and quadify, which is a refresh with no target, against dlt's SCD2 merge of the same snapshots."""

import json
from pathlib import Path

import duckdb

from benchmarks.bench import Bench, link
from benchmarks.dataset import DAYS, write_project
from benchmarks.measure import freshgraph, measure

ROWS = 1_000_000


def run(bench: Bench, folder: Path) -> None:
    report, rows, project = bench.report, bench.size(ROWS), folder / "project"
    dlt = bench.peer("dlt"), Path(__file__).parent / "peers/dlt_merge.py", folder
    write_project(project, targets={})
    for day, title, ratio in (DAYS[0], "first load", 0), (DAYS[1], "2 % changed", 2):
        link(snapshot := bench.companies(rows, changed=day != DAYS[0]), project / f"data/{day}.parquet")
        peer = measure(*dlt, snapshot)
        ours = freshgraph("--project", project, "refresh", "--date", day, "--json")
        report.row(f"extract and quadify, {rows:,} rows, {title}: dlt", ours, peer.seconds, ratio)

    changed = json.loads(ours.stdout)["sources"]["crm"]["changed"]
    report.check(f"  {changed:,} records changed", "2 %", changed == rows // 50)
    [(employees,)] = duckdb.execute("SELECT sum(employees) FROM read_parquet(?)", [str(snapshot)]).fetchall()
    held = json.loads(measure(*dlt).stdout)
    same = held == {"live": rows, "employees": employees, "closed": changed}
    report.check(f"  dlt has {held['live']:,} live rows and closed {held['closed']:,}", "the same change", same)
