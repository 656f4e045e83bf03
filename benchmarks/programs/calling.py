"""`Python|task CASES` does each case of a JSON file through that interface, and writes their times over the file.

All is in one process, whose start-up is left out: the command line's times show what that costs.
"""

import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

from freshgraph import Project
from freshgraph.airflow.connections import find_database
from freshgraph.airflow.dags import build_dags
from freshgraph.airflow.monitor_operators import SweepOperator
from freshgraph.airflow.schedules import PREFIX


def by_python(case: dict) -> float:
    began = time.perf_counter()
    result = getattr(Project(case["project"]), case["method"])(*case["arguments"], **case["keywords"])
    if isinstance(result, Iterator):
        list(result)
    return time.perf_counter() - began


def by_task(case: dict) -> float:
    """Every task's `execute` in order, with a stand-in for the scheduler's context."""
    if case["dags"] == ["reconcile"]:
        # That DAG maps this operator over the sources, which takes a scheduler.
        runs = [[SweepOperator(task_id="sweep", root=Path(case["project"]), source="crm")]]
    else:
        dags = build_dags(case["project"])
        runs = [dags[PREFIX + name].topological_sort() for name in case["dags"]]
    returned: dict[str, object] = {}
    run = SimpleNamespace(
        run_id="bench", run_type="manual", logical_date=None, run_after=datetime.now(UTC), conf=case["conf"]
    )
    ti = SimpleNamespace(xcom_pull=lambda task_ids: returned[task_ids])
    began = time.perf_counter()
    for tasks in runs:
        for task in tasks:
            returned[task.task_id] = task.execute(
                {"dag_run": run, "ti": ti, "outlet_events": defaultdict(SimpleNamespace)}
            )
    return time.perf_counter() - began


call, file = {"Python": by_python, "task": by_task}[sys.argv[1]], Path(sys.argv[2])
os.environ.pop("FRESHGRAPH_PROJECT", None)  # It would override each case's project.
find_database("bench")  # Loads the provider, which is start-up too.
seconds = {}
for case in json.loads(file.read_text()):
    os.chdir(case["project"])
    seconds[case["title"]] = call(case)
file.write_text(json.dumps(seconds))
