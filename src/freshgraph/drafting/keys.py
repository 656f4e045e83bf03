"""The column or columns that tell a table's rows apart."""

from dataclasses import dataclass
from itertools import combinations

from freshgraph.compiler.cells import Kind, cell_columns
from freshgraph.config.values import fold
from freshgraph.drafting.datatypes import Typing
from freshgraph.drafting.profile import Column, Profile
from freshgraph.drafting.words import identifies, is_identifier, singular, words_of
from freshgraph.engine.duck import Engine

NEARLY = 0.99
FEW_ROWS = 20
_PAIRED = 6


@dataclass(frozen=True)
class Key:
    columns: list[str]
    doubt: str = ""


def choose_key(engine: Engine, source: str, profile: Profile, typings: dict[str, Typing]) -> Key:
    usable = [each for each in profile.columns if each.filled and Kind.LIST not in each.kinds and not each.objects]
    named = sorted((each for each in usable if identifies(each.name)), key=lambda each: not _is_own_id(each, source))
    # Another table's id can be unique by chance, and then outranks nothing.
    for column in named:
        if column.different == profile.rows:
            sure = _is_own_id(column, source) or (profile.rows >= FEW_ROWS and column is profile.columns[0])
            return Key([column.name], "" if sure else f"{column.name} is unique here, but may not stay so.")
        if _is_own_id(column, source) and column.different >= NEARLY * profile.rows:
            odd = profile.rows - column.different
            return Key([column.name], f"{odd:,} row(s) lack {column.name} or share one, and go to review.")
    complete = [each for each in usable if each.filled == profile.rows]
    for column in complete:
        if column.different == profile.rows and typings[column.name].datatype in ("", "uri"):
            return Key([column.name], f"{column.name} is unique here, but a record is a new one whenever it changes.")
    if complete and (first := profile.columns[0]) is complete[0] and first.different == profile.rows:
        return Key([first.name], f"{first.name} is unique here, but may not stay so.")
    parts = [each.name for each in complete if is_identifier(each.name) or typings[each.name].datatype == "date"]
    for pair in combinations(parts[:_PAIRED], 2):
        cells = cell_columns(list(map(fold, pair)))
        if engine.value(f"SELECT count(DISTINCT ({cells})) FROM profiled_rows") == profile.rows:
            return Key(list(pair), "no single column is unique. These two are, here.")
    return Key(["*"], "no column is unique, so the whole row is the key: an edited row is a new record.")


def _is_own_id(column: Column, source: str) -> bool:
    *owner, last = words_of(column.name)
    return last != "code" if not owner else set(owner) <= set(map(singular, words_of(source)))
