"""Filling an empty store from the ledger, against the store's own bulk load of the same quads from a file."""

import sys
from pathlib import Path

import yaml

from benchmarks.dataset import BASE, DAYS, write_project, write_rows
from benchmarks.measure import freshgraph, measure
from benchmarks.report import Report

ROWS = 200_000
# Oxigraph advises optimizing after a bulk load, and without it the next writes stall. freshgraph does that too.
_OWN_LOAD = "import sys, pyoxigraph as ox; s = ox.Store(sys.argv[1]); s.bulk_load(path=sys.argv[2]); s.optimize()"


def run(report: Report, folder: Path, rows: int = ROWS) -> None:
    project, quads = folder / "project", folder / "quads.nq"
    write_project(project)
    write_rows(project / f"data/{DAYS[0]}.parquet", rows)
    (project / "freshgraph.yaml").write_text(yaml.safe_dump({"base": BASE, "targets": {}}))
    freshgraph("--project", project, "refresh", "--date", DAYS[0])
    freshgraph("--project", project, "export", "-o", quads)
    (project / "freshgraph.yaml").write_text(yaml.safe_dump({"base": BASE}))

    own = measure(sys.executable, "-c", _OWN_LOAD, folder / "store", quads)
    ours = freshgraph("--project", project, "rebuild", "graph")
    report.row(f"first load, {rows:,} rows", ours, own.seconds, ratio=1 / 1.25)
