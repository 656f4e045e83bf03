"""Quads as N-Quads text, a buffer at a time."""

from collections.abc import Iterator
from datetime import date

from freshgraph import progress
from freshgraph.engine.duck import Engine, text_bytes
from freshgraph.engine.sql import Sql
from freshgraph.ledger.draft import Draft


def nquads(engine: Engine, quads: Sql, advance: progress.Advance) -> Iterator[memoryview]:
    lines = f"SELECT concat(subject, ' ', predicate, ' ', object, ' ', graph, ' .', chr(10)) FROM ({quads})"
    for batch in engine.stream(Sql(lines), rows=16_384):
        yield text_bytes(batch.column(0))
        advance(batch.num_rows)


def dated_days(draft: Draft, source: str) -> dict[date, int]:
    """Each day for which the source has ever had a graph, with the number of records in it now."""
    return dict(draft.engine.rows("SELECT _day, sum(records) FROM $days GROUP BY ALL", days=draft.scan(source, "days")))
