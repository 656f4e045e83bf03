"""Finds a source's header with no mapping to go by. The ordinary readers do the reading."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from freshgraph.config.extract import Extract
from freshgraph.config.mapping import Mapping
from freshgraph.drafting.formats import format_of, is_told_by_name
from freshgraph.engine.duck import Engine
from freshgraph.errors import FreshgraphError, SourceError
from freshgraph.extract.blocks import NotText, blocks
from freshgraph.extract.collector import Collector
from freshgraph.extract.columns import HEADER_ROWS, Columns, Header
from freshgraph.extract.files import SourceFile, no_file
from freshgraph.extract.places import files_of
from freshgraph.extract.request import Request
from freshgraph.extract.source import collect

KEY_LINES = 100_000
"""How much of a JSON Lines file is searched for keys."""
_GUESSES = ("cp1252", "latin-1")


@dataclass
class _Found(FreshgraphError):
    """Ends the read. It is one of ours, so that no reader takes it for a fault of the source."""

    place: str
    names: list[str]


class _Surveyor(Columns):
    def __init__(self, mapping: Mapping, has_seen_enough: Callable[[], bool]) -> None:
        super().__init__(mapping)
        self.has_seen_enough = has_seen_enough

    def fit(self, row: Sequence[str]) -> tuple[bool, int]:
        """Only JSON Lines reads rows before it has a header."""
        if self.has_seen_enough():
            raise _Found("", list(row))
        return False, _filled(row)

    def find_header(self, rows: Iterable[list[str]]) -> Header | None:
        """The first row that is nearly as full as any: titles are short."""
        first = list(islice(rows, HEADER_ROWS))
        if not (widest := max(map(_filled, first), default=0)):
            return None
        row, names = next(
            (n, each) for n, each in enumerate(first, 1) if _filled(each) >= max(0.6 * widest, min(widest, 2))
        )
        below = [len(each) == len(names) for each in first[row:] if _filled(each)]
        is_table = widest > 1 and sum(below) >= 0.8 * len(below)
        return Header(names, row, (is_table, -row if is_table else -widest, _filled(names)))

    def require(self, place: str, header: Sequence[str]) -> None:
        raise _Found(place, list(header))


def _filled(row: Sequence[str]) -> int:
    return sum(bool(name.strip()) for name in row)


def survey(engine: Engine, root: Path, extract: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """The header as it is written, and what `extract` needs besides to read it."""
    more: dict[str, Any] = {}
    if "path" in extract and not is_told_by_name(extract["path"]):
        more["format"] = format_of(_first_file(engine, root, extract))
    try:
        found = _header(engine, root, extract | more)
        more |= {"sheet": found.place.removeprefix(f"{extract['path']}[")[:-1]} if _is_sheet(found, extract) else {}
    except NotText:
        more["encoding"] = guess_encoding(engine, root, extract)
        found = _header(engine, root, extract | more)
    return found.names, more


def _is_sheet(found: _Found, extract: dict[str, Any]) -> bool:
    return "path" in extract and found.place.startswith(f"{extract['path']}[")


def _first_file(engine: Engine, root: Path, extract: dict[str, Any]) -> SourceFile:
    files = files_of(root, Extract.model_validate(extract))
    if not (places := files.places(None)):
        raise no_file(files, None)
    return SourceFile(files.on_disk(places[0], engine.scratch), places[0])


def guess_encoding(engine: Engine, root: Path, extract: dict[str, Any]) -> str:
    """Latin-1 reads any bytes, so this is only ever a suggestion for the mapping to state."""
    for encoding in _GUESSES[:-1]:
        with suppress(NotText):
            for _ in blocks(_first_file(engine, root, extract), encoding):
                pass
            return encoding
    return _GUESSES[-1]


def _header(engine: Engine, root: Path, extract: dict[str, Any]) -> _Found:
    unknown = {"source_name": "survey", "primary_key": "\x01", "predicate_mapping": {"\x01": "urn:unknown"}}
    mapping = Mapping.model_validate(unknown | {"extract": extract})
    collector = Collector(engine, Request(mapping, root, limit=KEY_LINES), lambda _: None)
    collector.columns = _Surveyor(mapping, lambda: collector.full)
    try:
        collect(collector)
    except _Found as found:
        return found
    raise SourceError(f"{extract.get('path') or extract.get('table')} is empty. Give it a header and some rows.")
