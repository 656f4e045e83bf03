"""From a source's header to the mapping's columns."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, permutations

from freshgraph.compiler.cells import MISSING, cell_column
from freshgraph.config.mapping import Mapping
from freshgraph.config.model import suggest
from freshgraph.config.values import fold
from freshgraph.engine.sql import Sql, all_of, joined, sql
from freshgraph.errors import SourceError

HEADER_ROWS = 100
MAX_SOURCE_COLUMNS = 16_384
FILLED = r"[^\s\pZ]"
_MAX_LISTED = 60
_MAX_RENAMINGS = 6


@dataclass(frozen=True)
class Header:
    names: list[str]
    row: int
    rank: tuple[int, ...]
    """The higher, the likelier that this row is the header."""


class MissingColumn(SourceError):
    missing: tuple[str, ...] = ()


class Columns:
    """Matches each header of one read, and remembers the names that nothing uses."""

    def __init__(self, mapping: Mapping, earlier: Sequence[tuple[str, tuple[str, ...]]] = ()) -> None:
        self.mapping = mapping
        self.headers: set[tuple[str, ...]] = set()
        self._earlier = earlier
        self._names = {column: mapping.names_of(column) for column in mapping.columns}
        self._required = [column for column in mapping.columns if not mapping.is_optional(column)]
        self._unmapped: dict[str, str] = {}
        self.seen: dict[str, None] = {}
        """Every name met beside a mapped one, as it is written. A header with none may be a row."""

    @property
    def unmapped(self) -> list[str]:
        return list(self._unmapped.values())

    def _winners(self, header: Iterable[str]) -> dict[str, str]:
        present = set(map(fold, header))
        alike = defaultdict(list)
        for name in present:
            alike[_as_seen(name)].append(name)
        winners = {}
        for column, names in self._names.items():
            matches = ([name] if name in present else alike[_as_seen(name)] for name in names)
            if first := next((match[0] for match in matches if len(match) == 1), ""):
                winners[column] = first
        return winners

    def fit(self, row: Sequence[str]) -> tuple[bool, int]:
        """How much a row looks like the header: whether it names all that is needed, and how many columns."""
        found = self._winners(row)
        return bool(found) and all(column in found for column in self._required), len(found)

    def find_header(self, rows: Iterable[list[str]]) -> Header | None:
        """The first row that names the mapping's columns, reading no further; or else the nearest miss."""
        misses = []
        for row, names in enumerate(islice(rows, HEADER_ROWS), 1):
            complete, found = self.fit(names)
            filled = sum(bool(name.strip()) for name in names)
            if complete:
                return Header(names, row, (1, -row, found, filled))
            if filled:
                misses.append(Header(names, row, (0, found, filled > 1, -row, filled)))
        return max(misses, key=lambda header: header.rank, default=None)

    def require(self, place: str, header: Sequence[str]) -> None:
        found = self._winners(header)
        missing = [column for column in self._required if column not in found]
        if missing:
            names = [" ".join(name.split())[:80] for name in header if name.strip()]
            listed = names[:_MAX_LISTED] + ["..."] * (len(names) > _MAX_LISTED)
            quoted = ", ".join(f'"{column}"' for column in missing)
            remedy = "Correct the name in the mapping"
            if missing[0].partition(".")[0] in map(fold, header):
                remedy = 'For a value inside a column, add an entry with "path:" under "derive:"'
            elif all(column in self.mapping.predicate_mapping for column in missing):
                remedy += ', list a new name under "aliases:", or set "optional: true"'
            elif missing[0] in self.mapping.keep:
                remedy = 'Correct the name in matching.yaml, which takes columns and not fields, or under "keep:"'
            error = MissingColumn(
                f"{place}: the source has no column {quoted}. "
                f"{suggest(missing[0], listed, 'Columns found')}\n  {remedy}."
            )
            error.missing = tuple(missing)
            raise error

    def limit_width(self, place: str, width: int) -> None:
        if width > MAX_SOURCE_COLUMNS:
            raise SourceError(f"{place}: there are over {MAX_SOURCE_COLUMNS:,} columns. Export fewer.")

    def used(self, header: Sequence[str]) -> dict[str, list[str]]:
        """The mapped columns that each name feeds. Any other name is noted as unmapped."""
        used: dict[str, list[str]] = {}
        for column, name in self._winners(header).items():
            used.setdefault(name, []).append(column)
        self.seen |= dict.fromkeys(filter(None, map(str.strip, header if used else ())))
        for written in header:
            if (name := fold(written)) and name not in used:
                self._unmapped.setdefault(name, written.strip())
        return used

    def match(self, place: str, header: Sequence[str]) -> dict[str, int]:
        """The position of each mapped column that the header has, the key's first."""
        self.limit_width(place, len(header))
        self.require(place, header)
        folded = list(map(fold, header))
        positions: dict[str, int] = {}
        for name, columns in self.used(header).items():
            if folded.count(name) > 1:
                raise SourceError(f'{place}: two columns are called "{name}". Rename or remove one of them.')
            positions |= dict.fromkeys(columns, folded.index(name))
        return positions

    def selection(self, header: Sequence[str], positions: dict[str, int], cells: Sequence[Sql]) -> Sql:
        """The cell columns of `source_rows`, given the cell of each source column."""
        chosen = [
            f"{cells[positions[column]] if column in positions else MISSING} AS {cell_column(column)}"
            for column in self.mapping.columns
        ]
        if self.mapping.keyless:
            names = _own_names(header, positions)
            self.headers |= {tuple(sorted(set(names)))} if names else set()
            chosen.append(f"{_whole(names, cells)} AS _whole")
            chosen.append(f"CAST([{joined(self._earlier_keys(names, cells))}] AS VARCHAR[]) AS _earlier")
        return joined(chosen)

    def _earlier_keys(self, names: list[str], cells: Sequence[Sql]) -> Iterator[Sql]:
        """A name that has gone may be any of the new ones, unless the mapping says which."""
        for label, old in (each for each in self._earlier if set(each[1]) != set(names)):
            known = {name if name in names else self.mapping.column_called(name) or name: name for name in old}
            gone = [was for name, was in known.items() if name not in names]
            new = [name for name in dict.fromkeys(names) if name not in known]
            for renamed in islice(permutations(new, len(gone)), _MAX_RENAMINGS):
                was = known | dict(zip(renamed, gone, strict=True))
                kept = [nth for nth, name in enumerate(names) if name in was]
                key = _whole([was[names[nth]] for nth in kept], [cells[nth] for nth in kept])
                yield sql("$label || '/' || $key", label=label, key=key)


