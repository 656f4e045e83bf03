"""Stores a source's fresh statements, and adds to the generation the quads that they and its mapping change."""

from dataclasses import dataclass, field

from freshgraph.compiler.rendering import Rendering
from freshgraph.compiler.validity import holds_at, valid_to
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import checkpoint_if_due, statements
from freshgraph.ledger.manifest import Segment
from freshgraph.quadify.aliases import register_new_records
from freshgraph.quadify.facts import Side, changed_quads, find_terms
from freshgraph.quadify.intake import Intake, Loss
from freshgraph.resolve.fates import record_fates
from freshgraph.resolve.kinds import is_woven, touch, without_entities

# Only where a record stays in its graph: one that no longer differs from the day before has lost nothing.
_HISTORY_LOSSES = """
    SELECT predicate, count(*) FILTER (kept.subject IS NOT NULL AND new.subject IS NULL), count(*)
    FROM (SELECT DISTINCT graph, subject, predicate FROM old_quads WHERE part = 'sources')
    LEFT JOIN (SELECT DISTINCT graph, subject FROM new_quads) AS kept USING (graph, subject)
    LEFT JOIN (SELECT DISTINCT graph, subject, predicate FROM new_quads) AS new USING (graph, subject, predicate)
    WHERE predicate IN (SELECT predicate FROM new_quads) GROUP BY predicate ORDER BY predicate
"""


@dataclass
class Published:
    rendered: bool = False
    """Whether anything was, which leaves the relations `stated` and `terms` for the keys concerned."""
    rendered_anew: bool = False
    changes: list[Segment] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    changed: int = 0
    withdrawn: int = 0
    losses: list[Loss] = field(default_factory=list)


def publish(draft: Draft, rendering: Rendering, intake: Intake, *, was: Sql | None = None) -> Published:
    """`was` has the affected keys' statements as they were, where some have been taken out of `known` since."""
    source = rendering.mapping.source_name
    state = draft.state(source)
    before = state.rendering
    anew = before is not None and before.signature != rendering.signature
    published = _render(draft, before if anew else None, rendering, was) if anew or intake.affected else Published()
    state.rendering = rendering
    draft.append(source, "rows", Sql("FROM fresh"))
    checkpoint_if_due(draft, rendering, from_scratch=anew or bool(was))
    return published


def _render(draft: Draft, replaced: Rendering | None, rendering: Rendering, was: Sql | None) -> Published:
    engine, source = draft.engine, rendering.mapping.source_name
    state = draft.state(source)
    if replaced:
        engine.view("stated", Sql(f"FROM {statements(draft, rendering, deep=True)} UNION ALL BY NAME FROM fresh"))
        find_terms(engine, "old_terms", replaced, statements(draft, replaced, deep=True))
        old = Side("old", replaced, Sql("old_terms"))
    else:
        engine.view("stated", "FROM (FROM known UNION ALL BY NAME FROM fresh) SEMI JOIN affected USING (_key)")
        old = Side(
            "old", rendering, Sql("old_terms" if was else f"(FROM terms WHERE _generation < {draft.generation})")
        )
        if was:
            find_terms(engine, "old_terms", rendering, was)
    find_terms(engine, "terms", rendering, Sql("stated"))
    quads = changed_quads(draft, old, Side("new", rendering, Sql("terms")), draft.scan(source, "days"))
    changes = draft.write("changes", quads)
    sent, keys = changes, Sql("SELECT DISTINCT _key FROM terms" if replaced else "SELECT _key FROM affected")
    if any(is_woven(draft, each) for each in (rendering, replaced or rendering)):
        # The guards and freshness go on judging what the source itself says.
        sent = draft.write("changes", without_entities(Sql(f"FROM {draft.read(changes)}"))) if changes else []
        touch(draft, source, keys)
    else:
        draft.concern(sql("SELECT $source AS source, _key FROM ($keys)", source=source, keys=keys))
    draft.changes += sent
    if not all(each.mapping.deletes.only_cease for each in (rendering, replaced or rendering)):
        record_fates(draft, source)

    [(had_records, were_live, changed, withdrawn, newcomers)] = engine.rows(
        """
        SELECT count(o._key), count(*) FILTER (o._live), count(*) FILTER (n._live),
               count(*) FILTER (o._live AND n._live IS NOT TRUE), count(*) FILTER (o._key IS NULL)
        FROM old_latest AS o FULL JOIN new_latest AS n ON o._key = n._key
        """
    )
    published = Published(
        rendered=True, rendered_anew=bool(replaced), changes=changes, changed=changed, withdrawn=withdrawn
    )
    ended = 0
    if rendering.mapping.time_columns:
        _note_future_times(draft, rendering)
        ended = _count_ended(draft, replaced or rendering, rendering) if had_records else 0
    published.losses.append(Loss("records", withdrawn + ended, state.records))
    state.records += changed - were_live
    if newcomers:
        register_new_records(draft, source, Sql("SELECT _key FROM new_latest ANTI JOIN old_latest USING (_key)"))
    draft.append(source, "days", Sql("FROM day_counts WHERE records <> 0"))
    if changes and replaced and had_records:
        published.losses += [Loss(f"values of {p} in history", *counts) for p, *counts in engine.rows(_HISTORY_LOSSES)]
    if changes:
        _count_quads(draft, source, draft.read(changes), published)
    if sent is not changes:
        published.added, published.removed = draft.count(sent)
    return published


def _note_future_times(draft: Draft, rendering: Rendering) -> None:
    bounds = (f"time_of({term.name})" for term in rendering.terms if term.role in ("valid_from", "valid_to"))
    due = sql(
        "SELECT DISTINCT _key, moment AS _at FROM (SELECT _key, unnest([$times]) AS moment FROM new_revisions)"
        " WHERE moment > $now",
        times=joined(["_at", *bounds]),
        now=draft.now,
    )
    draft.append(rendering.mapping.source_name, "due", due)


def _count_ended(draft: Draft, old: Rendering, new: Rendering) -> int:
    """Records that stay in the source, but whose new times take them out of `current`."""
    return int(
        draft.engine.value(
            "SELECT count(*) FROM (FROM old_latest WHERE _live AND $held)"
            " SEMI JOIN (FROM new_latest WHERE _live AND $ended) USING (_key)",
            held=holds_at(old, "", draft.now),
            ended=sql("$end <= $now", end=valid_to(new), now=draft.now),
        )
    )


def _count_quads(draft: Draft, source: str, changes: Sql, published: Published) -> None:
    values = draft.state(source).values
    counts = draft.engine.rows(
        "SELECT part, predicate, count(*) FILTER (added), count(*) FILTER (NOT added) FROM $changes GROUP BY ALL",
        changes=changes,
    )
    if any(part == "current" and removed for part, _, _, removed in counts):
        # A value that is replaced has not gone.
        going = draft.engine.rows(
            """
            SELECT predicate, sum(greatest(net, 0)) FROM (
                SELECT predicate, sum(CASE WHEN added THEN -1 ELSE 1 END) AS net
                FROM $changes WHERE part = 'current' GROUP BY subject, predicate
            ) GROUP BY predicate ORDER BY predicate
            """,
            changes=changes,
        )
        published.losses += [Loss(f"values of {name}", gone, values.get(name, 0)) for name, gone in going]
    for part, predicate, added, removed in counts:
        published.added += added
        published.removed += removed
        if part == "current":
            values[predicate] = values.get(predicate, 0) + added - removed
