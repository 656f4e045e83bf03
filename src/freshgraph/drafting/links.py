"""Columns that hold the keys of a project's other sources, or the table's own."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from freshgraph.compiler import lexical
from freshgraph.compiler.cells import cell_column
from freshgraph.compiler.keys import keyed_rows
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.config.values import fold
from freshgraph.drafting.profile import MAX_ROWS, Column, Profile
from freshgraph.drafting.words import is_identifier, singular, words_of
from freshgraph.engine.sql import Sql
from freshgraph.errors import FreshgraphError
from freshgraph.extract.source import read_source, sample_request, scanning
from freshgraph.ledger.draft import Draft

log = logging.getLogger(__name__)
WITH_A_NAME, WITHOUT = 0.5, 0.9
"""The share of a column's values that must be keys, with and without a name that points the same way."""
_SELF = {"parent", "manager", "supervisor", "boss", "report", "predecessor", "successor"}
_POINTING = {"ref", "fk", "nr", "num", "to", "by"}
_OVERLAP = """
    SELECT nth, count(*) FILTER (known) / count(*), bool_and(regexp_full_match(_key, '\\d+'))
    FROM (SELECT nth, _key, _key IN (FROM other_keys) AS known FROM profiled_keys) GROUP BY nth HAVING bool_or(known)
"""


@dataclass(frozen=True)
class Link:
    source: str
    share: float
    named: bool
    """Whether the column's name suggests it too."""


def find_links(draft: Draft, config: ProjectConfig, own: str, key: list[str], profile: Profile) -> dict[str, Link]:
    """The best for each column that has any."""
    engine, best = draft.engine, dict[str, Link]()
    as_key = lexical.iri_safe(lexical.Value(Sql("cell")))
    engine.table("profiled_keys", f"SELECT nth, {as_key} AS _key FROM profiled_values")
    for source, hints in _each_in_turn(draft, config, own, key):
        for nth, share, numeric in engine.rows(_OVERLAP):
            column = profile.columns[nth]
            if source == own and [column.name] == key:
                continue
            link = Link(source, share, _names(column.name, hints, numeric=numeric))
            if _convinces(link, column, numeric) and _rank(link) > _rank(best.get(column.name)):
                best[column.name] = link
    return best


def _names(column: str, hints: set[str], *, numeric: bool) -> bool:
    """Whether a column is called after a source. Numbers in `team_size` or `orders` are amounts all the same."""
    words = words_of(column)
    if not hints.intersection(map(singular, words)):
        return False
    return not numeric or is_identifier(column) or words[-1] in hints | _POINTING


def _convinces(link: Link, column: Column, numeric: bool) -> bool:
    """Any small number is some table's key."""
    return link.share >= WITH_A_NAME if link.named else link.share >= WITHOUT and not numeric and column.different >= 3


def _rank(link: Link | None) -> tuple[bool, float]:
    return (link.named, link.share) if link else (False, 0)


def _each_in_turn(draft: Draft, config: ProjectConfig, own: str, key: list[str]) -> Iterator[tuple[str, set[str]]]:
    """Each source with the words that would name it, while its keys are in `other_keys`."""
    if len(key) == 1 and key != ["*"]:
        keys = lexical.iri_safe(lexical.Value(cell_column(fold(key[0]))))
        draft.engine.table("other_keys", f"SELECT {keys} FROM profiled_rows WHERE {keys} IS NOT NULL")
        yield own, _SELF
    for name, mapping in config.mappings.items():
        if len(mapping.key_columns) == 1 and _read_keys(draft, config, mapping):
            words = words_of(f"{name} {mapping.entity_name} {mapping.key_columns[0]}")
            yield name, set(map(singular, words)) - {"id", "key", "code"}


def _read_keys(draft: Draft, config: ProjectConfig, mapping: Mapping) -> int:
    engine = draft.engine
    if draft.segments(mapping.source_name, "aliases"):
        return engine.table("other_keys", f"SELECT _key FROM {draft.scan(mapping.source_name, 'aliases')}")
    try:
        with scanning(request := sample_request(mapping, config.root, MAX_ROWS)):
            read_source(engine, request)
            return engine.table("other_keys", f"SELECT _key FROM ({keyed_rows(mapping)}) WHERE _key IS NOT NULL")
    except FreshgraphError as error:
        log.warning("%s could not be read, so no reference to it was looked for: %s", mapping.source_name, error)
        return 0
