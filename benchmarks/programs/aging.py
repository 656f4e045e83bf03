"""`PROJECT RECORDS GENERATION` brings a ledger to that generation by real watermark runs of ten changed rows each."""

import sys
from pathlib import Path

import freshgraph
from benchmarks.changes import write_change

RUNS_A_DAY = 48

root, records, goal = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
project = freshgraph.Project(root)
while (generation := project.ledger.head().generation) < goal:
    write_change(root, records, 10, generation)
    if not project.refresh().sources["crm"].changed:
        sys.exit(f"The run after generation {generation} changed nothing.")
    if generation % RUNS_A_DAY == 0:
        project.maintain()  # As Airflow does daily.
