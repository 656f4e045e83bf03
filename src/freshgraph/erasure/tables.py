"""The generation that erases: the ledger's tables are rewritten, and the difference is published like any other."""

import re
from collections import defaultdict

from freshgraph.commit.publish import publish
from freshgraph.commit.taking import use_no_rows
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.erasure.mentions import ERASED, erase_mentions, telling_spellings
from freshgraph.erasure.scope import Scope, stored_rows
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.quadify.intake import Intake, take_nothing
from freshgraph.resolve.kinds import OWN_ID, all_kinds, decisions_table, is_woven, touch
from freshgraph.resolve.matching.rematch import Nudge
from freshgraph.resolve.settle import settle
from freshgraph.results import RunResult
from freshgraph.sieve.hashes import remember
from freshgraph.sieve.likeness import remember_likeness
from freshgraph.sieve.references import Sieve

# A decision on links goes on for the records that are left, if any are on both its sides. A merge has no sides.
_DECISIONS_LEFT = """
    WITH rest AS (
        SELECT *, list_filter(records, lambda r: NOT list_contains($gone, r)) AS _these,
               list_filter(others, lambda r: NOT list_contains($gone, r)) AS _those
        FROM $all WHERE NOT $in_value
    ), sided AS (
        SELECT * EXCLUDE (_these, _those) REPLACE (
                   if(kind = 'merge', (_these || _those)[:1], _these) AS records,
                   if(kind = 'merge', (_these || _those)[2:], _those) AS others,
                   regexp_replace(why, $keys, $erased, 'g') AS why,
                   regexp_replace(undone_why, $keys, $erased, 'g') AS undone_why),
               others <> [] AS _sided
        FROM rest
    )
    SELECT * EXCLUDE (_sided) FROM sided WHERE records <> [] AND (others <> [] OR NOT _sided)
"""


def erase_from_tables(draft: Draft, scope: Scope) -> RunResult:
    result, engine = RunResult(), draft.engine
    engine.table("rewriting", "SELECT '' AS source, '' AS _key WHERE false")
    # First, since these go by the records' values.
    for source, keys in scope.gone.items():
        remember_likeness(draft, source, keys)
    for source in sorted({*draft.head.sources, *draft.head.health}):
        erase_mentions(draft, source, scope)
    for source in draft.sources:
        sieve = scope.sieve(source)
        if (rendering := draft.state(source).rendering) and (sieve.own or sieve.references):
            result.include(_erase_statements(draft, rendering, sieve))
    reconsidered = _erase_decisions(draft, scope)
    nudge = Nudge(reconsidered=reconsidered, erased=scope.records)
    _touch(draft, [*scope.records, *scope.siblings, *reconsidered])
    result.include(settle(draft, {kind.name: nudge for kind in all_kinds(draft)}))
    draft.concern(Sql("FROM rewriting"), restate=True)
    scope.vanished = _vanished(draft, scope)
    entities = [f"<{kind.names.entities(kind.name)}{each}>" for kind in all_kinds(draft) for each in scope.vanished]
    draft.concern(sql("SELECT NULL::VARCHAR AS source, unnest($all) AS _key", all=entities or [""]), restate=True)
    for source, keys in scope.gone.items():
        remember(draft, source, keys)
    draft.summary = "erasure"
    return result


def _erase_statements(draft: Draft, rendering: Rendering, sieve: Sieve) -> RunResult:
    engine, source = draft.engine, rendering.mapping.source_name
    use_no_rows(draft, rendering.mapping)
    take_nothing(draft, rendering)
    affected = engine.table(
        "affected", Sql(f"SELECT DISTINCT _key FROM {stored_rows(draft, source, sieve)} WHERE {sieve.concerns}")
    )
    if not affected:
        return RunResult()
    engine.run("INSERT INTO rewriting SELECT $source, _key FROM affected", source=source)
    own = "FROM $stored SEMI JOIN affected USING (_key)"
    engine.table("unerased", own, stored=statements(draft, rendering, deep=True))
    for table in ("rows", "archive"):
        draft.rewrite(
            source,
            table,
            lambda rows: Sql(f"FROM {rows} SEMI JOIN affected USING (_key)"),
            lambda rows: Sql(f"FROM {sieve.scrubbed(sieve.with_cells(rows))} WHERE NOT {sieve.by_key}"),
        )
    engine.table("known", own, stored=statements(draft, rendering, deep=True))
    published = publish(draft, rendering, Intake(affected), was=Sql("unerased"))
    for table in ("aliases", "due") if sieve.own else ():
        draft.rewrite(
            source,
            table,
            lambda rows: Sql(f"FROM {rows} WHERE {sieve.by_key}"),
            lambda rows: Sql(f"FROM {rows} WHERE NOT {sieve.by_key}"),
        )
    if sieve.own:
        into = sql("fate IN $merges", merges=[f"merged/{key}" for key in sieve.own])
        draft.rewrite(
            source,
            "fates",
            lambda rows: Sql(f"FROM {rows} WHERE {sieve.by_key} OR {into}"),
            lambda rows: Sql(
                f"SELECT * REPLACE (if({into}, 'merged', fate) AS fate) FROM {rows} WHERE NOT {sieve.by_key}"
            ),
        )
    return RunResult(added=published.added, removed=published.removed)


def _erase_decisions(draft: Draft, scope: Scope) -> list[str]:
    """Returns the other records that those decisions named."""
    table, in_value = decisions_table(draft), scope.named_in("objects")
    named = draft.engine.rows(
        "SELECT DISTINCT unnest(records || others) FROM $all WHERE list_has_any(records || others, $gone) OR $in_value",
        all=table.rows,
        gone=scope.records,
        in_value=in_value,
    )
    if table.segments:
        spellings = telling_spellings([key for keys in scope.gone.values() for key in keys])
        keys = "|".join(re.escape(each).replace("\\ ", " ") for each in spellings) or "$a"
        table.replace(
            sql(_DECISIONS_LEFT, all=table.rows, gone=scope.records, in_value=in_value, keys=keys, erased=ERASED)
        )
    return sorted({name for (name,) in named} - set(scope.records))


def _touch(draft: Draft, records: list[str]) -> None:
    keys = defaultdict(list)
    for source, _, key in (name.partition("/") for name in records):
        keys[source].append(key)
    for source, own in keys.items():
        draft.engine.run("INSERT INTO rewriting SELECT $source, unnest($keys)", source=source, keys=own)
        if (rendering := draft.state(source).rendering) and is_woven(draft, rendering):
            touch(draft, source, sql("SELECT unnest($keys) AS _key", keys=own))


def _vanished(draft: Draft, scope: Scope) -> list[str]:
    """The ids that no entity has any more, and that lead to none."""
    held = [Sql("SELECT '' AS id")]
    held += [sql("SELECT unnest([$own, entity_id]) FROM $all", own=OWN_ID, all=k.members) for k in all_kinds(draft)]
    lasting = draft.engine.rows("FROM ($held) WHERE id IN $ids", held=joined(held, " UNION ALL "), ids=scope.ids)
    return sorted(set(scope.ids) - {each for (each,) in lasting})
