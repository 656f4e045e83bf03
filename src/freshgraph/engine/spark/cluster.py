"""The Spark session, and jobs on it. Only the DataFrame API is used, which Spark Connect also has."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from freshgraph.config.engine import SparkSettings
from freshgraph.engine.spark.columns import Columns
from freshgraph.engine.spark.job import Job, job_of, parts_from
from freshgraph.engine.spark.relation import Relation
from freshgraph.engine.spark.task import MESSAGE, START, Part
from freshgraph.errors import FreshgraphError, TransientError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_DEFAULTS = {
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.adaptive.enabled": "false",  # It can change nothing here, and submits each stage apart.
}


class Cluster:
    def __init__(self, settings: SparkSettings) -> None:
        if not find_spec("pyspark"):
            raise FreshgraphError('"engine: spark" needs PySpark. Install freshgraph[spark], and Java 17 or later.')
        self._settings = settings

    def run(self, relation: Relation, columns: Columns, folder: Path) -> list[Part]:
        job = job_of(relation, columns, folder, self._settings)
        with self._explained():
            reports = self._frame(job).collect()  # One for each task: a file's name and a count.
        return parts_from(map(tuple, reports))

    def _frame(self, job: Job) -> DataFrame:
        tasks = job.stage.tasks
        starts = ["CAST(id AS INT) AS task", f"'{START}' AS topic", "'' AS file", "0L AS start", "X'' AS body"]
        messages = self._session.range(0, tasks, 1, tasks).selectExpr(*starts)
        for earlier in job.earlier:
            messages = messages.union(self._frame(earlier))
        if job.earlier:
            messages = messages.repartitionById(tasks, "task")
        return messages.mapInArrow(job.stage, MESSAGE)

    @cached_property
    def _session(self) -> SparkSession:
        """Started by the first step that needs it, and kept until the process ends. One that is running is used."""
        from pyspark.sql import SparkSession

        settings, builder = self._settings, SparkSession.builder.appName("freshgraph")
        if not settings.remote and (running := SparkSession.getActiveSession()):
            return running
        if settings.is_local:
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        if settings.remote:
            builder = builder.remote(settings.remote)
        elif settings.master:
            builder = builder.master(settings.master)
        return builder.config(map={**({} if settings.remote else _DEFAULTS), **settings.conf}).getOrCreate()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException

        where = f"Spark at {self._settings.address}"
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # No task uses it.
                yield
        except (PySparkException, Py4JError, ConnectionError) as error:
            if "ModuleNotFoundError" in (cause := str(error).strip()):
                raise FreshgraphError(
                    f"{where}: an executor's Python lacks freshgraph or a package that it needs. Install the worker's "
                    'versions there, and name that Python in "spark.pyspark.python" under "spark: conf:".'
                ) from error
            if "JAVA_GATEWAY_EXITED" in cause:
                raise FreshgraphError(
                    f"{where} did not start; its own words are above. It needs Java 17 or later, on the PATH or at "
                    'JAVA_HOME, and a "master:" that it knows.'
                ) from error
            raise TransientError(
                f"{where} failed: {cause[:600]}\nNothing already stored is lost. Mend that and run again."
            ) from error
