"""The files that a query reads, and pieces of them for tasks."""

import re
from dataclasses import dataclass
from pathlib import Path

from freshgraph.engine.duck import exact_name
from freshgraph.engine.spark.columns import Columns
from freshgraph.engine.spark.relation import Piece, Share, new_name
from freshgraph.engine.spark.syntax import Node, Syntax, Unsupported, column
from freshgraph.engine.sql import identifier, joined, literal

_GENERATORS = ("range", "generate_series", "unnest")
_BYTES_PER_LINE = 100


@dataclass(frozen=True)
class Scan:
    call: Node
    files: list[tuple[Path, int]]
    """Each with its rows, which for text are a guess."""

    @property
    def rows(self) -> int:
        return sum(rows for _, rows in self.files)

    def shared_out(self, syntax: Syntax, rows_per_piece: int) -> Share:
        own = Columns.of(syntax.connection, f"FROM {syntax.expression(self.call)}")
        is_parquet = self.call["function_name"] == "read_parquet"
        virtual = {"file_index": "UBIGINT", "filename": "VARCHAR"} | (
            {"file_row_number": "BIGINT"} if is_parquet else {}
        )
        virtual = {name: kind for name, kind in virtual.items() if name not in own.names}
        columns = Columns((*own.names, *virtual), (*own.types, *virtual.values()))
        first, *options = self.call["arguments"]
        call = syntax.expression(
            self.call | {"arguments": [first | {"expression": column(hole := new_name())}, *options]}
        )
        pieces = []
        for index, (file, rows) in enumerate(self.files):
            more = joined(f"{index}::UBIGINT AS file_index" if n == "file_index" else identifier(n) for n in virtual)
            query = f"SELECT *, {more} FROM {call.replace(hole, literal(exact_name(file)))}"
            if not is_parquet:
                pieces.append(Piece(file, query))
                continue
            for start in range(0, rows, rows_per_piece):
                wanted = f"file_row_number >= {start} AND file_row_number < {start + rows_per_piece}"
                pieces.append(Piece(file, f"{query} WHERE {wanted}"))
        return Share(columns, pieces)


class Scans:
    """For one step, during which no file changes."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._found: dict[str, Scan] = {}

    def of(self, table: Node) -> Scan | None:
        """None for a table function that reads nothing."""
        call = table["function"]
        if (function := call["function_name"]) in _GENERATORS:
            return None
        if function not in ("read_parquet", "read_csv"):
            raise Unsupported(f"a step that reads from {function}(), which only this worker can")
        if (key := repr(call)) not in self._found:
            count = _rows_of_parquet if function == "read_parquet" else _rows_of_text
            self._found[key] = Scan(call, [(file, count(file)) for file in self._files(call)])
        return self._found[key]

    def _files(self, call: Node) -> list[Path]:
        listing = self._syntax.expression(call["arguments"][0]["expression"])
        [(names,)] = self._syntax.connection.execute(f"SELECT {listing}").fetchall()
        return [Path(re.sub(r"\[([*?\[])\]", r"\1", name)) for name in ([names] if isinstance(names, str) else names)]


def _rows_of_parquet(file: Path) -> int:
    import pyarrow.parquet

    return int(pyarrow.parquet.read_metadata(file).num_rows)


def _rows_of_text(file: Path) -> int:
    return file.stat().st_size // _BYTES_PER_LINE + 1
