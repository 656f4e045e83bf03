"""CSV that a spreadsheet opens as text, never as formulas."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

_FORMULA = re.compile(r"(?![+-]?(\d+\.?\d*([eE][+-]?\d+)?|INF)\Z)[=+@\t\r-]")


def write_csv(out: TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(out)
    writer.writerow(columns)
    writer.writerows([f"'{v}" if isinstance(v, str) and _FORMULA.match(v) else v for v in row] for row in rows)
