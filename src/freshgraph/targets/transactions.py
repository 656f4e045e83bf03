"""Changes as SPARQL quad data, cut into bounded transactions that each have the whole of every subject in them."""

from collections import defaultdict
from collections.abc import Iterator

from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, sql

# Form encoding can triple this, and Neptune takes 150 MB.
MAX_BYTES = 20_000_000

_BY_SUBJECT = """
    SELECT graph, count(*), coalesce(string_agg(triple, chr(10)) FILTER (NOT added), ''),
           coalesce(string_agg(triple, chr(10)) FILTER (added), '')
    FROM (SELECT added, graph, subject, concat(subject, ' ', predicate, ' ', object, ' .') AS triple FROM changing
          WHERE lot = $lot)
    GROUP BY graph, subject ORDER BY graph
"""


def transactions(engine: Engine, changes: Sql, max_quads: int) -> Iterator[tuple[list[str], list[str], int]]:
    """Each is what to remove, what to add, and the number of quads."""
    engine.table("changing", Sql(f"SELECT added, graph, subject, predicate, object FROM ({changes})"))
    size = engine.value("SELECT coalesce(sum(strlen(object) + 200), 0) FROM changing")
    # Joined text cannot spill to disk, so it is made a lot at a time.
    lots = size // (2 * MAX_BYTES) + 1
    engine.table("changing", "SELECT hash(subject) % $lots AS lot, * FROM changing ORDER BY lot", lots=lots)
    for lot in range(lots):
        pending: list[tuple[str, str, str]] = []
        quads = size = 0
        for graph, count, removed, added in engine.rows(sql(_BY_SUBJECT, lot=lot)):
            if pending and (quads + count > max_quads or size + len(removed) + len(added) > MAX_BYTES):
                yield *_quad_data(pending), quads
                pending, quads, size = [], 0, 0
            pending.append((graph, removed, added))
            quads, size = quads + count, size + len(removed) + len(added)
        if pending:
            yield *_quad_data(pending), quads


def _quad_data(subjects: list[tuple[str, str, str]]) -> tuple[list[str], list[str]]:
    sides: tuple[dict[str, list[str]], ...] = (defaultdict(list), defaultdict(list))
    for graph, *texts in subjects:
        for side, text in zip(sides, texts, strict=True):
            if text:
                side[graph].append(text)
    removed, added = ([f"GRAPH {g} {{ {' '.join(texts)} }}" for g, texts in side.items()] for side in sides)
    return removed, added
