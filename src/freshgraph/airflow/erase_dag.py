"""The DAG that a person triggers to erase a record."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from airflow.sdk import DAG, Context, Param
from airflow.sdk.exceptions import AirflowSkipException

from freshgraph.airflow.operators import ProjectOperator
from freshgraph.airflow.schedules import PREFIX
from freshgraph.airflow.source_dag import RETRIES
from freshgraph.config.project import ProjectConfig
from freshgraph.errors import UsageError

if TYPE_CHECKING:
    from freshgraph.api.project import Project

_DOCS = """
Removes one record, and all that came of it, from the ledger and every target. **It cannot be undone.**

1. Trigger it without *Erase for good*. The log of `preview` says what would go.
2. Trigger it again with that ticked, and a reason.

While a target is down, `erase` retries and then fails. The erasure stays open, and `freshgraph_health` finishes it.

Airflow keeps a run's parameters, and with them the key. Delete both runs when they are done.
"""
# OpenLineage's events carry a run's parameters, and so would hand the key to another system. This is what its
# extend_global_openlineage_emission_policy sets, which may be installed on the workers alone. `const` hides the field.
_NO_LINEAGE = {"_openlineage_emission_policy": Param({"emit": False}, const={"emit": False})}


class PreviewOperator(ProjectOperator):
    """Logs what would go, in figures: Airflow keeps logs and results, so neither names a record."""

    def work(self, project: Project, context: Context) -> dict[str, Any]:
        source, key = _record(context)
        found = project.preview_erasure(source, *key)
        figures = asdict(found) | {"records": len(found.records), "staying": len(found.staying)}
        self.log.info("\n".join(found.figures))
        return figures


class EraseOperator(ProjectOperator):
    def work(self, project: Project, context: Context) -> list[str]:
        run = context["dag_run"]
        if (run.conf or {}).get("confirm") is not True:
            raise AirflowSkipException('Nothing was erased. To go ahead, trigger it with "Erase for good" ticked.')
        source, key = _record(context)
        by = getattr(run, "triggering_user_name", None) or f"Airflow run {run.run_id}"
        return project.erase(source, *key, reason=str((run.conf or {}).get("reason") or ""), by=by).erasures


def erase_dag(config: ProjectConfig, default_args: dict[str, Any]) -> DAG:
    dag = DAG(
        PREFIX + "erase",
        schedule=None,
        description="Erases one record from the ledger and every target, for good.",
        doc_md=_DOCS,
        is_paused_upon_creation=False,
        default_args={"owner": "freshgraph", **RETRIES, **default_args},
        tags={"freshgraph", "erasure"},
        auto_register=False,
        params={
            "source": Param("", type="string", title="Source", examples=sorted(config.mappings)),
            "key": Param([], type="array", title="Key", description="A composite key has a line for each part."),
            "reason": Param("", type=["null", "string"], title="Reason", description="Name a ticket, not a person."),
            "confirm": Param(False, type="boolean", title="Erase for good"),
            **_NO_LINEAGE,
        },
    )
    preview = PreviewOperator(task_id="preview", root=config.root, dag=dag)
    EraseOperator(task_id="erase", root=config.root, dag=dag).set_upstream(preview)
    return dag


def _record(context: Context) -> tuple[str, list[str]]:
    asked = context["dag_run"].conf or {}
    if not (asked.get("source") and asked.get("key")):
        raise UsageError('Give the parameters "source" and "key".')
    return str(asked["source"]), list(map(str, asked["key"]))
