"""A year's `backfill` of a small source into embedded Oxigraph, against one `refresh` for each day."""

import json
from datetime import date, timedelta
from pathlib import Path
from statistics import mean

import duckdb

from benchmarks.bench import Bench, clone
from benchmarks.dataset import write_project
from benchmarks.measure import freshgraph

DAYS, ROWS, SAMPLE = 365, 500, 12


def run(bench: Bench, folder: Path) -> None:
    days = [date(2025, 1, 1) + timedelta(days=n) for n in range(max(round(DAYS * bench.scale), SAMPLE + 1))]
    write_project(whole := folder / "whole")
    (whole / "data").mkdir()
    for n, day in enumerate(days):
        # Each day another 2 % of the records change.
        edited = f"SELECT * REPLACE (employees + (id % 50 + {n}) // 50 AS employees) FROM read_parquet(?)"
        duckdb.sql(edited, params=[str(bench.companies(ROWS))]).to_parquet(str(whole / f"data/{day}.parquet"))
    single = clone(whole, folder / "single")

    ours = freshgraph("--project", whole, "backfill", "crm", "--from", days[0], "--to", days[-1], "--json")
    # The first days have the shortest history, so the estimate errs in favour of the single runs.
    first, *later = (freshgraph("--project", single, "refresh", "--date", day).seconds for day in days[: SAMPLE + 1])
    singly = first + mean(later) * (len(days) - 1)
    bench.report.row(f"backfill, {len(days)} days: single runs, estimated from {SAMPLE + 1}", ours, singly, ratio=5)
    changed = json.loads(ours.stdout)["sources"]["crm"]["changed"]
    bench.report.check(f"  {changed:,} changes", "every day's", changed == ROWS + (len(days) - 1) * ROWS // 50)
