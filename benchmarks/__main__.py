import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import as_of, first_load, matching, pages, pipeline, postgres, sweep, traffic
from benchmarks.measure import Report, install_peer

PARTS = ("pipeline", "first_load", "traffic", "matching", "pages", "postgres", "as_of")
parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--rows", type=int, nargs="+", default=[10_000, pipeline.FULL_SIZE], help="for the pipeline")
parser.add_argument("--scale", type=float, default=1, help="the share of their full size, for postgres and as_of")
arguments = parser.parse_args()
(work := Path(".bench").resolve()).mkdir(exist_ok=True)
report = Report()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        yield Path(folder)
    print()


for rows in arguments.rows if "pipeline" in arguments.only else ():
    with scratch() as folder:
        project = pipeline.run(report, folder, install_peer(work / "morph"), rows)
        sweep.run(report, project, has_targets=rows >= pipeline.FULL_SIZE)
if "first_load" in arguments.only:
    with scratch() as folder:
        first_load.run(report, folder)
for rows in traffic.SIZES if "traffic" in arguments.only else ():
    with scratch() as folder:
        traffic.run(report, folder, rows)
if "matching" in arguments.only:
    with scratch() as folder:
        matching.run(report, folder, install_peer(work / "splink"))
if "pages" in arguments.only:
    with scratch() as folder:
        pages.run(report, folder)
if "postgres" in arguments.only:
    with scratch() as folder:
        postgres.run(report, folder, arguments.scale)
if "as_of" in arguments.only:
    with scratch() as folder:
        as_of.run(report, folder, arguments.scale)
sys.exit("Missed: " + "; ".join(report.missed) if report.missed else 0)
