"""A relation as a tree of stages, and what comes back from running one."""

import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import duckdb

from freshgraph.config.engine import SparkSettings
from freshgraph.engine.spark.columns import Columns
from freshgraph.engine.spark.relation import Relation, Shuffle
from freshgraph.engine.spark.task import FAILED, Message, Onward, Part, Stage, stage_of
from freshgraph.errors import FreshgraphError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    stage: Stage
    earlier: list[Job]


def job_of(relation: Relation, columns: Columns, output: Onward | Path, settings: SparkSettings) -> Job:
    tasks = min(max(-(-relation.rows // settings.rows_per_task), 1), settings.max_tasks) if relation.spread else 1
    earlier = [
        job_of(each.source, each.columns, Onward(each.name, each.keys, each.to_all, tasks), settings)
        for each in relation.inputs
        if isinstance(each, Shuffle)
    ]
    return Job(stage_of(relation, columns, tasks, settings.task_memory, output), earlier)


def parts_from(messages: Iterable[Message]) -> list[Part]:
    """Raises what a task raised."""
    parts, failure = [], None
    for task, topic, file, rows, body in messages:
        if topic == FAILED:
            failure = _error(*json.loads(body))
        else:
            log.debug("Task %d wrote %d rows on %s.", task, rows, body.decode())
            parts.append(Part(Path(file), rows))
    if failure:
        for part in parts:
            part.file.unlink(missing_ok=True)
        raise failure
    return parts


def _error(kind: str, message: str) -> Exception:
    if kind == duckdb.OutOfMemoryException.__name__:
        return FreshgraphError(
            "A Spark task needed more memory than it is allowed; nothing was changed by it. "
            'Under "spark:" in freshgraph.yaml, raise "task_memory:" or lower "rows_per_task:".'
        )
    error: Exception = getattr(duckdb, kind, FreshgraphError)(message)
    return error
