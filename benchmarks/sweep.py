"""A sweep, against Oxigraph's own dump of the graphs that the sweep reads."""

import json
import sys
from pathlib import Path

from benchmarks.measure import freshgraph, measure
from benchmarks.report import Report

# The dump is thrown away as it is made, so that the disk costs it nothing.
_DUMP = """
import sys, pyoxigraph as ox
store = ox.Store(sys.argv[1])
with open("/dev/null", "wb") as out:
    for graph in store.named_graphs():
        if not graph.value.endswith("/meta"):
            store.dump(out, ox.RdfFormat.N_TRIPLES, from_graph=graph)
"""


def run(report: Report, project: Path) -> None:
    # Neither side should be the one that finds the store's files cold.
    for file in (project / "state/graph").iterdir():
        file.read_bytes()
    swept = freshgraph("--project", project, "reconcile", "--json")
    dump = measure(sys.executable, "-c", _DUMP, project / "state/graph")
    report.row("sweep", swept, dump.seconds, ratio=2, memory_gb=2)
    counts = json.loads(swept.stdout)["sources"]["crm"]
    report.check(f"  counts {list(counts.values())}", "all 0", not any(counts.values()))
