"""How far the ledger has read a source."""

from dataclasses import dataclass, field
from decimal import Decimal

from freshgraph.compiler.eras import era_offset
from freshgraph.config.mapping import Mapping
from freshgraph.extract.debezium_cells import numeric_columns
from freshgraph.hashing import digest
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import Watermark


@dataclass(frozen=True)
class Position:
    watermark: Watermark | None = None
    files: dict[str, str] = field(default_factory=dict)
    """The stamp of each file of events that has been applied."""
    version: Decimal | None = None
    """The highest that a change table has given."""


def reading_signature(mapping: Mapping) -> str:
    """Changes when rows that were already read would now be read differently."""
    names = sorted(mapping.names_of(column) for column in mapping.columns)
    numeric = [numeric_columns(mapping)] if mapping.extract.format == "debezium" else []
    return digest(repr((mapping.row_settings, names, *numeric)))


def stamp_prefix(mapping: Mapping, era: int) -> str:
    """A file counts as applied only as it was read then, and only in that era."""
    return f"{era}/{reading_signature(mapping)[:12]}/"


def position_of(draft: Draft, mapping: Mapping) -> Position:
    source, extract = mapping.source_name, mapping.extract
    state = draft.state(source)
    if extract.format == "debezium":
        stamps = draft.engine.rows(
            "SELECT place, arg_max(stamp, _generation) FROM $files GROUP BY place", files=draft.scan(source, "files")
        )
        prefix = stamp_prefix(mapping, state.era)
        return Position(files={place: s.removeprefix(prefix) for place, s in stamps if s.startswith(prefix)})
    if not state.watermark or state.watermark.reading != reading_signature(mapping):
        return Position()
    if not extract.operation:
        return Position(state.watermark)
    version = draft.engine.value(
        "SELECT max(_version) - $offset FROM (SELECT _version FROM $rows UNION ALL SELECT _version FROM $truncates)",
        offset=era_offset(state.era),
        rows=draft.scan(source, "rows"),
        truncates=draft.scan(source, "truncates"),
    )
    return Position(state.watermark, version=version)
