"""JSON Lines: one object to a line. Python parses them, because DuckDB and Arrow round long numbers."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import pyarrow as pa

from freshgraph.config.values import fold
from freshgraph.errors import SourceError
from freshgraph.extract.blocks import blocks
from freshgraph.extract.collector import BATCH_CELLS, Collector
from freshgraph.extract.files import SourceFile
from freshgraph.extract.limits import MAX_DEPTH
from freshgraph.extract.objects import MAX_DIGITS, cell_of_object, column_of

Row = dict[str, Any]
Shape = tuple[str | None, dict[str, int]]
"""For lines with the same keys: their fault, if any, and where each value that is read stands."""

# Only a long or deep line, a surrogate or a large exponent can hold a value that has no cell.
_RISKY = re.compile(r"\\u[dD][89a-fA-F]|[eE][+-]?\d{3}")
_MAX_SHAPES = 4096
_NO_OBJECT = "The line is not a JSON object. Write one {...} on each line, with no [...] round them."


class _Object(dict[str, Any]):
    """Remembers its keys as written, where a dict would keep the last of two alike without a word."""

    __slots__ = ("written",)

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.written = pairs


_PLAIN_PAIR = re.compile(r'"([^"\\]{1,200})"\s*:\s*("(?:[^"\\]|\\.){0,2000}"|-?[\d.]{1,50})\s*(?=[,}]|$)')
_parse = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_Object).decode


def read(collector: Collector, files: list[SourceFile]) -> None:
    for file in files:
        if not collector.full:
            _Reader(collector, file).read()


class _Reader:
    def __init__(self, collector: Collector, file: SourceFile) -> None:
        self.collector = collector
        self.file = file
        self.keys: dict[str, str] = {}
        self.shapes: dict[tuple[str, ...], Shape] = {}
        self.rows: list[tuple[int, str | None, Row]] = []
        self.names = dict.fromkeys(collector.request.mapping.columns)

    def read(self) -> None:
        first_fault = None
        limit = self.collector.request.limit or BATCH_CELLS
        for number, line in self._lines():
            if (row := self._row(line)) is None:
                continue
            fault, values = row
            if fault:
                first_fault = first_fault or f"{self.file.place}:{number}: {fault}"
            self.rows.append((number, fault, values))
            if len(self.rows) >= limit or len(self.rows) * len(self.names) >= BATCH_CELLS:
                self._flush()
                if self.collector.full and self.collector.columns.fit(list(self.keys))[0]:
                    return
        self._flush()
        if self.keys:
            self.collector.columns.require(self.file.place, list(self.keys))
        elif first_fault:
            raise SourceError(f"{first_fault} No other line of the file holds an object either.")

    def _lines(self) -> Iterator[tuple[int, str]]:
        for first, block in blocks(self.file, self.collector.request.mapping.extract.encoding):
            # Not splitlines: JSON text may hold a bare U+2028.
            lines = block.replace("\r\n", "\n").replace("\r", "\n").split("\n")
            yield from ((number, line) for number, line in enumerate(lines, first) if line.strip())

    def _row(self, line: str) -> tuple[str | None, Row] | None:
        """The fault, if any, and the values that could be read. None for a blank row."""
        try:
            found = _parse(line)
        except json.JSONDecodeError as error:
            if line.strip() in ("[", "]"):
                return _NO_OBJECT, {}
            cause = f"{error.msg.removesuffix(' at')} at character {error.colno}"
            return f"The line is not valid JSON ({cause}). Write one whole object on each line.", self._salvaged(line)
        except RecursionError:
            return f"The line is nested over {MAX_DEPTH} deep. Flatten it.", self._salvaged(line)
        except ValueError, ArithmeticError:
            return f"A number has over {MAX_DIGITS:,} digits. Write it as text.", self._salvaged(line)
        if not isinstance(found, _Object):
            return _NO_OBJECT, {}
        keys, values = zip(*found.written, strict=True) if found else ((), ())
        fault, positions = self.shapes.get(keys) or self._learn(keys)
        row = {name: values[position] for name, position in positions.items()}
        if len(line) > MAX_DIGITS // 2 or line.count("[") + line.count("{") > MAX_DEPTH or _RISKY.search(line):
            fault = _drop_unreadable(row) or fault
        if fault or not all(v is None or v == [] or (isinstance(v, str) and not v.strip()) for v in values):
            return fault, row
        return None

    def _salvaged(self, line: str) -> Row:
        """What can be made out of a broken line, so that it protects the record that it names."""
        mapping = self.collector.request.mapping
        wanted = {
            name: column for column in mapping.key_columns or mapping.columns for name in mapping.names_of(column)
        }
        row: Row = {}
        for name, value in _PLAIN_PAIR.findall(line):
            if fold(name) in wanted:
                with suppress(ValueError):
                    row.setdefault(wanted[fold(name)], _parse(value))
        _drop_unreadable(row)
        return row

    def _learn(self, keys: tuple[str, ...]) -> Shape:
        if len(self.shapes) >= _MAX_SHAPES:
            self.shapes.clear()
        columns = self.collector.columns
        written = [key.encode(errors="replace").decode() for key in keys]
        self.keys.update((fold(key), key) for key in written)
        columns.limit_width(self.file.place, len(self.keys))
        used = columns.used(written)
        fault = None
        positions: dict[str, int] = {}
        for position, name in enumerate(map(fold, written)):
            for column in used.get(name, [name] if columns.mapping.keyless else []):
                if positions.setdefault(column, position) != position:
                    fault = f'The line has two keys called "{name}". Remove one of them.'
        self.names.update(dict.fromkeys(positions))
        self.shapes[keys] = fault, positions
        return fault, positions

    def _flush(self) -> None:
        if not self.rows:
            return
        numbers, faults, rows = zip(*self.rows, strict=True)
        header = list(self.names)
        self.collector.add(
            self.file.place,
            header,
            {column: i for i, column in enumerate(self.collector.request.mapping.columns)},
            [column_of([row.get(name) for row in rows], self.file.place, name) for name in header],
            pa.array(numbers),
            pa.array(faults, pa.string()),
            may_be_blank=False,
        )
        self.rows = []


def _drop_unreadable(row: Row) -> str | None:
    """The other values stay, so that the row still protects its key."""
    fault = None
    for name, value in row.items():
        try:
            (cell_of_object(value)[0] or "").encode()
        except UnicodeError:
            fault, row[name] = (
                f'"{name}" holds half of a \\u surrogate pair. Write the whole character.',
                None,
            )
        except ValueError as error:
            fault, row[name] = f'In "{name}", {error}. Write it as text.', None
    return fault
