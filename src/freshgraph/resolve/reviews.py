"""The review queue: held batches, rows set aside and cells that do not fit."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.errors import UsageError
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.tables import no_rows


@dataclass(frozen=True)
class Review:
    id: str
    kind: str
    """batch, row or cell."""
    source: str
    status: str
    """open, approved, rejected, or resolved by newer data."""
    key: str | None
    place: str | None
    row: int | None
    column: str | None
    value: str | None
    cause: str
    opened_at: datetime
    detail: dict[str, Any]


def latest_reviews(draft: Draft, source: str) -> Sql:
    return sql(
        "(FROM $reviews QUALIFY row_number() OVER (PARTITION BY id ORDER BY _generation DESC) = 1)",
        reviews=draft.scan(source, "reviews"),
    )


def list_reviews(draft: Draft, sources: list[str], where: Sql, limit: int | None = None) -> list[Review]:
    """Held batches first, then by place."""
    sources = [source for source in sources if draft.segments(source, "reviews")]
    if not sources:
        return []
    every = joined(
        (sql("SELECT $name AS source, * FROM $rows", name=s, rows=latest_reviews(draft, s)) for s in sources),
        " UNION ALL BY NAME ",
    )
    records = draft.engine.records(
        """
        SELECT id, kind, source, status, _key AS key, place, row, col AS column, value, cause, opened_at, detail
        FROM ($every) WHERE $where ORDER BY kind <> 'batch', source, place, row, col, id LIMIT $limit
        """,
        every=every,
        where=where,
        limit=limit,
    )
    for record in records:
        record.update(opened_at=record["opened_at"].replace(tzinfo=UTC), detail=json.loads(record["detail"] or "{}"))
    return [Review(**record) for record in records]


def find_review(draft: Draft, review_id: str) -> Review:
    found = list_reviews(draft, list(draft.head.sources), sql("starts_with(id, $id)", id=review_id), limit=2)
    if len(found) != 1 or len(review_id) < 6:
        raise UsageError(f'No single review has the id "{review_id}". See `freshgraph review list`.')
    return found[0]


def record_reviews(draft: Draft, source: str, rows: Sql) -> None:
    """Store new reviews, or new statuses. `rows` need only have the columns that they fill."""
    stamped = sql(
        "SELECT * REPLACE (CAST($generation AS BIGINT) AS _generation, coalesce(opened_at, $now) AS opened_at)"
        " FROM ($none UNION ALL BY NAME ($rows))",
        generation=draft.generation,
        now=draft.now,
        none=no_rows("reviews"),
        rows=rows,
    )
    draft.append(source, "reviews", stamped)


def close_reviews(draft: Draft, source: str, status: str, where: Sql) -> None:
    rows = sql(
        "SELECT * REPLACE ($status AS status) FROM $reviews WHERE status = 'open' AND $where",
        status=status,
        reviews=latest_reviews(draft, source),
        where=where,
    )
    record_reviews(draft, source, rows)
