"""What a run leaves for the health checks: when it ran, and when the source committed its facts."""

from datetime import timedelta

from freshgraph.commit.publish import Published
from freshgraph.compiler.dated import iri_of
from freshgraph.compiler.keys import stamp_of
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, sql
from freshgraph.ledger.batches import Batch
from freshgraph.ledger.draft import Draft
from freshgraph.quadify.intake import Intake

DAYS_KEPT = 60

# Ages are grouped in steps of 1 %, each under its oldest time, so the list stays short and the worst stays exact.
_COMMIT_TIMES = """
    WITH facts AS (
        SELECT subject AS entity, greatest(count(*) FILTER (added), count(*) FILTER (NOT added)) AS facts
        FROM $changes WHERE part = 'current' GROUP BY subject, predicate
    ), committed AS (
        SELECT $record AS record, epoch(max(least(coalesce($stamp, _at), $now))) AS seconds FROM fresh GROUP BY _key
    )
    SELECT min(seconds), CAST(sum(facts) AS BIGINT)
    FROM facts JOIN new_entities USING (entity) JOIN committed USING (record)
    GROUP BY floor(100 * ln(1 + epoch($now) - seconds)) ORDER BY 1
"""


def note_run(
    draft: Draft, rendering: Rendering, batch: Batch, intake: Intake, published: Published, *, first: bool
) -> None:
    """Backfills, first loads and full re-reads bring old facts by design, so they say nothing of freshness."""
    state, extract = draft.state(batch.source), rendering.mapping.extract
    state.retired = False
    if intake.rank and not intake.late:
        state.last_snapshot_at = intake.rank.at
    if batch.backfill:
        return
    state.last_read_at = max(batch.read_at, state.last_read_at or batch.read_at)
    if first or published.rendered_anew or (extract.versioned and batch.whole):
        return
    today = batch.read_at.date()
    versions, stale = state.daily.get(today, (0, 0))
    state.daily = {day: counts for day, counts in state.daily.items() if today - day < timedelta(days=DAYS_KEPT)}
    state.daily[today] = (versions + max(intake.affected, intake.stale), stale + intake.stale)
    if published.changes:
        in_snapshot = extract.mode == "snapshot" and extract.modified_at
        draft.commit_times[batch.source] = draft.engine.rows(
            sql(
                _COMMIT_TIMES,
                changes=draft.read(published.changes),
                record=iri_of(rendering.names.records(batch.source), Sql("_key")),
                stamp=stamp_of(rendering.mapping, in_snapshot) if in_snapshot else None,
                now=draft.now,
            )
        )
