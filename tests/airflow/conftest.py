from collections import defaultdict
from types import SimpleNamespace

import pytest


@pytest.fixture
def all_dags(ws):
    """Parses the workspace. Airflow is imported only now, once its home is a temporary folder."""
    from freshgraph.airflow.dags import build_dags

    return lambda **options: build_dags(ws.root, **options)


@pytest.fixture
def dags(all_dags):
    """Without those that every project has."""
    common = {"monitoring", "erasure"}
    return lambda **options: {name: dag for name, dag in all_dags(**options).items() if not common & dag.tags}


@pytest.fixture
def signals():
    from airflow.sdk import exceptions

    return SimpleNamespace(fail=exceptions.AirflowFailException, skip=exceptions.AirflowSkipException)


@pytest.fixture
def execute(all_dags):
    """Runs one monitoring task with a stand-in for its context. A sweep needs its `source`."""

    def execute(name, task_id, source=None, run_type="manual", **conf):
        task = all_dags()[f"freshgraph_{name}"].get_task(task_id)
        run = SimpleNamespace(run_type=run_type, conf=conf)
        context = {"dag_run": run, "outlet_events": defaultdict(SimpleNamespace)}
        return (task.unmap({"source": source}) if source else task).execute(context)

    return execute
