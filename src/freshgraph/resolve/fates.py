"""Deletes that reach beyond their own record: errors, merges, and those that call for erasure."""

from freshgraph.engine.sql import Sql, sql
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.reviews import close_reviews, record_reviews

_CHANGED = """
    SELECT _key, coalesce(nullif(n._gone, 'ceased'), '') AS fate, coalesce(nullif(o._gone, 'ceased'), '') AS was
    FROM old_latest AS o FULL JOIN new_latest AS n USING (_key) WHERE fate <> was
"""
# Each round doubles the length of the chains that have been followed. A circle has no survivor.
_SURVIVORS = """
    WITH RECURSIVE hops USING KEY (_key) AS (
        SELECT _key, survivor, 0 AS round FROM merged
        UNION ALL
        SELECT h._key, onward.survivor, h.round + 1
        FROM hops AS h JOIN recurring.hops AS onward ON h.survivor = onward._key
        WHERE h.round < 20
    )
    SELECT _key, survivor FROM hops WHERE survivor NOT IN (SELECT _key FROM merged)
"""
_ASK_TO_ERASE = (
    "The source deleted this record for retention. It has left `current`, and is still in history. "
    "Approving erases it from everywhere, for good."
)


def record_fates(draft: Draft, source: str) -> None:
    """From `old_latest` and `new_latest`."""
    engine = draft.engine
    if not engine.table("new_fates", _CHANGED):
        return
    draft.append(
        source, "fates", sql("SELECT _key, fate, $n::BIGINT AS _generation FROM new_fates", n=draft.generation)
    )
    if engine.value("SELECT count(*) FROM new_fates WHERE 'retention' IN (fate, was)"):
        returned = "kind = 'erasure' AND _key IN (SELECT _key FROM new_fates WHERE was = 'retention')"
        close_reviews(draft, source, "resolved", Sql(returned))
        asked = sql(
            "SELECT fingerprint(uuid()::VARCHAR) AS id, 'erasure' AS kind, 'open' AS status, _key, $cause AS cause"
            " FROM new_fates WHERE fate = 'retention'",
            cause=_ASK_TO_ERASE,
        )
        record_reviews(draft, source, asked)


def survivors(draft: Draft, source: str) -> Sql | None:
    """(_key, survivor) for each merged record, at the end of its chain of merges."""
    if not draft.segments(source, "fates"):
        return None
    merged = f"SELECT _key, fate[8 :] AS survivor FROM {_fates(draft, source)} WHERE starts_with(fate, 'merged/')"
    return Sql(f"WITH merged AS MATERIALIZED ({merged}) FROM ({_SURVIVORS})")


def errors(draft: Draft, source: str) -> Sql:
    """The keys of records that were never true."""
    if not draft.segments(source, "fates"):
        return Sql("SELECT '' AS _key WHERE false")
    return Sql(f"SELECT _key FROM {_fates(draft, source)} WHERE fate = 'error'")


def _fates(draft: Draft, source: str) -> Sql:
    return Sql(f"(SELECT _key, arg_max(fate, _generation) AS fate FROM {draft.scan(source, 'fates')} GROUP BY _key)")
