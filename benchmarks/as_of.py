"""`show --as-of` for one record of a large source, against the same of a source a tenth its size."""

from pathlib import Path

import yaml

from benchmarks.dataset import BASE, DAYS, write_project, write_rows
from benchmarks.measure import Measurement, freshgraph, median
from benchmarks.report import Report

RECORDS = 10_000_000
RUNS = 5


def run(report: Report, folder: Path, scale: float) -> None:
    large = round(RECORDS * scale)
    small = _show(folder / "small", large // 10)
    report.row(f"show --as-of, {large // 10:,} records", small)
    report.row(f"show --as-of, {large:,} records", _show(folder / "large", large), small.seconds, ratio=1 / 2)


def _show(project: Path, records: int) -> Measurement:
    """Of a record that changed after the time asked for, and that has a parent and children."""
    write_project(project)
    (project / "freshgraph.yaml").write_text(yaml.safe_dump({"base": BASE, "targets": {}, "memory": "4GB"}))
    for day in DAYS[:2]:
        rows = write_rows(project / f"data/{day}.parquet", records, changed=day != DAYS[0])
        freshgraph("--project", project, "refresh", "--date", day)
        rows.unlink()
    key = records // 200 * 50 + 11
    return median([freshgraph("--project", project, "show", "crm", key, "--as-of", DAYS[0]) for _ in range(RUNS)])
