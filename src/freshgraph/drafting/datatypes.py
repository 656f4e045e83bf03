"""The datatype of each column. Where its spelling could mean two things, it stays text and says so."""

import re
from dataclasses import dataclass, field
from typing import Any

from freshgraph.compiler.cells import Kind
from freshgraph.drafting.profile import DATE_ORDERS, Column
from freshgraph.drafting.words import is_identifier, words_of

ENOUGH = 0.99
"""The share of values that must fit, which keeps a first load well inside the guard on bad rows."""
MOST = 0.8
_AMOUNTS = {"price", "amount", "cost", "total", "revenue", "salary", "balance", "rate", "weight", "usd", "eur"}
_TIMES = {"date", "day", "at", "on", "time", "dob", "created", "updated", "modified"}
_FLAGS = {"is", "has", "can", "active", "enabled", "flag", "deleted"}


@dataclass(frozen=True)
class Typing:
    keys: dict[str, Any] = field(default_factory=dict)
    """What its property needs."""
    doubt: str = ""

    @property
    def datatype(self) -> str:
        return str(self.keys.get("obj_datatype", ""))


def decimal_mark(columns: list[Column]) -> str | None:
    """One that some column cannot be read without, provided that no other needs the opposite."""
    needed = {
        mark
        for column in columns
        for mark, other in ((".", ","), (",", "."))
        if column.share(f"decimal{mark}") >= ENOUGH > column.share(f"decimal{other}")
    }
    plain = all(column.share("decimal") >= column.share("decimal.") for column in columns)
    return needed.pop() if len(needed) == 1 and not (plain and "." in needed) else None


def typing_of(column: Column, mark: str | None) -> Typing:
    if not column.filled:
        return Typing(doubt="it is empty, so it is taken for text.")
    if column.objects:
        return Typing(doubt='it holds JSON objects. Take values from them with "path:" under "derive:".')
    if not column.fits or set(column.kinds) <= {Kind.TIME, Kind.BINARY}:
        return Typing()
    nearest = None
    for reading, keys in _candidates(column, mark):
        fit = column.fits[reading]
        if fit.share >= ENOUGH:
            nothing = {"null_values": sorted(column.nothings)} if column.nothings else {}
            doubt = f"a few values do not fit, such as {_shown(fit.misfit)}. They go to review." * (fit.share < 1)
            return Typing(keys | nothing, doubt)
        if fit.share >= MOST and not nearest:
            nearest = (
                f"most values are of the type {keys['obj_datatype']}, but not {_shown(fit.misfit)}, so it stays text."
            )
    return Typing(doubt=_ambiguity(column) or nearest or "")


def _candidates(column: Column, mark: str | None) -> list[tuple[str, dict[str, Any]]]:
    words, suffix = set(words_of(column.name)), mark or ""
    moment = {"obj_datatype": "datetime" if column.has_clock else "date"}
    times: list[tuple[str, dict[str, Any]]] = [("time", moment)]
    if order := _date_order(column):
        spelt = _spellings_like(column, order)
        times.append((order, moment | {"format": spelt if spelt[1:] else spelt[0]}))
    numbers = ["integer", "decimal", "double"]
    if Kind.DOUBLE in column.kinds:
        numbers = ["double"]
    elif (
        words & _AMOUNTS
        or Kind.DECIMAL in column.kinds
        or column.share(f"decimal{suffix}") > column.share(f"integer{suffix}")
    ):
        numbers.remove("integer")
    if column.padded or (is_identifier(column.name) and Kind.TEXT in column.kinds):
        numbers = []
    found = [(name + suffix, {"obj_datatype": name}) for name in numbers]
    # 20240305 is a number too, and 1 or 0 a count.
    is_number = column.share("integer") >= MOST
    found = [*times, *found] if words & _TIMES else [*found, *([] if is_number else times)]
    is_flag = words & _FLAGS if column.binary_digits else column.different > 1 or column.kinds == [Kind.BOOLEAN]
    flags = [("boolean", {"obj_datatype": "boolean"})] if is_flag else []
    return [*flags, *found, ("uri", {"obj_datatype": "uri"})]


def _date_order(column: Column) -> str | None:
    """Only if some date rules the other out."""
    first, second = sorted(DATE_ORDERS, key=column.share, reverse=True)[:2]
    return first if column.share(first) > column.share(second) else None


def _spellings_like(column: Column, order: str) -> list[str]:
    mark = "/" if "/" in column.example else "-"
    return [each for each in DATE_ORDERS[order] if mark in each and (column.has_clock or ":" not in each)]


def _ambiguity(column: Column) -> str:
    example = _shown(column.example)
    if max(map(column.share, DATE_ORDERS)) >= ENOUGH:
        year = "Y" if re.search(r"\d{4}", column.example) else "y"
        return (
            f"{example} could have its day or its month first, so it stays text. Add obj_datatype: date, with format: "
            f'"%d/%m/%{year}" or "%m/%d/%{year}".'
        )
    if column.share("decimal") < ENOUGH <= max(column.share("decimal."), column.share("decimal,")):
        return f'the marks in {example} could mean two things, so it stays text. Add "decimal_mark:" and a datatype.'
    return ""


def _shown(text: str | None) -> str:
    return repr((text or "")[:40])
