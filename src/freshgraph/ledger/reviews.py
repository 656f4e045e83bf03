"""The review queue: held batches, bad rows and cells, drift, and questions for stewards."""

import json
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.errors import UsageError
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.tables import no_rows

BY_A_SHAPE = "A shape stops it:"
"""How the cause begins for a cell or row that breaks one."""
UNSURE = "It may not be so:"
"""The same for a row from a document."""
STEWARD_KINDS = ("conflict", "jump", "match", "cluster")
NOTED_KINDS = ("shape", "catalog", "description")
"""Approving one changes no record."""
KINDS = ("batch", "row", "cell", *NOTED_KINDS, "different", "missing_in_source", "erasure", *STEWARD_KINDS)


@dataclass(frozen=True)
class Review:
    id: str
    kind: str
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
    decided_by: str | None
    detail: dict[str, Any]

    @property
    def is_stopped_cell(self) -> bool:
        return self.kind == "cell" and self.cause.startswith(BY_A_SHAPE)


def latest_reviews(draft: Draft, source: str) -> Sql:
    return sql(
        "(FROM $reviews QUALIFY row_number() OVER (PARTITION BY id ORDER BY _generation DESC) = 1)",
        reviews=draft.scan(source, "reviews"),
    )


def approved_rows(draft: Draft, source: str) -> Sql:
    return Sql(f"SELECT id FROM {latest_reviews(draft, source)} WHERE status = 'approved'")


def list_reviews(
    draft: Draft, sources: list[str], where: Sql, limit: int | None = None, offset: int = 0
) -> list[Review]:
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
        SELECT id, kind, source, status, _key AS key, place, row, col AS column, value, cause, opened_at,
               decided_by, detail
        FROM ($every) WHERE $where
        ORDER BY kind <> 'batch', source, place, row, col, key, id LIMIT $limit OFFSET $offset
        """,
        every=every,
        where=where,
        limit=limit,
        offset=offset,
    )
    for record in records:
        record["detail"] = json.loads(record["detail"] or "{}")
    return [Review(**record) for record in records]


def find_reviews(draft: Draft, ids: list[str]) -> list[Review]:
    """Each by its id, or by a start of it that no other has."""
    starts = sql("left(id, 6) IN $starts", starts=[each[:6] for each in ids] or [""])
    alike = defaultdict(list)
    for review in list_reviews(draft, sources_with(draft, starts), starts):
        alike[review.id[:6]].append(review)
    found = []
    for wanted in dict.fromkeys(ids):
        matching = [review for review in alike[wanted[:6]] if review.id.startswith(wanted)]
        if len(matching) != 1:
            raise UsageError(f'No single review has the id "{wanted}". See `freshgraph review list`.')
        found += matching
    return found


def sources_with(draft: Draft, where: Sql) -> list[str]:
    """One scan of the ids in all files is far quicker than a query for each source."""
    owned = [(name, each) for name in draft.head.sources for each in draft.segments(name, "reviews")]
    if not owned:
        return []
    files = draft.read([segment for _, segment in owned])
    found = draft.engine.rows("SELECT DISTINCT file_index FROM $files WHERE $where", files=files, where=where)
    return sorted({owned[index][0] for (index,) in found})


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
    count_open_reviews(draft, source)


def count_open_reviews(draft: Draft, source: str) -> None:
    counts = "SELECT kind, count(*) FROM $reviews WHERE status = 'open' GROUP BY kind ORDER BY kind"
    draft.state(source).open_reviews = dict(draft.engine.rows(counts, reviews=latest_reviews(draft, source)))


def close_reviews(draft: Draft, source: str, status: str, where: Sql, by: str | None = None) -> None:
    rows = sql(
        "SELECT * REPLACE ($status AS status, CAST($by AS VARCHAR) AS decided_by)"
        " FROM $reviews WHERE status = 'open' AND $where",
        status=status,
        by=by,
        reviews=latest_reviews(draft, source),
        where=where,
    )
    record_reviews(draft, source, rows)
