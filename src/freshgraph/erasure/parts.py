"""The records that a mapping's `also` made from a row, and from no other."""

from collections.abc import Iterator

from freshgraph.engine.sql import joined
from freshgraph.ledger.draft import Draft


def parts_of(draft: Draft, source: str, keys: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each source that has any, with their keys."""
    if not (keys and (whole := draft.state(source).rendering)):
        return
    for name in draft.sources:
        part = draft.state(name).rendering
        if not part or part.mapping.part_of != source or part.mapping.shared:
            continue
        own, theirs = whole.mapping.primary_key, part.mapping.primary_key
        if not set(own) <= set(theirs):
            continue
        found = draft.engine.rows(
            "SELECT DISTINCT _key FROM $rows WHERE list_contains($keys, $within) ORDER BY _key",
            rows=draft.scan(name, "rows", "archive", everything=True),
            keys=keys,
            within=joined((f"split_part(_key, '/', {theirs.index(column) + 1})" for column in own), " || '/' || "),
        )
        if found:
            yield name, [key for (key,) in found]
