"""What the worker's Python must read, it reads a batch at a time."""

from freshgraph.config.matching import Matching
from freshgraph.engine.duck import open_engine
from freshgraph.engine.sql import Sql
from freshgraph.resolve.matching import contest
from freshgraph.targets.oxigraph import OxigraphTarget
from tests.promises.helpers import DAY1, table
from tests.spark.in_process import InProcess
from tests.spark.test_planner import on_spark

# Each cluster is a chain of three records whose ends are kept apart, so its weaker link gives way.
CHAINS = """
SELECT 3 * range AS root, root + x AS a, root + y AS b, score::DOUBLE AS score, 'crm/' || a AS l, 'crm/' || b AS r
FROM range(10), (VALUES (0, 1, 0.8), (1, 2, 0.9), (0, 2, NULL)) AS v(x, y, score)
"""


def test_contests_are_settled_as_their_links_arrive(monkeypatch):
    monkeypatch.setattr(contest, "ROWS_AT_ONCE", 4)
    read, read_by_then = [], []
    with open_engine() as worker:
        (engine := on_spark(worker)).table("chains", CHAINS)
        stream, settle = engine.stream, contest.settle_contest
        monkeypatch.setattr(engine, "stream", lambda *a: (read.append(len(b)) or b for b in stream(*a)))
        monkeypatch.setattr(contest, "settle_contest", lambda *a: read_by_then.append(sum(read)) or settle(*a))
        settled = contest.settle_contests(engine, Sql("FROM chains ORDER BY root"), Matching.model_construct())
        assert engine.rows(f"FROM {settled} ORDER BY n") == [(n + 2, n + 1) for n in range(0, 30, 3)]
    assert all(rows <= 3 * nth + 4 for nth, rows in enumerate(read_by_then, 1))


def test_a_sweep_asks_about_a_bounded_number_of_subjects(ws, monkeypatch):
    ws.mapping()
    ws.snapshot(DAY1, table(*(f"{n},Acme {n}" for n in range(10))))
    ws.settings(engine="spark")
    monkeypatch.setattr("freshgraph.engine.spark.engine.Cluster", InProcess)
    for name, value in {"FACTS_PER_REQUEST": 4, "LOOK_UP_COST": 0, "SHORT_HISTORY": 0}.items():
        monkeypatch.setattr(f"freshgraph.health.readback.{name}", value)
    asked, write_facts = [], OxigraphTarget.write_facts
    monkeypatch.setattr(OxigraphTarget, "write_facts", lambda *a: asked.append(a[2].split()) or write_facts(*a))
    counts = ws.project.reconcile().sources["crm"]
    assert (counts.missing_in_graph, counts.missing_in_source, counts.different) == (0, 0, 0)
    assert max(map(len, asked)) <= 4 and sum(map(len, asked)) == 20
