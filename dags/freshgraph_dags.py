"""An Airflow DAG for each mapping in FRESHGRAPH_PROJECT, or else in the include/ folder beside dags/."""

from pathlib import Path

from freshgraph.airflow.dags import build_dags

globals().update(build_dags(Path(__file__).parent.parent / "include"))
