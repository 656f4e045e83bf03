"""From a source's header to the mapping's columns."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from freshgraph.config.mapping import Mapping
from freshgraph.config.model import suggest
from freshgraph.config.values import fold
from freshgraph.engine.sql import Sql, all_of, joined, sql
from freshgraph.errors import SourceError
from freshgraph.extract.cells import MISSING, cell_column

HEADER_ROWS = 100
MAX_SOURCE_COLUMNS = 16_384
_MAX_LISTED = 60


class Columns:
    """Matches each header of one read, and remembers the names that nothing uses."""

    def __init__(self, mapping: Mapping) -> None:
        self.mapping = mapping
        self._names = {column: mapping.names_of(column) for column in mapping.columns}
        self._required = [column for column in mapping.columns if not mapping.is_optional(column)]
        self._unmapped: dict[str, str] = {}

    @property
    def unmapped(self) -> list[str]:
        return list(self._unmapped.values())

    def _winners(self, header: Iterable[str]) -> dict[str, str]:
        present = set(map(fold, header))
        first = {c: next((n for n in names if n in present), "") for c, names in self._names.items()}
        return {column: name for column, name in first.items() if name}

    def fit(self, row: Sequence[str]) -> tuple[bool, int]:
        """How much a row looks like the header: whether it names all that is needed, and how many columns."""
        found = self._winners(row)
        return bool(found) and all(column in found for column in self._required), len(found)

    def require(self, place: str, header: Sequence[str]) -> None:
        found = self._winners(header)
        missing = [column for column in self._required if column not in found]
        if missing:
            names = [name.strip()[:80] for name in header if name.strip()]
            listed = names[:_MAX_LISTED] + ["..."] * (len(names) > _MAX_LISTED)
            quoted = ", ".join(f'"{column}"' for column in missing)
            remedy = "Correct the name in the mapping"
            if all(column in self.mapping.predicate_mapping for column in missing):
                remedy += ', list a new name under "aliases:", or set "optional: true"'
            raise SourceError(
                f"{place}: the source has no column {quoted}. "
                f"{suggest(missing[0], listed, 'Columns found')}\n  {remedy}."
            )

    def locate(self, place: str, header: Sequence[str]) -> dict[str, int]:
        """The position of each mapped column that the header has."""
        if len(header) > MAX_SOURCE_COLUMNS:
            raise SourceError(f"{place}: there are over {MAX_SOURCE_COLUMNS:,} columns. Export fewer.")
        folded = list(map(fold, header))
        winners = self._winners(header)
        for name in winners.values():
            if folded.count(name) > 1:
                raise SourceError(f'{place}: two columns are called "{name}". Rename or remove one of them.')
        for name, written in zip(folded, header, strict=True):
            if name and name not in winners.values():
                self._unmapped.setdefault(name, written.strip())
        return {column: folded.index(name) for column, name in winners.items()}

    def match(self, place: str, header: Sequence[str]) -> dict[str, int]:
        self.require(place, header)
        return self.locate(place, header)

    def selection(self, header: Sequence[str], positions: dict[str, int], cells: Sequence[Sql]) -> Sql:
        """The cell columns of `source_rows`, given the cell of each source column."""
        chosen = [
            f"{cells[positions[column]] if column in positions else MISSING} AS {cell_column(column)}"
            for column in self.mapping.columns
        ]
        if self.mapping.keyless:
            chosen.append(f"{_whole(own_names(header, positions), cells)} AS _whole")
        return joined(chosen)


def own_names(header: Sequence[str], positions: dict[str, int]) -> list[str]:
    """The header as the mapping would spell it."""
    renamed = {position: column for column, position in reversed(positions.items())}
    return [renamed.get(position, fold(name)) for position, name in enumerate(header)]


def blank(cells: Iterable[Sql]) -> Sql:
    return all_of(f"coalesce(strip(({cell}).text), '') = ''" for cell in cells)


def _whole(names: Sequence[str], cells: Sequence[Sql]) -> Sql:
    # Lengths keep one row's pairs from reading as another's. A missing value makes its pair NULL, which drops out.
    pairs = defaultdict(list)
    for name, cell in zip(names, cells, strict=True):
        pair = "$label || strlen(($cell).text) || ':' || ($cell).text"
        pairs[name].append(sql(pair, label=f"{len(name)}:{name}", cell=cell))
    parts = (
        same[0] if len(same) == 1 else f"array_to_string(list_sort([{joined(same)}]), '')"
        for _, same in sorted(pairs.items())
    )
    return Sql(f"fingerprint(concat({joined(parts, empty='NULL')}))")
