"""A pytest plugin that gives any test's projects `engine: spark`, with every step cut into the smallest pieces.

pytest -p tests.spark.everywhere tests/model [--spark-cluster] [--rows-per-task N]
"""

import sys
from contextlib import nullcontext

import pytest

from freshgraph.api import base
from freshgraph.config.engine import SparkSettings
from freshgraph.engine.spark import engine
from freshgraph.engine.spark.cluster import Cluster
from tests.spark.in_process import InProcess
from tests.spark.two_executors import two_executors


def pytest_addoption(parser):
    parser.addoption("--spark-cluster", action="store_true", help="two real executors in place of the stand-in")
    parser.addoption("--rows-per-task", type=int, default=1)


class SparedCrashes(Cluster):
    """A test's pretended crash must not land inside PySpark, whose session outlives it."""

    def run(self, *arguments):
        crashing = sys.getprofile()
        sys.setprofile(None)
        try:
            return super().run(*arguments)
        finally:
            sys.setprofile(crashing)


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
        patch.setattr(engine, "Cluster", SparedCrashes if real else InProcess)
        with two_executors() if real else nullcontext():
            yield
