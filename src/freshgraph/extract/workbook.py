"""Excel workbooks. A sheet is held in memory whole, so its size is checked first."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from freshgraph.config.model import suggest
from freshgraph.config.values import fold
from freshgraph.errors import SourceError
from freshgraph.extract.collector import Collector
from freshgraph.extract.columns import HEADER_ROWS
from freshgraph.extract.files import SourceFile
from freshgraph.extract.objects import add_objects, cell_of_object
from freshgraph.extract.totals import starts_like_totals
from freshgraph.extract.unzipping import is_swollen, swelling

MAX_BYTES = 500_000_000
MAX_CELLS = 20_000_000
MAX_ROWS = 1_048_576

_PIECE_BYTES = 4_000_000
_ROW_END = re.compile(rb"</(?:\w+:)?row>")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*+(?<!/)>')


@dataclass(frozen=True)
class _Table:
    sheet: CalamineSheet
    header: list[str]
    row: int
    fit: tuple[bool, int]


def read(collector: Collector, files: list[SourceFile]) -> None:
    for file in files:
        if collector.full:
            return
        try:
            with CalamineWorkbook.from_filelike(_checked(file)) as book:
                if table := _choose(collector, file, book):
                    _add(collector, f"{file.place}[{table.sheet.name}]", table)
        except PasswordError:
            raise SourceError(f"{file.place}: the workbook has a password. Save a copy without one.") from None
        except (CalamineError, zipfile.BadZipFile) as error:
            raise file.damaged("xlsx", error) from error


def _checked(file: SourceFile) -> io.BytesIO:
    with file.open() as stream:
        content = io.BytesIO()
        while content.tell() <= MAX_BYTES and (data := stream.read(_PIECE_BYTES)):
            content.write(data)
        size = content.tell()
        parts = zipfile.ZipFile(content) if zipfile.is_zipfile(content) else None
        unzipped = sum(part.file_size for part in parts.infolist()) if parts else 0
        if max(size, unzipped) > MAX_BYTES:
            raise SourceError(f"{file.place}: the workbook is over {MAX_BYTES:,} bytes unzipped. Save it as CSV.")
        if is_swollen(size, unzipped):
            raise swelling(file.place, "save it as CSV")
        if parts:
            for name in parts.namelist():
                if "worksheets/" in name and name.endswith(".xml"):
                    _check_extent(file, parts, name)
    content.seek(0)
    return content


def _check_extent(file: SourceFile, parts: zipfile.ZipFile, name: str) -> None:
    # Memory is taken for the whole rectangle, so one stray value in a far corner would end the process.
    column, row, counted, tail = b"A", 1, 0, b""
    with parts.open(name) as sheet:
        while data := sheet.read(_PIECE_BYTES):
            # Rows need not be numbered, and are then taken to follow each other.
            if (counted := counted + len(_ROW_END.findall(data))) > MAX_ROWS:
                raise SourceError(f"{file.place}: a sheet has over {MAX_ROWS:,} rows, unlike Excel's. Save it as CSV.")
            if cells := _FILLED_CELL.findall(tail + data):
                letters, rows = zip(*cells, strict=True)
                column = max({column, *letters}, key=lambda each: (len(each), each))
                row = max(row, *map(int, set(rows)))
            tail = data[-200:]
            if row * sum((letter - 64) * 26**i for i, letter in enumerate(reversed(column))) > MAX_CELLS:
                raise SourceError(
                    f"{file.place}: a sheet reaches {column.decode()}{row}, over {MAX_CELLS:,} cells. "
                    "Delete stray values outside the table, or save it as CSV."
                )


def _choose(collector: Collector, file: SourceFile, book: CalamineWorkbook) -> _Table | None:
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted := collector.request.mapping.extract.sheet:
        names = [each.name for each in sheets if fold(each.name) == fold(wanted)][:1]
        if not names:
            known = suggest(wanted, [each.name for each in sheets], "Sheets found")
            raise SourceError(f'{file.place}: there is no sheet "{wanted}". {known}')
    else:
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    best = None
    for name in names:
        table = _find_header(collector, book.get_sheet_by_name(name, load_merged_cells=False))
        if table and best and table.fit[0] and best.fit[0]:
            raise SourceError(
                f'{file.place}: sheets "{best.sheet.name}" and "{name}" both have the mapped columns. '
                'Name one with "sheet:" under "extract:".'
            )
        if table and (not best or table.fit > best.fit):
            best = table
    return best


def _find_header(collector: Collector, sheet: CalamineSheet) -> _Table | None:
    rows = ([cell_of_object(value)[0] or "" for value in row] for row in _rows(sheet))
    found = collector.columns.find_header(rows)
    if found is None and sheet.height:
        return _Table(sheet, [], HEADER_ROWS, (False, 0))
    return _Table(sheet, found.names, found.row, collector.columns.fit(found.names)) if found else None


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    if sheet.height:
        for row in sheet.iter_rows(preserve_errors=True, empty_as_none=True):
            yield list(map(_as_shown, row))


def _as_shown(value: Any) -> Any:
    """Excel keeps every number as a float and every date as a time."""
    if isinstance(value, float) and value.is_integer():
        return int(Decimal(repr(value)))
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    return value.value if isinstance(value, CellError) else value


def _add(collector: Collector, place: str, table: _Table) -> None:
    positions = collector.columns.match(place, table.header)
    rows, first = islice(_rows(table.sheet), table.row, None), table.row + 1
    last: list[Any] = []
    while not collector.full and (batch := list(islice(rows, collector.batch_rows(len(table.header))))):
        add_objects(collector, place, table.header, positions, batch, first)
        first, last = first + len(batch), next(filter(any, reversed(batch)), last)
    if not collector.full and starts_like_totals(last):
        collector.ending_in_totals.append(place)
