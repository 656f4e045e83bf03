"""`PROJECT` matches every record and writes the tables; `PROJECT DAY` refreshes crm. Both time the matching."""

import json
import sys
import time

import freshgraph
from freshgraph.engine.duck import open_engine
from freshgraph.engine.sql import Sql
from freshgraph.ledger.draft import Draft
from freshgraph.resolve.kinds import Kind
from freshgraph.resolve.matching.rematch import Nudge, Rematch

figures, run = {"seconds": 0.0}, Rematch.run


def timed(*arguments: object) -> bool:
    began = time.perf_counter()
    matched = run(*arguments)
    figures["seconds"] += time.perf_counter() - began
    return matched


Rematch.run = timed
project = freshgraph.Project(sys.argv[1])
if sys.argv[2:]:
    project.refresh("crm", sys.argv[2])
else:
    with open_engine(project.config.settings.memory) as engine:
        kind = Kind(Draft(project.ledger, engine), "company")
        kind.state.rules = project.config.rules["company"]
        Rematch(kind, new_rules=True).run(Sql(""), Nudge())
        figures["entities"] = engine.value(f"SELECT count(*) FROM {kind.members} WHERE slot = entity")
print(json.dumps(figures))
