"""`--help`, and the parse of 200 mappings into DAGs, each against `import airflow`."""

import json
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.dataset import write_project
from benchmarks.measure import freshgraph, measure, median, program

MAPPINGS, RUNS = 200, 3


def run(bench: Bench, folder: Path) -> None:
    sources = [f"source_{n}" for n in range(MAPPINGS)]
    for source in sources:
        write_project(folder, source)
    importing = sys.executable, "-c", "import airflow"
    measure(*importing)  # The first import sets up Airflow's home.
    rounds = [(measure(*importing), freshgraph("--help"), program("parsing", folder)) for _ in range(RUNS)]
    airflow, helped, whole = (median(list(runs)) for runs in zip(*rounds, strict=True))
    parsed = json.loads(whole.stdout.splitlines()[-1])

    report = bench.report
    report.row("--help: import airflow", helped, airflow.seconds, at_most=1)
    parse = replace(whole, seconds=parsed["seconds"])
    report.row(f"parse of {MAPPINGS} mappings, Airflow loaded: import airflow", parse, airflow.seconds, at_most=1)
    report.row("  that whole process, Airflow's import too", whole)
    report.check(f"  {len(parsed['reads'])} DAGs extract a source", "one for each", sorted(sources) == parsed["reads"])
