"""A pytest plugin that gives any test's projects `engine: spark`, with every step cut into the smallest pieces.

pytest -p tests.spark.everywhere tests/model [--spark-cluster] [--rows-per-task N]
"""

import pytest

from freshgraph.api import base
from freshgraph.config.engine import SparkSettings
from freshgraph.engine.spark import engine
from tests.spark.in_process import InProcess
from tests.spark.two_executors import two_executors


def pytest_addoption(parser):
    parser.addoption("--spark-cluster", action="store_true", help="two real executors in place of the stand-in")
    parser.addoption("--rows-per-task", type=int, default=1)


@pytest.fixture(scope="session", autouse=True)
def every_project_on_spark(request):
    real = request.config.getoption("--spark-cluster")
    settings = SparkSettings(rows_per_task=request.config.getoption("--rows-per-task"), max_tasks=2)
    on_duckdb = base.Base._engine

    def on_spark(self, *, reading):
        if reading:
            return on_duckdb(self, reading=reading)
        return engine.open_spark_engine(settings, self.config.root, self.config.settings.memory)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(base.Base, "_engine", on_spark)
        if real:
            with two_executors():
                yield
        else:
            patch.setattr(engine, "Cluster", InProcess)
            yield
