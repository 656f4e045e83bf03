"""Many rows of plain text wait in a scratch Parquet file, which fills several times faster than a table."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import pyarrow as pa
from duckdb.sqltypes import VARCHAR

from freshgraph.compiler.cells import cell_of
from freshgraph.engine.duck import parquet
from freshgraph.engine.sql import Sql, sql
from freshgraph.extract.collector import Collector
from freshgraph.extract.columns import FILLED

MIN_ROWS = 5000


class TextSpool:
    def __init__(self, collector: Collector) -> None:
        self.collector = collector
        self._mapping = collector.request.mapping
        self._path = collector.engine.scratch / f"text-{uuid4().hex}.parquet"
        self._writer: Any = None

    def add(
        self, place: str, header: Sequence[str], positions: dict[str, int], values: Sequence[Any], rows: Any
    ) -> None:
        """As `Collector.add`, for columns that are all text."""
        # A keyless row's fingerprint needs the unused columns too, and those are never written down.
        if len(rows) < MIN_ROWS or self._mapping.keyless:
            self.collector.add(place, header, positions, values, rows)
            return
        import pyarrow.compute
        import pyarrow.parquet

        keyed = pyarrow.compute.match_substring_regex(values[positions[self._mapping.columns[0]]], FILLED)
        if not pyarrow.compute.all(keyed).as_py():
            rest = pyarrow.compute.invert(keyed)
            self.collector.add(place, header, positions, [v.filter(rest) for v in values], rows.filter(rest))
            values, rows = [v.filter(keyed) for v in values], rows.filter(keyed)
        absent = pa.nulls(len(rows), pa.string())
        used = [values[positions[c]] if c in positions else absent for c in self._mapping.columns]
        table = pa.table([_repeated(place, len(rows)), rows, *used], ["_place", "_row", *self._names])
        self._writer = self._writer or pyarrow.parquet.ParquetWriter(
            self._path, table.schema, compression="none", use_dictionary=["_place"], write_statistics=["_row"]
        )
        self._writer.write_table(table)
        self.collector.count(len(rows))

    @property
    def _names(self) -> list[Sql]:
        return [Sql(f"v{i}") for i in range(len(self._mapping.columns))]

    def close(self) -> None:
        if self._writer is None:
            return
        self._writer.close()
        columns = self._mapping.columns
        cells = [cell_of(name, VARCHAR) for name in self._names]
        self.collector.add_query(
            sql(
                "SELECT _place, _row, CAST(NULL AS VARCHAR) AS _fault, $cells FROM $file",
                cells=self.collector.columns.selection(columns, {c: i for i, c in enumerate(columns)}, cells),
                file=parquet([self._path]),
            )
        )


def _repeated(text: str, count: int) -> Any:
    # From a buffer, because converting any Python value makes Arrow import pandas.
    data = text.encode()
    one = pa.Array.from_buffers(pa.binary(len(data)), 1, [None, pa.py_buffer(data)])
    return pa.repeat(one.cast(pa.string())[0], count)
