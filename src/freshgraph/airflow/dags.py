"""Every DAG of a project, from its config files alone: no database, network or engine."""

import os
from pathlib import Path
from typing import Any

from airflow.sdk import DAG

from freshgraph.airflow.broken_dag import broken_project_dag, broken_source_dag
from freshgraph.airflow.erase_dag import erase_dag
from freshgraph.airflow.monitor_dags import monitor_dags
from freshgraph.airflow.schedules import triggers_itself
from freshgraph.airflow.source_dag import source_dag
from freshgraph.config.project import PROJECT_VARIABLE, ProjectConfig, load_project
from freshgraph.errors import UsageError


def build_dags(
    default_project: str | os.PathLike[str], *, default_args: dict[str, Any] | None = None
) -> dict[str, DAG]:
    """The DAGs by id, for a DAG file to put in its globals.

    The project is the folder that FRESHGRAPH_PROJECT names, or else `default_project`.
    `default_args` go to every task, for instance `retries`, `pool` or `on_failure_callback`.
    """
    default_args = default_args or {}
    try:
        config = load_project(Path(os.environ.get(PROJECT_VARIABLE) or default_project).resolve())
    except (UsageError, OSError) as error:
        dags = [broken_project_dag(str(error), default_args)]
    else:
        dags = [_source_or_broken(config, source, default_args) for source in config.mappings]
        dags += [broken_source_dag(name, str(error), default_args) for name, error in config.broken.items()]
        dags += [*monitor_dags(config, default_args), erase_dag(config, default_args)]
    return {dag.dag_id: dag for dag in dags}


def _source_or_broken(config: ProjectConfig, source: str, default_args: dict[str, Any]) -> DAG:
    if triggers_itself(source, config.mappings):
        cause = f"each run of {source} would trigger another, without end."
        remedy = "Take its own asset, and those of the sources that wait for it, out of the schedule."
    else:
        try:
            return source_dag(config, config.mappings[source], default_args)
        except ValueError as error:
            # Airflow has rules of its own for assets, and an escaping error would lose every DAG in the file.
            cause, remedy = f"Airflow refuses this mapping: {error}", "Check the assets in the schedule."
    problem = config.documents[source].problem(("schedule",), cause, remedy)
    return broken_source_dag(source, str(problem), default_args)
