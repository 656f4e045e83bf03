"""Quads as N-Quads text, a buffer at a time."""

import io
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, BinaryIO

from freshgraph import progress
from freshgraph.engine.duck import Engine, text_bytes
from freshgraph.engine.sql import Sql
from freshgraph.ledger.draft import Draft


def nquads(engine: Engine, quads: Sql, advance: progress.Advance, *, grouped: bool = False) -> Iterator[memoryview]:
    lines = f"SELECT concat(subject, ' ', predicate, ' ', object, ' ', graph, ' .', chr(10)) FROM ({quads})"
    order = " ORDER BY graph, subject, predicate, object" if grouped else ""
    for batch in engine.stream(Sql(lines + order), rows=16_384):
        yield text_bytes(batch.column(0))
        advance(batch.num_rows)


def as_file(buffers: Iterable[memoryview]) -> BinaryIO:
    return io.BufferedReader(_Stream(buffers), 1 << 20)


class _Stream(io.RawIOBase):
    def __init__(self, buffers: Iterable[memoryview]) -> None:
        self.buffers = (buffer for buffer in buffers if buffer)
        self.rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, into: Any) -> int:
        self.rest = self.rest or next(self.buffers, self.rest)
        size = min(len(into), len(self.rest))
        into[:size], self.rest = self.rest[:size], self.rest[size:]
        return size


def dated_days(draft: Draft, source: str) -> dict[date, int]:
    """Each day for which the source has ever had a graph, with the number of records in it now."""
    return dict(draft.engine.rows("SELECT _day, sum(records) FROM $days GROUP BY ALL", days=draft.scan(source, "days")))
