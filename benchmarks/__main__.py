import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.flat import GENERATIONS
from benchmarks.measure import Failed
from benchmarks.parts import PARTS
from benchmarks.report import Report

names = dict.fromkeys(name for part in PARTS for name in (part.partition(".")[0], part))
parser = argparse.ArgumentParser(
    prog="python -m benchmarks", epilog=f"Parts: {', '.join(names)}. A name without a dot takes all that start with it."
)
parser.add_argument("--only", nargs="+", choices=names, default=list(names), metavar="PART")
parser.add_argument("--skip", nargs="+", choices=names, default=[], metavar="PART")
parser.add_argument("--scale", type=float, default=1, help="the share of their full size; the targets are meant for 1")
parser.add_argument("--generations", type=int, help=f"for flat.generations; by default {GENERATIONS:,} times the scale")
parser.add_argument(
    "--reuse", action="store_true", help="keep the ledgers that flat and as_of start from, and use those kept"
)
arguments = parser.parse_args()
if arguments.scale <= 0:
    parser.error("--scale must be above 0")
(work := Path(".bench").resolve()).mkdir(exist_ok=True)
generations = arguments.generations or round(GENERATIONS * arguments.scale)
report = Report()

with tempfile.TemporaryDirectory(dir=work) as shared:
    os.environ |= {"AIRFLOW_HOME": f"{shared}/airflow", "DO_NOT_TRACK": "1", "RUNTIME__DLTHUB_TELEMETRY": "false"}
    bench = Bench(report, work, Path(shared), arguments.scale, generations, arguments.reuse)
    for part, run in PARTS.items():
        called = {part, part.partition(".")[0]}
        if called.isdisjoint(arguments.only) or not called.isdisjoint(arguments.skip):
            continue
        began = time.perf_counter()
        with tempfile.TemporaryDirectory(dir=shared) as folder:
            try:
                run(bench, Path(folder))
            except Failed as failure:
                report.failure(part, failure)
        report.save(part, arguments.scale, seconds := time.perf_counter() - began)
        print(f"({part} took {seconds:.0f} s)\n", flush=True)
sys.exit("Missed: " + "; ".join(report.missed) if report.missed else 0)
