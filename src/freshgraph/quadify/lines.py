"""Writes rows of terms as N-Quads. Arrow joins the lines: those made in SQL are copied twice more on their way out."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from typing import Any, BinaryIO

from freshgraph.engine.duck import Engine, text_bytes
from freshgraph.engine.sql import sql

BATCH_CELLS = 90_000
QUEUED_BYTES = 64_000_000
LINES_AT_ONCE = 8192
_LINE_END = re.compile(b"\n")

Part = int | str
"""A column's position, or the same text on every line."""
Pattern = tuple[Part, ...]
"""A line's parts, the last of which ends it. A row with NULL in any has no such line."""


class Lines:
    def __init__(self, engine: Engine, patterns: Sequence[Pattern], out: BinaryIO, writer: Executor) -> None:
        self.patterns, self.out, self.writer = patterns, out, writer
        self.batch_rows = max(BATCH_CELLS // max(len(patterns), 1), 512)
        texts = list({" ", *(part for pattern in patterns for part in pattern if isinstance(part, str))})
        # From DuckDB, since making even one Arrow value in Python imports pandas.
        values = (text for batch in engine.stream(sql("SELECT unnest($t)", t=texts)) for text in batch.column(0))
        self.constants = dict(zip(texts, values, strict=True))
        self.writing: deque[Future[None]] = deque()

    def queue(self, batch: Any) -> None:
        self.writing.append(self.writer.submit(self._write, batch))
        if len(self.writing) * batch.nbytes > QUEUED_BYTES:
            self.writing.popleft().result()

    def finish(self) -> None:
        while self.writing:
            self.writing.popleft().result()

    def _write(self, batch: Any) -> None:
        import pyarrow.compute as pc

        for pattern in self.patterns:
            for columns in _one_to_a_row(batch, pattern):
                parts = (columns[part] if isinstance(part, int) else self.constants[part] for part in pattern)
                self.out.write(text_bytes(pc.binary_join_element_wise(*parts, self.constants[" "])))


def _one_to_a_row(batch: Any, pattern: Pattern) -> Iterator[dict[int, Any]]:
    """An object may be a set, whose members are on lines of their own."""
    import pyarrow.compute as pc

    columns = {part: batch.column(part) for part in pattern if isinstance(part, int)}
    if not (isinstance(objects := pattern[2], int) and _LINE_END.search(text_bytes(columns[objects]))):
        yield columns
        return
    sets = pc.split_pattern(columns.pop(objects), "\n")
    owners, members = pc.list_parent_indices(sets), sets.flatten()
    for start in range(0, len(members), LINES_AT_ONCE):
        some = owners.slice(start, LINES_AT_ONCE)
        yield {at: column.take(some) for at, column in columns.items()} | {objects: members.slice(start, len(some))}
