"""Gathers what the readers find into the one relation `source_rows`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.extract.cells import cell_of
from freshgraph.extract.columns import Columns, blank
from freshgraph.extract.request import Request

BATCH_CELLS = 400_000
"""About how many values a reader holds as Python objects at once."""


@dataclass(frozen=True)
class Ready:
    """An Arrow column that already holds cells."""

    cells: Any


class Collector:
    def __init__(self, engine: Engine, request: Request) -> None:
        self.engine = engine
        self.request = request
        self.columns = Columns(request.mapping)
        self._count = 0
        self._queries = [Sql("FROM spooled_rows")]
        engine.table(
            "spooled_rows",
            "SELECT '' AS _place, CAST(0 AS BIGINT) AS _row, '' AS _fault, $cells WHERE false",
            cells=self.columns.selection([], {}, []),
        )

    @property
    def full(self) -> bool:
        """Whether a sample was asked for and is complete."""
        return self.request.limit is not None and self._count >= self.request.limit

    def batch_rows(self, width: int) -> int:
        return max(1, min(BATCH_CELLS // max(width, 1), self.request.limit or BATCH_CELLS))

    def add_query(self, query: Sql) -> None:
        """Rows that stay where they are."""
        self._queries.append(query)

    def add(
        self,
        place: str,
        header: Sequence[str],
        positions: dict[str, int],
        values: Sequence[Any],
        rows: Any,
        faults: Any = None,
    ) -> None:
        """Copy in one batch: an Arrow column for each name in the header, then row numbers and faults."""
        import pyarrow as pa

        arrays = {f"v{i}": each.cells if isinstance(each, Ready) else each for i, each in enumerate(values)}
        arrays |= {"_row": rows, "_fault": pa.nulls(len(rows), pa.string()) if faults is None else faults}
        connection = self.engine.connection
        connection.register("arriving", pa.table(arrays))
        try:
            types = connection.sql("FROM arriving").types
            cells = [
                Sql(f"v{i}") if isinstance(each, Ready) else cell_of(Sql(f"v{i}"), types[i])
                for i, each in enumerate(values)
            ]
            self._count += self.engine.value(
                "INSERT INTO spooled_rows SELECT $place, _row, _fault, $cells FROM arriving WHERE $kept",
                place=place,
                cells=self.columns.selection(header, positions, cells),
                kept=Sql(f"CASE WHEN _fault IS NOT NULL THEN true {_first_filled(positions, cells)} END"),
            )
        finally:
            connection.unregister("arriving")

    def finish(self) -> None:
        rows = joined(
            self._queries[1:] if self._queries[1:] and not self._count else self._queries, " UNION ALL "
        )
        if self.request.limit is not None:
            self.engine.table(
                "sampled_rows", "FROM ($rows) LIMIT $limit", rows=rows, limit=self.request.limit
            )
            rows = Sql("FROM sampled_rows")
        self.engine.view("source_rows", "$rows", rows=rows)


def _first_filled(positions: dict[str, int], cells: Sequence[Sql]) -> Sql:
    # The key settles nearly every row, so that the other columns are seldom looked at.
    first = [cells[position] for position in positions.values()][:1]
    return sql("WHEN NOT $first THEN true ELSE NOT $rest", first=blank(first), rest=blank(cells))
