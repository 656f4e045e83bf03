"""What each column of a sample holds, judged by the same SQL that a run reads it with."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from freshgraph.compiler import lexical
from freshgraph.compiler.cells import cell_columns
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, joined, sql, steps_beside
from freshgraph.extract.request import Request
from freshgraph.extract.source import read_source, scanning

STEPS = steps_beside(__file__)
MAX_ROWS, MAX_CELLS = 1_000_000, 5_000_000
VALUES_TRIED = 5000
NOTHING = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "none", "-", "--", "?", r"\N")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
DATE_ORDERS = {
    f"{order} {year}": tuple(f"{first}{mark}{second}{mark}%{year}{clock}" for mark in "/-" for clock in _CLOCKS)
    for order, first, second in (("day first", "%d", "%m"), ("month first", "%m", "%d"))
    for year in "Yy"
}


@dataclass(frozen=True)
class Fit:
    share: float
    misfit: str | None


@dataclass(frozen=True)
class Column:
    name: str
    """As the source writes it."""
    filled: int = 0
    different: int = 0
    kinds: list[int] = field(default_factory=list)
    nothings: list[str] = field(default_factory=list)
    """Texts in it that often mean "no value". They count for no reading, nor against one."""
    padded: bool = False
    binary_digits: bool = False
    has_clock: bool = False
    objects: bool = False
    example: str = ""
    fits: dict[str, Fit] = field(default_factory=dict)

    def share(self, reading: str) -> float:
        return self.fits[reading].share if self.fits else 0


@dataclass(frozen=True)
class Profile:
    rows: int
    """Not counting exact repeats."""
    is_whole: bool
    columns: list[Column]


def profile(engine: Engine, root: Path, mapping: Mapping, names: list[str]) -> Profile:
    """`names` are the mapping's columns. Leaves their cells as `profiled_rows`."""
    request = Request(mapping, root, limit=min(MAX_ROWS, MAX_CELLS // len(names)))
    with scanning(request):
        read_source(engine, request)
    cells = cell_columns(mapping.columns)
    rows = engine.table("profiled_rows", Sql(f"SELECT DISTINCT {cells} FROM source_rows WHERE _fault IS NULL"))
    engine.table("profiled_values", STEPS["values"], width=len(names), cells=cells)
    columns = list(map(Column, names))
    for counts in engine.records(STEPS["counts"], nothing=NOTHING):
        nth = counts.pop("nth")
        columns[nth] = replace(columns[nth], **counts)
    readings = _readings()
    fits = sql(
        STEPS["fits"],
        readings=joined(f"({reading}) IS NOT NULL AS r{nth}" for nth, reading in enumerate(readings.values())),
        counts=joined(
            f"coalesce(sum(n) FILTER (r{nth}), 0), min(text) FILTER (NOT r{nth})" for nth in range(len(readings))
        ),
        nothing=NOTHING,
        tried=VALUES_TRIED,
    )
    for nth, tried, *found in engine.rows(fits):
        shares = (Fit(fitting / tried, misfit) for fitting, misfit in zip(found[::2], found[1::2], strict=True))
        columns[nth] = replace(columns[nth], fits=dict(zip(readings, shares, strict=True)))
    return Profile(rows, engine.value("SELECT count(*) FROM source_rows") < (request.limit or 0), columns)


def _readings() -> dict[str, Sql]:
    value = lexical.Value(Sql("cell"))
    readings = {"boolean": lexical.boolean(value), "time": lexical.timestamp(value)}
    readings["uri"] = Sql(f"CASE WHEN regexp_matches(cell.text, '^ *(?i:https?)://') THEN {lexical.iri(value)} END")
    for mark in (None, ".", ","):
        for name, read in (("integer", lexical.integer), ("decimal", lexical.decimal), ("double", lexical.double)):
            readings[name + (mark or "")] = read(replace(value, decimal_mark=mark))
    for name, formats in DATE_ORDERS.items():
        slashed = "regexp_matches(cell.text, '^ *\\d\\d?[/-]\\d\\d?[/-]\\d')"
        readings[name] = Sql(f"CASE WHEN {slashed} THEN {lexical.timestamp(replace(value, formats=formats))} END")
    return readings
