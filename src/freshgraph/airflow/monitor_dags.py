"""The DAGs that watch the graph: a sweep for each cadence, the health check and upkeep."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, CronTriggerTimetable, Param

from freshgraph.airflow.docs import CATALOG_DOCS, HEALTH_DOCS, MAINTENANCE_DOCS, sweep_docs
from freshgraph.airflow.monitor_operators import (
    CatalogOperator,
    CatchUpOperator,
    CheckOperator,
    MaintainOperator,
    NotifyOperator,
    SweepOperator,
)
from freshgraph.airflow.schedules import ALL_BUT_BACKFILL, PREFIX, sweep_asset
from freshgraph.airflow.source_dag import RETRIES
from freshgraph.config.project import ProjectConfig
from freshgraph.config.values import PRESETS
from freshgraph.extract.full_read import is_swept

WEEKLY = "@weekly"
NOTIFY_LIMIT = timedelta(minutes=5)
CATCH_UP_LIMIT = timedelta(minutes=30)
_SPELLING = str.maketrans({" ": "_", "*": "x", "/": "every", ",": "and", "#": "nth", "?": "any"})


def monitor_dags(config: ProjectConfig, default_args: dict[str, Any]) -> list[DAG]:
    cadences: dict[str, list[str]] = {WEEKLY: []}
    for source, mapping in sorted(config.mappings.items()):
        if is_swept(mapping) and config.settings.targets:
            cadences.setdefault(_cadence(mapping.reconcile), []).append(source)
    sweeps = [_sweep_dag(config, cadence, sources, default_args) for cadence, sources in cadences.items()]
    catalog = [_catalog_dag(config, default_args)] if "catalog" in config.settings.model_fields_set else []
    return [*sweeps, _health_dag(config, default_args), _maintenance_dag(config, default_args), *catalog]


def _cadence(cron: str) -> str:
    """One spelling for each, so that "0 0 * * 0" joins the weekly sweep."""
    plain = " ".join(cron.lower().split())
    return next((preset for preset, meaning in PRESETS.items() if meaning == plain), plain)


def _sweep_name(cadence: str) -> str:
    if cadence == WEEKLY:
        return "reconcile"
    spelled = cadence.removeprefix("@").translate(_SPELLING)
    if len(spelled) > 60 or not spelled.replace("_", "").replace("-", "").isalnum():
        spelled = hashlib.sha256(cadence.encode()).hexdigest()[:12]
    # No source name has a dot, so this displaces no source's DAG.
    return f"reconcile.{spelled}"


def _sweep_dag(config: ProjectConfig, cadence: str, sources: list[str], default_args: dict[str, Any]) -> DAG:
    repair = "Add the records that are missing from the graph. Other differences always wait for review."
    date = "Date the sweep, and fill {ds}, with this UTC day. Leave it empty for a sweep of now."
    dag = _dag(
        _sweep_name(cadence),
        cadence,
        default_args,
        description="Compares each source, read afresh, with what the graph holds.",
        doc_md=sweep_docs(cadence, sources, config.settings.targets),
        params={
            "repair": Param(False, type="boolean", title="Repair", description=repair),
            "date": Param(None, type=["null", "string"], format="date", title="Date", description=date),
        },
    )
    sweeps = SweepOperator.partial(
        task_id="sweep", root=config.root, outlets=[sweep_asset()], map_index_template="{{ task.source }}", dag=dag
    ).expand(source=sources)
    _end_with_notices(dag, config, [sweeps])
    return dag


def _health_dag(config: ProjectConfig, default_args: dict[str, Any]) -> DAG:
    dag = _dag(
        "health",
        "*/10 * * * *",
        # The next run is soon, and a run that waits to retry holds it up.
        {"retries": 1, **default_args},
        description="Catches up lagging targets, checks freshness and delivers alerts.",
        doc_md=HEALTH_DOCS,
    )
    # Limited, or a load that hangs would silence the very checks that should report it.
    shared = {
        "root": config.root,
        "dag": dag,
        "execution_timeout": default_args.get("execution_timeout", CATCH_UP_LIMIT),
    }
    loads = [
        CatchUpOperator(task_id=f"catch_up_{name}", target=name, retries=0, **shared)
        for name in config.settings.targets
    ]
    check = CheckOperator(task_id="check", trigger_rule="all_done", **shared)
    check.set_upstream(loads)
    _end_with_notices(dag, config, [*loads, check])
    return dag


def _maintenance_dag(config: ProjectConfig, default_args: dict[str, Any]) -> DAG:
    description = "Checkpoints the ledger and removes files that it no longer needs."
    dag = _dag("maintenance", "30 3 * * *", default_args, description=description, doc_md=MAINTENANCE_DOCS)
    MaintainOperator(task_id="maintain", root=config.root, dag=dag)
    return dag


def _catalog_dag(config: ProjectConfig, default_args: dict[str, Any]) -> DAG:
    dag = _dag(
        "catalog.publish" if "catalog" in {**config.mappings, **config.broken} else "catalog",
        "*/10 * * * *",
        {"retries": 1, **default_args},
        description="Inventories the sources whose trigger or sweep is due, and publishes the catalog.",
        doc_md=CATALOG_DOCS,
    )
    _end_with_notices(dag, config, [CatalogOperator(task_id="publish", root=config.root, dag=dag)])
    return dag


def _dag(name: str, cron: str, default_args: dict[str, Any], **details: Any) -> DAG:
    return DAG(
        PREFIX + name,
        # A new DAG waits for its next tick, so that installing freshgraph starts no full read.
        schedule=CronTriggerTimetable(cron, timezone="UTC", run_immediately=timedelta(minutes=10)),
        catchup=False,
        max_active_runs=1,
        # Each looks at the present, whatever the run's date.
        allowed_run_types=ALL_BUT_BACKFILL,
        # Paused, they would look just like a graph with nothing wrong.
        is_paused_upon_creation=False,
        default_args={"owner": "freshgraph", **RETRIES, **default_args},
        tags={"freshgraph", "monitoring"},
        auto_register=False,
        **details,
    )


def _end_with_notices(dag: DAG, config: ProjectConfig, tasks: Sequence[Any]) -> None:
    # Limited, since a notifier that hangs holds the lock that every other delivery waits for.
    notify = NotifyOperator(
        task_id="notify", root=config.root, trigger_rule="all_done", execution_timeout=NOTIFY_LIMIT, dag=dag
    )
    notify.set_upstream(tasks)
    # A run takes the state of its last tasks, so `notify` alone would turn a failed run green.
    EmptyOperator(task_id="none_failed", trigger_rule="none_failed", dag=dag).set_upstream(tasks)
