"""The Python API. The command line, the Airflow tasks and the pages call nothing else."""