def _as_seen(name: str) -> str:
    """Without what the eye misses: how accents are stored, and which spaces or line breaks part the words."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def _own_names(header: Sequence[str], positions: dict[str, int]) -> list[str]:
    """The header as the mapping would spell it."""
    renamed = {position: column for column, position in reversed(positions.items())}
    return [renamed.get(position, fold(name)) for position, name in enumerate(header)]


def blank(cells: Iterable[Sql]) -> Sql:
    template = "NOT coalesce(regexp_matches(($cell).text, $filled), false)"
    return all_of(sql(template, cell=cell, filled=FILLED) for cell in cells)


def _whole(names: Sequence[str], cells: Sequence[Sql]) -> Sql:
    # Lengths keep one row's pairs from reading as another's. A missing value's pair is NULL and drops out.
    pairs = defaultdict(list)
    for name, cell in zip(names, cells, strict=True):
        pair = "$label || strlen(($cell).text) || ':' || ($cell).text"
        pairs[name].append(sql(pair, label=f"{len(name)}:{name}", cell=cell))
    parts = (
        same[0] if len(same) == 1 else f"array_to_string(list_sort([{joined(same)}]), '')"
        for _, same in sorted(pairs.items())
    )
    return Sql(f"fingerprint(concat({joined(parts, empty='NULL')}))")
