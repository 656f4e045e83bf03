"""The records that a mapping's `also` made from a row, and from no other."""

from collections.abc import Iterator

from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, joined
from freshgraph.ledger.draft import Draft


def key_of_whole(draft: Draft, part: Mapping) -> Sql | None:
    """From a part's `_key`, that of the row which it belongs to. None if it belongs to no one row."""
    if part.shared or not (part.part_of and (whole := draft.state(part.part_of).rendering)):
        return None
    own, theirs = whole.mapping.primary_key, part.primary_key
    if not set(own) <= set(theirs):
        return None
    return joined((f"split_part(_key, '/', {theirs.index(column) + 1})" for column in own), " || '/' || ")


def parts_of(draft: Draft, source: str, keys: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each source that has any, with their keys."""
    for name in draft.sources if keys else ():
        part = draft.state(name).rendering
        if not part or part.mapping.part_of != source or not (within := key_of_whole(draft, part.mapping)):
            continue
        found = draft.engine.rows(
            "SELECT DISTINCT _key FROM $rows WHERE list_contains($keys, $within) ORDER BY _key",
            rows=draft.scan(name, "rows", "archive", everything=True),
            keys=keys,
            within=within,
        )
        if found:
            yield name, [key for (key,) in found]
