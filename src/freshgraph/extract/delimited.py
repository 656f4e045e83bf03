"""CSV and its kin. Arrow parses the rows; Python sees only the header and rows of the wrong width."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from freshgraph.compiler.cells import CELLS_WITHHELD
from freshgraph.errors import SourceError
from freshgraph.extract.blocks import MAX_ROW_CHARS, blocks, line_ends
from freshgraph.extract.collector import Collector
from freshgraph.extract.columns import HEADER_ROWS, Columns
from freshgraph.extract.files import SourceFile
from freshgraph.extract.text_spool import TextSpool
from freshgraph.extract.totals import starts_like_totals

_DELIMITERS = ",;\t|"
_HEADER_CHARS = 1_000_000
_QUOTED = re.compile(r'"[^"]*+(?:""[^"]*+)*+"')

csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_CHARS))


@dataclass(frozen=True)
class _Header:
    names: list[str]
    delimiter: str
    row: int
    end: int
    spaced: bool
    """Whether a space follows each delimiter, as in `id, name`. It is then no part of a value."""


def read(collector: Collector, files: list[SourceFile]) -> None:
    with closing(TextSpool(collector)) as spool:
        for file in files:
            if not collector.full:
                _read_file(spool, file)


def _read_file(spool: TextSpool, file: SourceFile) -> None:
    collector = spool.collector
    extract = collector.request.mapping.extract
    if not (extract.delimiter or "").isascii() or extract.delimiter in ('"', "\r", "\n", "\0"):
        raise SourceError(f'{file.place}: {extract.delimiter!r} cannot be the delimiter. Use one such as ";".')
    text = blocks(file, extract.encoding)
    _, first = next(text, (1, ""))
    if not first.strip(_DELIMITERS + " \r\n") and not next(text, None):
        return
    header = _find_header(collector.columns, first, extract.delimiter or _DELIMITERS)
    if header is None:
        raise SourceError(f"{file.place}: the first {HEADER_ROWS} rows hold no header. Move it up.")
    positions = collector.columns.match(file.place, header.names)
    row, last = header.row + 1, ""
    for block in _whole_rows(file, chain([(1, first)], text), header):
        row += _add_block(spool, file, header, positions, block, row)
        if collector.full:
            return
        last = _last_line(block, header.delimiter) or last
    ends_a_longer_value = last.count('"') % 2
    if not ends_a_longer_value and starts_like_totals(last.replace('"', "").split(header.delimiter)):
        collector.ending_in_totals.append(file.place)


def _last_line(text: str, delimiter: str) -> str:
    text = text.rstrip(delimiter + " \r\n")
    return text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]


def _find_header(columns: Columns, text: str, delimiters: str) -> _Header | None:
    candidates = []
    for delimiter in delimiters:
        stream = io.StringIO(text[:_HEADER_CHARS], newline="")
        may_be_spaced = delimiter != " "
        if found := columns.find_header(csv.reader(stream, delimiter=delimiter, skipinitialspace=may_be_spaced)):
            _, *later = _last_line(_QUOTED.sub("name", text[: stream.tell()]), delimiter).split(delimiter)
            spaced = bool(later) and all(name.startswith(" ") for name in later)
            candidates.append((found.rank, _Header(found.names, delimiter, found.row, stream.tell(), spaced)))
    return max(candidates, key=lambda each: each[0])[1] if candidates else None


def _whole_rows(file: SourceFile, text: Iterator[tuple[int, str]], header: _Header) -> Iterator[str]:
    """The text after the header, cut between rows.

    Arrow lets a stray quote run on to the next quote in the file, taking the rows between for one value. So a
    value that spans lines must end as the standard says: with a quote, then a delimiter or a line end.
    """
    edge = re.escape(header.delimiter) + r"\r\n"
    gap = re.escape(header.delimiter) + " "
    inner = rf'(?<=[^{edge}])(?<!{gap})"' if header.spaced else rf'(?<=[^{edge}])"'
    sound = re.compile(rf'(?:[^"]*+(?:{inner}|{_QUOTED.pattern}(?![^{edge}])|"(?:[^"\r\n]++|"")*+"))*+[^"]*+')
    spaces = re.compile(rf"(?:(?<![^{edge}])|(?<={gap}))({_QUOTED.pattern})|(?<={re.escape(header.delimiter)}) ")
    held, skip, line = "", header.end, 1
    for first_line, block in text:
        line = line if held else first_line
        block = held + block
        end = sound.match(block).end() if '"' in block else len(block)  # type: ignore[union-attr]
        if end < len(block):
            if _QUOTED.match(block, end) or len(block) - end > MAX_ROW_CHARS:
                raise _open_quote(file, line + line_ends(block[:end]))
            end = _row_start(block, end, sound)
        if end > skip:
            yield _requoted(spaces.sub(r"\1", block[skip:end]) if header.spaced else block[skip:end], edge)
        held, skip = block[end:], max(skip - end, 0)
        line += line_ends(block[:end]) if held else 0
    if held:
        raise _open_quote(file, line + line_ends(held[: sound.match(held).end()]))  # type: ignore[union-attr]


def _requoted(rows: str, edge: str) -> str:
    """Arrow would drop the quotes of `"Weird Al" Yankovic`, so such a value is quoted properly first."""
    opening = rf"(?<![^{edge}]){_QUOTED.pattern}"
    if '"' not in rows or re.fullmatch(rf'(?:[^"]*+(?:(?<=[^{edge}])"|{opening}(?![^{edge}])))*+[^"]*+', rows):
        return rows
    return re.sub(
        rf"{opening}([^{edge}]*+)", lambda v: '"' + v[0].replace('"', '""') + '"' if v[1].strip() else v[0], rows
    )


def _row_start(block: str, position: int, sound: re.Pattern[str]) -> int:
    """Back up to a line start that is outside every quoted value."""
    while True:
        start = max(block.rfind("\n", 0, position), block.rfind("\r", 0, position)) + 1
        position = sound.match(block, 0, start).end()  # type: ignore[union-attr]
        if position == start:
            return start


def _open_quote(file: SourceFile, line: int) -> SourceError:
    return SourceError(
        f"{file.place}:{line}: a quote opens a value here and does not close it, which would swallow later "
        f'rows. Close it, or write a quote that is part of the value twice: """Big"" Co". '
        f"(A row may be {MAX_ROW_CHARS:,} characters long.)"
    )


