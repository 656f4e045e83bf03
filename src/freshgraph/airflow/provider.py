"""What Airflow lists about this provider. Every Airflow process imports this, so it imports nothing."""

from typing import Any


def get_provider_info() -> dict[str, Any]:
    ours = {"integration-name": "freshgraph"}
    operators = [f"freshgraph.airflow.{module}" for module in ("operators", "monitor_operators", "erase_dag")]
    return {
        "package-name": "freshgraph",
        "name": "freshgraph",
        "description": "DAGs that keep an RDF knowledge graph in step with its sources.",
        "integrations": [ours | {"tags": ["software"]}],
        "operators": [ours | {"python-modules": operators}],
        "triggers": [ours | {"python-modules": ["freshgraph.airflow.triggers"]}],
    }
