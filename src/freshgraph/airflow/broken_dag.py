"""The DAG that stands in for config that cannot be used, and fails until it is mended."""

import hashlib
import re
from typing import Any

from airflow.sdk import DAG

from freshgraph.airflow.docs import broken_docs
from freshgraph.airflow.operators import ProblemsOperator
from freshgraph.airflow.schedules import PREFIX, cron_timetable
from freshgraph.config.mapping import RESERVED_NAMES


def broken_source_dag(name: str, problems: str, default_args: dict[str, Any]) -> DAG:
    """Takes the source's own DAG id where it can, so that its history and alerts carry on."""
    usable = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:100]
    if usable != name or name in ("", *RESERVED_NAMES):
        # No source name has a dot, so this displaces no other DAG.
        usable += "." + hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]
    return _failing_dag(PREFIX + usable, problems, "This source is not being read.", default_args)


def broken_project_dag(problems: str, default_args: dict[str, Any]) -> DAG:
    return _failing_dag("freshgraph", problems, "No source is being read.", default_args)


def _failing_dag(dag_id: str, problems: str, consequence: str, default_args: dict[str, Any]) -> DAG:
    # A file name or a quoted value can hold characters that Airflow's database refuses.
    problems = problems.encode(errors="backslashreplace").decode().replace("\0", "\\0")
    dag = DAG(
        dag_id,
        description=f"Broken config. {consequence} The docs of this DAG list the problems.",
        doc_md=broken_docs(problems, consequence),
        schedule=cron_timetable("@hourly"),
        catchup=False,
        max_active_runs=1,
        # Paused, it would hide the fact that a working DAG has gone.
        is_paused_upon_creation=False,
        default_args={"owner": "freshgraph", **default_args},
        tags={"freshgraph", "broken"},
        auto_register=False,
    )
    ProblemsOperator(task_id="report_problems", problems=problems, retries=0, dag=dag)
    return dag