def _add_block(
    spool: TextSpool, file: SourceFile, header: _Header, positions: dict[str, int], block: str, first: int
) -> int:
    """Returns how many rows the block held."""
    odd: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        odd[first + row.number - 1] = row.text
        return "skip"

    names = [str(i) for i in range(len(header.names))]
    # The line end in front keeps Arrow from taking a value's first character for a byte order mark.
    data, first = b"\n" + block.encode(), first - 1
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=header.delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    count = len(table) + len(odd)
    rows = pa.arange(first, first + count)
    if odd:
        rows = rows.filter(pa.array([row not in odd for row in range(first, first + count)]))
        _add_odd_rows(spool.collector, file, header, positions, odd)
    spool.add(file.place, header.names, positions, table.columns, rows)
    return count - 1


def _add_odd_rows(
    collector: Collector, file: SourceFile, header: _Header, positions: dict[str, int], odd: dict[int, str]
) -> None:
    width = len(header.names)
    named = max(i for i, name in enumerate(header.names, 1) if name.strip())
    keys = {positions[column] for column in collector.request.mapping.key_columns}
    key_may_move, others = any(keys), set(positions.values()) - keys
    unmapped = set(range(named)) - set(positions.values())
    parsed = zip(odd, csv.reader(odd.values(), delimiter=header.delimiter), strict=True)
    while batch := list(islice(parsed, collector.batch_rows(width))):
        rows: list[tuple[int | str | None, ...]] = []
        for row, fields in batch:
            if not "".join(fields).strip():
                continue
            fault = None
            if len(fields) < named or "".join(fields[width:]).strip():
                fault = (
                    f"The row has {len(fields)} field{'s' * (len(fields) != 1)} where the header has "
                    f"{width}. Give it one per column, and quote any value that holds {header.delimiter!r}."
                )
            padding = [""] * (width - len(fields))
            readings = [[*fields[:width], *padding], [*padding, *fields[-width:]]][: 2 if fault and key_may_move else 1]
            shift = len(fields) - width if fault else 0
            for reading, moved in zip(readings, (shift, -shift), strict=False):
                # A value of an unmapped column may have moved under a mapped one, and must not be stored.
                doubtful = {i for i in others if unmapped.intersection(range(min(i, i - moved), max(i, i - moved) + 1))}
                cause = f"{fault} {CELLS_WITHHELD}" if any(reading[i] for i in doubtful) else fault
                rows.append((row, cause, *("" if i in doubtful else text for i, text in enumerate(reading))))
        if rows:
            numbers, faults, *values = zip(*rows, strict=True)
            arrays = [pa.array(column, pa.string()) for column in values]
            collector.add(file.place, header.names, positions, arrays, pa.array(numbers), pa.array(faults, pa.string()))
