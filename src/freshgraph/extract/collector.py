"""Gathers what the readers find into the one relation `input_rows`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import duckdb

from freshgraph.compiler.cells import Kind, cell, cell_of
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, joined, literal, sql
from freshgraph.errors import SourceError
from freshgraph.extract.columns import Columns, blank
from freshgraph.extract.limits import MAX_CELL_BYTES, check_length, refusal_in
from freshgraph.extract.request import Request
from freshgraph.extract.totals import with_last_rows_set_aside
from freshgraph.progress import Advance

BATCH_CELLS = 400_000
"""About how many values a reader holds as Python objects at once."""


@dataclass(frozen=True)
class Ready:
    """An Arrow column that already holds cells, or from whose value `$v` a template of SQL makes one."""

    cells: Any
    template: str = "$v"

    def __len__(self) -> int:
        return len(self.cells)


class Collector:
    def __init__(self, engine: Engine, request: Request, advance: Advance) -> None:
        self.engine = engine
        self.request = request
        self.columns = Columns(request.mapping, request.earlier)
        self.unreadable: dict[str, str] = {}
        """The files of a stream that could not be read to their end, and why."""
        self.ending_in_totals: list[str] = []
        """The places whose last row starts as a row of totals does."""
        self.since: datetime | None = None
        self.reached: datetime | None = None
        """The moments between which a source gave its net change."""
        self.shared = Sql("")
        """More columns of `input_rows`, the same for every row, each after a comma."""
        self._advance = advance
        self._count = 0
        self._spooled = False
        self._queries: list[Sql] = []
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

    def count(self, rows: int) -> None:
        self._count += rows
        self._advance(rows)

    def add(
        self,
        place: str,
        header: Sequence[str],
        positions: dict[str, int],
        values: Sequence[Any],
        rows: Any,
        faults: Any = None,
        *,
        may_be_blank: bool = True,
    ) -> None:
        """Copy in one batch: an Arrow column for each name in the header, then row numbers and faults."""
        import pyarrow as pa

        faults = pa.nulls(len(rows), pa.string()) if faults is None else faults
        with arriving(self.engine, place, values, _row=rows, _fault=faults) as cells:
            for nth in positions.values():
                if _bytes_in(values[nth]) > MAX_CELL_BYTES:
                    text = Sql(f"({cells[nth]}).text")
                    check_length(self.engine, Sql("arriving"), text, literal(place), Sql("_row"), header[nth])
            kept = self.engine.value(
                "INSERT INTO spooled_rows SELECT $place, _row, _fault, $cells FROM arriving WHERE $kept",
                place=place,
                cells=self.columns.selection(header, positions, cells),
                kept=_kept(positions, cells) if may_be_blank else True,
            )
        self.count(kept)
        self._spooled |= kept > 0

    def finish(self) -> None:
        if self.request.mapping.extract.has_events:
            # A gap or a truncate has only some of the columns.
            rows = joined((f"({query})" for query in ["FROM spooled_rows", *self._queries]), " UNION ALL BY NAME ")
        else:
            spool = ["FROM spooled_rows"] if self._spooled or not self._queries else []
            rows = joined([*self._queries, *spool], " UNION ALL ")
        if self.ending_in_totals:
            rows = with_last_rows_set_aside(rows, self.ending_in_totals)
        if self.request.limit is not None:
            self.engine.table("sampled_rows", "FROM ($rows) LIMIT $limit", rows=rows, limit=self.request.limit)
            rows = Sql("FROM sampled_rows")
        self.engine.view("input_rows", "SELECT * $shared FROM ($rows)", shared=self.shared, rows=rows)


@contextmanager
def arriving(
    engine: Engine, place: str, values: Sequence[Any], *, keep_empty: bool = False, **others: Any
) -> Iterator[list[Sql]]:
    """Arrow columns as the relation `arriving`, and the cell of each of the `values`."""
    import pyarrow as pa

    arrays = {f"v{i}": each.cells if isinstance(each, Ready) else each for i, each in enumerate(values)}

    def cell_at(name: Sql, value: Any, column_type: Any) -> Sql:
        if isinstance(value, Ready):
            return sql(value.template, v=name)
        return cell(name, Kind.TEXT) if keep_empty and column_type.id == "varchar" else cell_of(name, column_type)

    try:
        engine.connection.register("arriving", pa.table(arrays | others))
        yield list(map(cell_at, map(Sql, arrays), values, engine.connection.sql("FROM arriving").types, strict=False))
    except (duckdb.NotImplementedException, duckdb.InvalidInputException, duckdb.DataError) as error:
        cause = str(error).partition("\n")[0]
        unreadable = SourceError(f"{place}: a column cannot be read ({cause}). Give it as text.")
        raise refusal_in(error) or unreadable from error
    finally:
        engine.connection.unregister("arriving")


def _bytes_in(column: Any) -> int:
    return int((column.cells if isinstance(column, Ready) else column).nbytes)


def _kept(positions: dict[str, int], cells: Sequence[Sql]) -> Sql:
    # The key settles nearly every row, so that the other columns are seldom looked at.
    first = [cells[position] for position in positions.values()][:1]
    template = "CASE WHEN NOT $first THEN true ELSE _fault IS NOT NULL OR NOT $rest END"
    return sql(template, first=blank(first), rest=blank(cells))
