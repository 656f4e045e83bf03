"""The Airflow edge: the only part of freshgraph that imports Airflow."""
