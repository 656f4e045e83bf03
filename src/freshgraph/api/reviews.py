"""The review queue."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from freshgraph.api.base import who
from freshgraph.api.erasing import Erasing
from freshgraph.commit.overrides import approve_row
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.sql import Sql, all_of, sql
from freshgraph.errors import UsageError
from freshgraph.extract.documents.evidence import with_sentences
from freshgraph.health.repair import repair
from freshgraph.ledger.batches import Batches
from freshgraph.ledger.draft import Draft, transact
from freshgraph.ledger.reviews import (
    KINDS,
    STEWARD_KINDS,
    Review,
    close_reviews,
    find_reviews,
    latest_reviews,
    list_reviews,
    sources_with,
)
from freshgraph.resolve.decisions import decide
from freshgraph.resolve.steward import answer
from freshgraph.results import RunResult

DRIFT_KINDS = ("different", "missing_in_source")
BULK_KINDS = (*DRIFT_KINDS, *STEWARD_KINDS, "erasure")
_RETENTION = "The source deleted it for retention."


class Reviews(Erasing):
    """`by` is who decides, by default the user that the process runs as."""

    def reviews(
        self,
        source: str | list[str] | None = None,
        include_closed: bool = False,
        limit: int | None = None,
        *,
        kind: str | None = None,
        offset: int = 0,
    ) -> list[Review]:
        """Held batches first, then by source and place."""
        with self._view() as draft:
            sources = source if isinstance(source, list) else self._sources(draft, source)
            where = all_of([_of_kind(kind), "true" if include_closed else "status = 'open'"])
            if include_closed or limit is None:
                return with_sentences(draft, list_reviews(draft, sources, where, limit, offset))
            return with_sentences(draft, _page(draft, sources, kind, limit, offset))

    def review(self, review_id: str) -> Review:
        with self._view() as draft:
            return with_sentences(draft, find_reviews(draft, [review_id]))[0]

    def reviews_by_id(self, review_ids: list[str], source: str | None = None) -> list[Review]:
        """Those that exist, open or not, by their whole ids. Naming the source is quicker."""
        with self._view() as draft:
            where = sql("id IN $ids", ids=review_ids or [""])
            return with_sentences(draft, list_reviews(draft, [source] if source else sources_with(draft, where), where))

    def review_counts(self) -> dict[str, dict[str, int]]:
        """How many are open, by source and kind."""
        head = self.ledger.head()
        return {source: self.ledger.state(head, source).open_reviews for source in sorted(head.sources)}

    def approve(self, *review_ids: str, by: str | None = None, why: str = "") -> RunResult:
        """Apply held batches, rows set aside, what a sweep found or what a steward is asked, and load the result."""
        with self._run() as run:
            drift: dict[tuple[str, str], list[str]] = defaultdict(list)
            reviews = _open(Draft(self.ledger, run.engine), review_ids)
            if asked := [review.id for review in reviews if review.kind in STEWARD_KINDS]:
                run.result.include(
                    transact(self.ledger, run.engine, lambda d: _answer(d, _open(d, asked), "approve", who(by), why))
                )
            erasing = [review for review in reviews if review.kind == "erasure"]
            for source in {review.source for review in erasing}:
                keys = [review.key or "" for review in erasing if review.source == source]
                self._erase(run, source, keys, who(by), why or _RETENTION)
            for review in (each for each in reviews if each.kind not in (*STEWARD_KINDS, "erasure")):
                with run.going_on():
                    if review.kind in DRIFT_KINDS:
                        drift[review.source, review.detail["target"]].append(review.id)
                    elif review.kind == "batch":
                        run.result.include(run.commit(review.source, review.detail["batch"], approved_by=who(by)))
                    else:
                        change = partial(_approve_row, review_id=review.id, by=who(by))
                        run.result.include(transact(self.ledger, run.engine, change))
            for (source, target), ids in drift.items():
                change = partial(_approve_drift, run.config, source, target, sql("id IN $i", i=ids), who(by))
                run.result.include(transact(self.ledger, run.engine, change))
            return run.finish()

    def approve_all(self, source: str, kind: str, by: str | None = None, why: str = "") -> RunResult:
        """Approve every open review of one kind that a source has, in one generation."""
        if kind not in BULK_KINDS:
            raise UsageError(f"Only these kinds of review can be approved in bulk: {', '.join(BULK_KINDS)}.")
        with self._run() as run:
            self._sources(Draft(self.ledger, run.engine), source)
            if kind in STEWARD_KINDS:
                run.result.include(
                    transact(
                        self.ledger, run.engine, lambda d: _answer(d, _all(d, source, kind), "approve", who(by), why)
                    )
                )
            if kind == "erasure":
                keys = [review.key or "" for review in _all(Draft(self.ledger, run.engine), source, kind)]
                self._erase(run, source, keys, who(by), why or _RETENTION)
            for target in self.config.settings.targets if kind in DRIFT_KINDS else ():
                change = partial(_approve_drift, run.config, source, target, _of_kind(kind), who(by))
                run.result.include(transact(self.ledger, run.engine, change))
            return run.finish()

    def reject(self, *review_ids: str, by: str | None = None, why: str = "") -> None:
        """Drop held batches, or dismiss other reviews so that they are not raised again."""

        def change(draft: Draft) -> list[Review]:
            reviews = _open(draft, review_ids)
            _answer(draft, reviews, "reject", who(by), why)
            draft.summary = "reviews rejected"
            return reviews

        for review in self._change(change):
            if batch := review.detail.get("batch"):
                Batches(self.ledger.storage, review.source).delete(batch)

    def reject_all(self, source: str, kind: str, by: str | None = None, why: str = "") -> None:
        if kind == "batch" or not kind:
            raise UsageError("Name a kind other than batch: held batches are rejected one by one.")

        def change(draft: Draft) -> None:
            if kind in STEWARD_KINDS:
                _answer(draft, _all(draft, source, kind), "reject", who(by), why)
            close_reviews(draft, self._sources(draft, source)[0], "rejected", _of_kind(kind), who(by))
            draft.summary = f"{source}: reviews rejected"

        self._change(change)

    def _sources(self, draft: Draft, source: str | None) -> list[str]:
        if source and source not in draft.head.sources:
            self.config.mapping(source)
        return [source] if source else sorted(draft.head.sources)


def _of_kind(kind: str | None) -> Sql:
    if kind and kind not in KINDS:
        raise UsageError(f'"{kind}" is not a kind of review. Kinds: {", ".join(KINDS)}.')
    return sql("kind = $kind", kind=kind) if kind else Sql("true")


def _page(draft: Draft, sources: list[str], kind: str | None, limit: int, offset: int) -> list[Review]:
    """The states' counts say which sources a page falls in, so only their files are read."""
    page: list[Review] = []
    for batches in (True, False):
        for source in sources:
            counts = draft.state(source).open_reviews
            kinds = [each for each in counts if (each == "batch") == batches and kind in (None, each)]
            size = sum(counts[each] for each in kinds)
            if offset < size and len(page) < limit:
                where = sql("status = 'open' AND kind IN $kinds", kinds=kinds)
                page += list_reviews(draft, [source], where, limit - len(page), offset)
            offset = max(offset - size, 0)
    return page


