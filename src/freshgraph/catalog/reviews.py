"""The catalog's entries in the ordinary review queue. Approving one only closes it; the next run acts on that."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from freshgraph.engine.sql import sql
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.reviews import close_reviews, latest_reviews, record_reviews

KINDS = ("catalog", "description")


@dataclass(frozen=True)
class Verdict:
    status: str
    by: str | None
    at: datetime | None


@dataclass
class Queue:
    """What one run asks of one source's reviewers."""

    source: str
    verdicts: dict[str, Verdict]
    asked: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def of(cls, draft: Draft, source: str) -> Queue:
        if not draft.segments(source, "reviews"):
            return cls(source, {})
        listed = "SELECT id, status, decided_by, _generation FROM $all WHERE kind IN $kinds"
        rows = draft.engine.rows(listed, all=latest_reviews(draft, source), kinds=KINDS)
        when = {
            n: draft.ledger.manifest(n).committed_at for n in {n for _, status, _, n in rows if status == "approved"}
        }
        return cls(source, {review: Verdict(status, by, when.get(n)) for review, status, by, n in rows})

    def status(self, review: str) -> str | None:
        return self.verdicts[review].status if review in self.verdicts else None

    def ask(self, review: str, kind: str, place: str, cause: str, value: str = "", **detail: Any) -> None:
        if self.status(review) in (None, "resolved"):
            said = {"place": place, "cause": cause, "value": value, "detail": json.dumps(detail)}
            self.asked.append({"id": review, "kind": kind, "status": "open"} | said)

    def record(self, draft: Draft, standing: set[str]) -> None:
        """Open reviews that are not `standing` are resolved."""
        if lapsed := [each for each in self.verdicts if self.status(each) == "open" and each not in standing]:
            close_reviews(draft, self.source, "resolved", sql("id IN $ids", ids=lapsed))
        if self.asked:
            draft.engine.load("catalog_reviews", {key: [each[key] for each in self.asked] for key in self.asked[0]})
            record_reviews(
                draft, self.source, sql("SELECT * REPLACE (nullif(value, '') AS value) FROM catalog_reviews")
            )
