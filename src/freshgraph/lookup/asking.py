"""SPARQL over another time, in a store that is made for the one query."""

import pyoxigraph as ox

from freshgraph import progress
from freshgraph.compiler.names import Names
from freshgraph.engine.sql import Sql
from freshgraph.ledger.draft import Draft
from freshgraph.quadify.nquads import nquads
from freshgraph.resolve.weave import projection
from freshgraph.targets.oxigraph import bulk_load
from freshgraph.targets.query import Answer, answer_of, evaluate, has_keyword

IN_MEMORY_VALUES = 1_000_000


def ask(draft: Draft, sparql: str, names: Names, prefixes: dict[str, str]) -> Answer:
    evaluate(ox.Store(), sparql, names.current, prefixes)  # A slip should not wait for the graph to be made.
    only_current = not has_keyword(sparql, "(GRAPH|FROM)")
    values = sum(sum(draft.state(source).values.values()) for source in draft.sources)
    small = values * (1 if only_current else 3) <= IN_MEMORY_VALUES
    store = ox.Store() if small else ox.Store(draft.engine.scratch / "store")
    with progress.counted("Making the graph of that time") as count:
        for quads in projection(draft, only_current=only_current):
            wanted = Sql(f"FROM ({quads}) WHERE part = 'current'") if only_current else quads
            bulk_load(store, nquads(draft.engine, wanted, count))
    return answer_of(evaluate(store, sparql, names.current, prefixes))
