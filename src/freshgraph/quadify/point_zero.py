"""Keys that a tool has saved as decimals, as pandas does with a column that has a gap: 7.0 for 7.

They cannot be read as 7, since 1.0 and 1.10 are also versions. So they are pointed out, and a person decides.
"""

import logging
from collections.abc import Iterator

from freshgraph.compiler.cells import Kind, cell_column
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, identifier, joined, sql
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import ERASURES
from freshgraph.sieve.hashes import erased_among
from freshgraph.sieve.references import references_in

log = logging.getLogger(__name__)
_SAMPLE = 1000

_ALL_END_SO = r"""
    SELECT $column, min(text) FROM (SELECT $cell.text, $cell.kind FROM $rows WHERE $cell.text IS NOT NULL LIMIT $sample)
    HAVING bool_and(kind = $is_text AND regexp_full_match(text, '-?\d+\.0'))
"""
# Of a composite key's parts, each is tried alone, and then all together.
_OTHER_SPELLINGS = r"""
    WITH numbered AS (
        SELECT _key AS written, string_split(_key, '/') AS parts, list_transform(parts, lambda part: CASE
            WHEN regexp_full_match(part, '-?\d+\.0') THEN left(part, length(part) - 2)
            WHEN regexp_full_match(part, '-?\d+') THEN part || '.0' ELSE part END) AS others
        FROM $new WHERE regexp_matches(_key, '(^|/)-?\d+(\.0)?(/|$$)')
    )
    SELECT written, nth, unnest(list_distinct([
        array_to_string(list_transform(parts, lambda part, n: if(n = nth, others[n], part)), '/'),
        array_to_string(list_transform(parts, lambda part, n: if(
            ends_with(part, '.0') = ends_with(parts[nth], '.0'), others[n], part)), '/')
    ])) AS _key
    FROM numbered, range(1, $width + 1) AS positions(nth) WHERE parts[nth] <> others[nth]
"""
_REFERRED = r"""
    SELECT DISTINCT written, left(written, length(written) - 2) AS _key
    FROM (SELECT unnest($keys) AS written FROM fresh WHERE contains($cell.text, '.0'))
    WHERE regexp_full_match(written, '-?\d+\.0')
"""


def warn_of_point_zero(engine: Engine, mapping: Mapping, rows: Sql) -> None:
    """For when there are no earlier keys to compare with."""
    columns = dict.fromkeys([*mapping.key_columns, *(each.column for each in references_in(mapping))])
    checks = [
        sql(_ALL_END_SO, column=column, cell=cell_column(column), rows=rows, sample=_SAMPLE, is_text=int(Kind.TEXT))
        for column in columns
    ]
    for column, example in sorted(engine.rows(joined(checks, " UNION ALL "))) if checks else ():
        log.warning(
            "%s: the values of %s end in .0, and %s names another record than %s. %s",
            *(mapping.source_name, column, example, example.removesuffix(".0"), _remedy(column)),
        )


def respelt_keys(draft: Draft, mapping: Mapping, *, one_batch: bool) -> Iterator[str]:
    """New records whose keys are known ones but for `.0`. A batch that has both spellings means two records."""
    source = mapping.source_name
    segments = draft.segments(source, "aliases")
    new = [each for each in segments if each.generation == draft.generation]
    is_first = new == segments and source not in draft.state(ERASURES).erased_from
    if mapping.keyless or not new or is_first:
        return
    columns = mapping.key_columns
    if draft.engine.table("respelt", _OTHER_SPELLINGS, new=draft.read(new), width=len(columns)):
        known = sql("FROM respelt SEMI JOIN $aliases AS known USING (_key)", aliases=draft.scan(source, "aliases"))
        found = {"known": Sql(f"{known} ANTI JOIN batch USING (_key)") if one_batch else known}
        if erased := erased_among(draft, source, Sql("FROM respelt")):
            found["erased"] = sql("FROM respelt WHERE _key IN $erased", erased=erased)
        for kind, rows in found.items():
            [(count, nth)] = draft.engine.rows(f"SELECT count(DISTINCT written), min(nth) FROM ({rows})")
            if count:
                yield _objection(f"{count:,} new key(s) differ from {kind} ones", columns[nth - 1])


def respelt_references(draft: Draft, mapping: Mapping) -> Iterator[str]:
    """References to no record, where one has that key without the `.0`."""
    for each in references_in(mapping):
        if draft.engine.table("respelt", _REFERRED, keys=each.keys, cell=cell_column(each.column)):
            found = sql(
                "FROM respelt SEMI JOIN $aliases AS known USING (_key)"
                " ANTI JOIN $aliases AS exact ON exact._key = respelt.written",
                aliases=draft.scan(each.target, "aliases"),
            )
            if count := draft.engine.value(f"SELECT count(*) FROM ({found})"):
                what = f"{count:,} value(s) of {each.column} name no record, and differ from keys of {each.target}"
                yield _objection(what, each.column)


def _objection(what: str, column: str) -> str:
    """It quotes no key, since its review would keep that past an erasure."""
    return f"{what} only by a final .0, as 7.0 does from 7. {_remedy(column)} Approve if the new spelling is meant."


def _remedy(column: str) -> str:
    return (
        "pandas and spreadsheets can add or drop that when they save numbers. Save the column as text, "
        f"or take it off under \"derive:\" with regexp_replace({identifier(column)}, '[.]0$', '')."
    )
