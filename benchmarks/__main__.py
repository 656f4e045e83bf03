import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import morph, pages, pipeline, sweep
from benchmarks.measure import Report

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("--rows", type=int, nargs="+", default=[10_000, pipeline.FULL_SIZE])
arguments = parser.parse_args()

work = Path(".bench").resolve()
morph_python = morph.install(work / "morph")
report = Report()
for rows in arguments.rows:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        project = pipeline.run(report, Path(folder), morph_python, rows)
        sweep.run(report, project, has_targets=rows >= pipeline.FULL_SIZE)
    print()
with tempfile.TemporaryDirectory(dir=work) as folder:
    pages.run(report, Path(folder))
sys.exit("Missed: " + "; ".join(report.missed) if report.missed else 0)
