"""`show --as-of` for one record of a large source, against the same of a source a tenth its size."""

import json
from pathlib import Path

from benchmarks import large
from benchmarks.bench import Bench
from benchmarks.changes import write_change
from benchmarks.measure import Measurement, freshgraph, median

CHANGED = 1000
RUNS = 5


def run(bench: Bench, folder: Path) -> None:
    sizes = [max(bench.size(full), CHANGED) for full in large.SIZES]
    small, big = (_show(bench, large.copy_of(bench, rows, folder / str(n)), rows) for n, rows in enumerate(sizes))
    bench.report.row(f"show --as-of, {sizes[0]:,} records", small)
    bench.report.row(f"show --as-of, {sizes[1]:,} records", big, small.seconds, at_most=2)


def _show(bench: Bench, project: Path, records: int) -> Measurement:
    """Of a record that changed after the time asked for, and that has a parent and children."""
    write_change(project, records, CHANGED, 0)
    freshgraph("--project", project, "refresh")
    key = records // CHANGED * 111
    command = ("--project", project, "show", "crm", key, "--as-of", "2025-01-15", "--json")
    run = median([freshgraph(*command) for _ in range(RUNS)])
    [count] = json.loads(run.stdout)["facts"]["https://schema.org/numberOfEmployees"]
    bench.report.check("  the head count of that time", "not the newer one", count.startswith(f'"{key * 31 % 10000}"'))
    return run
