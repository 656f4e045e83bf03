"""Finds records by any part of a key or of a value that they have had lately."""

from dataclasses import dataclass

from freshgraph.compiler.cells import cell_column
from freshgraph.compiler.validity import is_live
from freshgraph.engine.sql import Sql, any_of, joined, sql
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements


@dataclass(frozen=True)
class Hit:
    source: str
    key: str
    """As it is in the record's IRI, which `show` takes too."""
    label: str
    """The value that matched, or else the first."""
    withdrawn: bool


def search(draft: Draft, text: str, sources: list[str], limit: int) -> list[Hit]:
    """Source by source until there are enough, with exact matches first in each."""
    hits: list[Hit] = []
    for source in sources:
        if len(hits) < limit and text.strip() and (rendering := draft.state(source).rendering):
            mapping, wanted = rendering.mapping, text.strip().lower()
            values = [f"{cell_column(column)}.text" for column in mapping.predicate_mapping]
            texts = [*(f"{cell_column(column)}.text" for column in mapping.key_columns), "_key", *values]
            tests = [sql("contains(lower($text), $wanted)", text=Sql(each), wanted=wanted) for each in texts]
            matched = (
                f"CASE WHEN {test} THEN {value} END" for test, value in zip(tests[-len(values) :], values, strict=True)
            )
            stored = statements(draft, rendering, deep=False)
            found = draft.engine.rows(
                """
                SELECT _key, coalesce(arg_max(coalesce($labels), (_version, _read_at)), '') FROM $stored
                WHERE _state = 'row' AND $any GROUP BY _key
                ORDER BY bool_or(list_contains([$exact], $wanted)) DESC, _key LIMIT $limit
                """,
                labels=joined([*matched, *values]),
                stored=stored,
                any=any_of(tests),
                exact=joined(f"lower({each})" for each in texts),
                wanted=wanted,
                limit=limit - len(hits),
            )
            if found:
                gone = draft.engine.rows(
                    "SELECT _key FROM $stored WHERE _key IN $keys AND _state IN ('row', 'absent') GROUP BY _key"
                    " HAVING NOT arg_max($live, (_version, _read_at, _generation))",
                    live=is_live(rendering),
                    stored=stored,
                    keys=[key for key, _ in found],
                )
                hits += [Hit(source, key, label, (key,) in gone) for key, label in found]
    return hits