def _open(draft: Draft, review_ids: Iterable[str]) -> list[Review]:
    reviews = find_reviews(draft, list(review_ids))
    if closed := next((review for review in reviews if review.status != "open"), None):
        raise UsageError(f"Review {closed.id} is already {closed.status}.")
    return reviews


def _all(draft: Draft, source: str, kind: str) -> list[Review]:
    return list_reviews(draft, [source], all_of([_of_kind(kind), "status = 'open'"]))


def _answer(draft: Draft, reviews: list[Review], verdict: str, by: str, why: str) -> RunResult:
    """Closes the reviews, and records a decision for each that asks a steward."""
    for source in {review.source for review in reviews}:
        status = "approved" if verdict == "approve" else "rejected"
        close_reviews(draft, source, status, sql("id IN $ids", ids=[review.id for review in reviews]), by)
    answers = [answer(draft, review, verdict) for review in reviews if review.kind in STEWARD_KINDS]
    return decide(draft, answers, by, why) if answers else RunResult()


def _approve_row(draft: Draft, review_id: str, by: str) -> RunResult:
    return approve_row(draft, _open(draft, [review_id])[0], by)


def _approve_drift(config: ProjectConfig, source: str, target: str, where: Sql, by: str, draft: Draft) -> RunResult:
    still_open = sql(
        "id IN (SELECT id FROM $all WHERE status = 'open' AND $w)", all=latest_reviews(draft, source), w=where
    )
    return repair(draft, config, source, target, still_open, by)
