"""`PROJECT` times what a DAG file does, freshgraph's imports included. A DAG processor has loaded Airflow by then."""

import json
import sys
import time

from airflow.sdk import DAG, BaseOperator  # noqa: F401

began = time.perf_counter()
from freshgraph.airflow.dags import build_dags  # noqa: E402

dags = build_dags(sys.argv[1])
seconds = time.perf_counter() - began
reads = sorted(dag.get_task("extract").source for dag in dags.values() if dag.has_task("extract"))
print(json.dumps({"seconds": seconds, "reads": reads}))
