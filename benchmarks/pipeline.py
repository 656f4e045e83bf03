"""A refresh into embedded Oxigraph, against Morph-KGC plus a full load."""

import json
import shutil
import sys
from pathlib import Path

from benchmarks.bench import Bench, link
from benchmarks.dataset import DAYS, write_project
from benchmarks.measure import Measurement, freshgraph, measure
from benchmarks.quadify import morph_on_companies

SMALL_SIZE, FULL_SIZE = 10_000, 1_000_000
_BULK_LOAD = "import sys, pyoxigraph as ox; ox.Store(sys.argv[1]).bulk_load(path=sys.argv[2])"


def run(bench: Bench, folder: Path) -> None:
    report = bench.report
    for rows, ratio in {bench.size(SMALL_SIZE): 0, bench.size(FULL_SIZE): 20}.items():
        mapped, quads = bench.once(morph_on_companies, rows)
        rebuild = mapped.seconds + measure(sys.executable, "-c", _BULK_LOAD, folder / "store", quads).seconds
        shutil.rmtree(folder / "store")

        _, (first, changed, unchanged) = bench.once(_refreshed, rows)
        report.row(f"first load, {rows:,} rows (twice the quads: current too)", first)
        report.row(f"refresh, 2 % of {rows:,} changed: Morph-KGC and a load", changed, rebuild, ratio)
        before, after = json.loads(changed.stdout), json.loads(unchanged.stdout)
        count = before["sources"]["crm"]["changed"]
        report.check(f"  {count:,} records changed", "2 %", count == rows // 50)
        report.row("refresh, nothing changed", unchanged, rebuild)
        idle = (after["added"], after["removed"], after["generation"]) == (0, 0, before["generation"])
        report.check(f"  {after['added']} quads added, {after['removed']} removed", "none written", idle)
        report.point("refresh, 2 % changed", rows, changed.seconds)
        report.point("Morph-KGC and a full load", rows, rebuild)


def largest_project(bench: Bench) -> Path:
    return bench.once(_refreshed, bench.size(FULL_SIZE))[0]


def _refreshed(bench: Bench, rows: int) -> tuple[Path, list[Measurement]]:
    write_project(project := bench.shared / f"pipeline-{rows}")
    for day in DAYS:
        link(bench.companies(rows, changed=day != DAYS[0]), project / f"data/{day}.parquet")
    return project, [freshgraph("--project", project, "refresh", "--date", day, "--json") for day in DAYS]
