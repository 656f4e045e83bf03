"""Runs DAGs one at a time with `dag.test()`, which needs no server.

They run in one child process, which keeps Airflow's settings and its chatter away from the caller.
"""

import functools
import gc
import multiprocessing
import os
import runpy
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import time_machine

from demo.instance import Instance

LOG = "dag-runs"
RunDag = Callable[..., dict[str, Any]]


@contextmanager
def dag_runner(instance: Instance) -> Iterator[RunDag]:
    """Yields `run(dag_id, logical_date, ago=..., **conf)`, which returns what each task returned, or raises.

    `ago` sets the clock back for that run. Read today, rows of last week would rightly count as a week late.
    """
    instance.migrate()
    setup = (instance.environment, instance.log(LOG))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _enter, setup) as child:

        def run(dag_id: str, logical_date: datetime, ago: timedelta = timedelta(0), **conf: object) -> dict[str, Any]:
            returned = child.submit(_run, instance.dags, dag_id, logical_date, ago, conf).result()
            if returned is None:
                raise instance.failure(f"{dag_id} failed for {logical_date:%Y-%m-%d}", LOG)
            return returned

        yield run


def _enter(environment: dict[str, str], log: Path) -> None:
    # On Ctrl-C the caller lets the current run finish, so that none is left marked as running.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.clear()
    os.environ.update(environment)
    with log.open("wb") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())


@functools.cache
def _dag_file(folder: Path) -> dict[str, Any]:
    found = runpy.run_path(str(folder / "freshgraph_dags.py"))
    for task in (task for each in found.values() for task in getattr(each, "tasks", ())):
        # Someone is watching: fail now, not after a quarter of an hour of retries.
        task.retries = 0
    return found


def _run(
    folder: Path, dag_id: str, logical_date: datetime, ago: timedelta, conf: dict[str, object]
) -> dict[str, Any] | None:
    dag = _dag_file(folder).get(dag_id)
    if dag is None:
        broken = [each.doc_md for each in _dag_file(folder).values() if "broken" in getattr(each, "tags", ())]
        print(*broken, f"There is no DAG {dag_id}.", sep="\n", flush=True)
        return None
    with time_machine.travel(time.time() - ago.total_seconds()):
        run = dag.test(logical_date=logical_date, run_after=logical_date, run_conf=conf)
    _stop_registering()
    # Airflow's imports leave so many objects that collecting garbage among them is a good part of each run.
    gc.freeze()
    if run.state != "success":
        return None
    returned: dict[str, Any] = {}
    for task in sorted(run.get_task_instances(), key=lambda task: task.map_index):
        value = task.xcom_pull(task_ids=task.task_id, map_indexes=task.map_index)
        returned[task.task_id] = value if task.map_index < 0 else [*returned.get(task.task_id, ()), value]
    return returned


@functools.cache
def _stop_registering() -> None:
    """`dag.test()` writes every DAG to the database on every call, a fifth of its time. Once is enough."""
    mock.patch("airflow.dag_processing.dagbag.sync_bag_to_db").start()
