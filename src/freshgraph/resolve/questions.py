"""Keeps stewards' reviews in step with the facts. An answer is a decision, which takes its question away."""

from freshgraph.engine.sql import Sql, sql
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.reviews import latest_reviews, record_reviews

# One that was decided in this generation stays so.
_CHANGES = """
    WITH stored AS (FROM $reviews WHERE kind IN $kinds), concerned AS (
        SELECT id FROM (SELECT id, unnest(CAST(detail -> 'records' AS VARCHAR[])) AS record
                        FROM stored WHERE status = 'open')
        WHERE record IN (SELECT source || '/' || _key FROM $scope)
    )
    SELECT q.* EXCLUDE (source), 'open' AS status, CASE WHEN s.status = 'open' THEN s.opened_at END AS opened_at
    FROM (FROM asked WHERE source = $source) AS q LEFT JOIN stored AS s USING (id)
    WHERE s.id IS NULL OR (s.status <> 'open' OR s.detail <> q.detail) AND s._generation < $generation
    UNION ALL BY NAME
    SELECT * REPLACE ('resolved' AS status) FROM stored SEMI JOIN concerned USING (id)
    ANTI JOIN (FROM asked WHERE source = $source) USING (id)
"""


def update_questions(draft: Draft, kinds: tuple[str, ...], asked: Sql, scope: Sql) -> int:
    """`asked` is every review of these kinds that concerns the records in `scope`. Returns how many are new."""
    engine, opened = draft.engine, 0
    engine.table("asked", asked)
    sources = {source for (source,) in engine.rows("SELECT DISTINCT source FROM asked")}
    sources |= {source for source in draft.sources if draft.state(source).open_reviews.keys() & kinds}
    for source in sorted(sources):
        reviews = latest_reviews(draft, source)
        changes = sql(_CHANGES, reviews=reviews, kinds=kinds, scope=scope, source=source, generation=draft.generation)
        if engine.table("question_changes", changes):
            opened += engine.value("SELECT count(*) FROM question_changes WHERE opened_at IS NULL")
            record_reviews(draft, source, Sql("FROM question_changes"))
    return opened
