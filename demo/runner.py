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
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from demo.instance import Instance

LOG = "dag-runs"


@contextmanager
def dag_runner(instance: Instance) -> Iterator[Callable[[str, datetime], dict[str, Any]]]:
    """Yields `run(dag_id, logical_date)`, which returns what each task returned, or raises."""
    instance.migrate()
    setup = (instance.environment, instance.log(LOG))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _enter, setup) as child:

        def run(dag_id: str, logical_date: datetime) -> dict[str, Any]:
            returned = child.submit(_run, instance.dags, dag_id, logical_date).result()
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
    return runpy.run_path(str(folder / "freshgraph_dags.py"))


def _run(folder: Path, dag_id: str, logical_date: datetime) -> dict[str, Any] | None:
    dag = _dag_file(folder).get(dag_id)
    if dag is None:
        broken = [each.doc_md for each in _dag_file(folder).values() if "broken" in getattr(each, "tags", ())]
        print(*broken, f"There is no DAG {dag_id}.", sep="\n", flush=True)
        return None
    for task in dag.tasks:
        # Someone is watching: fail now, not after a quarter of an hour of retries.
        task.retries = 0
    run = dag.test(logical_date=logical_date, run_after=logical_date)
    # Airflow's imports leave so many objects that collecting garbage among them is a good part of each run.
    gc.freeze()
    if run.state != "success":
        return None
    return {task.task_id: task.xcom_pull(task_ids=task.task_id) for task in run.get_task_instances()}
