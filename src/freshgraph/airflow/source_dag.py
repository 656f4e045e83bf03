"""The DAG of one source: extract, quadify, then a load for each target."""

import os
from datetime import timedelta
from typing import Any

from airflow.sdk import DAG, BaseOperator, Param

from freshgraph.airflow.docs import source_docs
from freshgraph.airflow.operators import (
    EXTRACT,
    QUADIFY,
    AnnounceOperator,
    ExtractOperator,
    LoadOperator,
    QuadifyOperator,
)
from freshgraph.airflow.schedules import ALL_BUT_BACKFILL, PREFIX, source_asset, timetable
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig

WAITING_RUNS = 64
EXTRACTS_AT_ONCE = 4
RETRIES = {
    "retries": 4,
    "retry_delay": timedelta(minutes=1),
    "retry_exponential_backoff": 2.0,
    "max_retry_delay": timedelta(minutes=15),
}


def source_dag(config: ProjectConfig, mapping: Mapping, default_args: dict[str, Any]) -> DAG:
    source, targets = mapping.source_name, list(config.settings.targets)
    has_past = mapping.extract.has_past
    file = os.path.relpath(os.path.realpath(config.documents[source].name), config.root)
    remote = any(each.type != "oxigraph" for each in config.settings.targets.values())
    owner = {"owner": mapping.owner} if "owner" in mapping.model_fields_set else {}
    dag = DAG(
        PREFIX + source,
        description=" ".join(mapping.description.split()) or f"Keeps the graph in step with {source}.",
        doc_md=source_docs(mapping, file, targets),
        schedule=timetable(mapping.schedule),
        catchup=False,
        # Runs that overlap give the same graph, so one that waits for a store need not hold up the next extract.
        max_active_runs=WAITING_RUNS if remote else 1,
        allowed_run_types=None if has_past else ALL_BUT_BACKFILL,
        params={"date": _date_param()} if has_past else None,
        default_args={"owner": mapping.owner, **RETRIES, **default_args, **owner},
        tags={"freshgraph", mapping.extract.mode, *mapping.tags},
        auto_register=False,
    )
    cron = getattr(dag.timetable, "expression", None)
    shared: dict[str, Any] = {"dag": dag, "root": config.root, "source": source}
    extract = ExtractOperator(task_id=EXTRACT, cron=cron, max_active_tis_per_dag=EXTRACTS_AT_ONCE, **shared)
    quadify = QuadifyOperator(task_id=QUADIFY, **shared)
    loads = [LoadOperator(task_id=f"load_{target}", target=target, **shared) for target in targets]
    extract >> quadify >> loads

    last: BaseOperator
    if len(loads) == 1:
        last = loads[0]
    else:
        last = AnnounceOperator(task_id="announce", source=source, dag=dag)
        last.set_upstream(loads or quadify)
    last.add_outlets([source_asset(source)])
    return dag


def _date_param() -> Param:
    description = "Read this one UTC day and leave the watermark alone. Leave it empty for a regular run."
    return Param(None, type=["null", "string"], format="date", title="Date", description=description)
