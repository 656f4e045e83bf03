"""The review queue, and decisions on one review, a selection, or all of a kind."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException
from fastapi.responses import RedirectResponse, Response

from freshgraph.api.reviews import DRIFT_KINDS
from freshgraph.errors import UsageError
from freshgraph.health.findings import differences_from
from freshgraph.ledger.reviews import KINDS, STEWARD_KINDS, Review
from freshgraph.web.paging import Paging
from freshgraph.web.visit import Shown, Text, Visit, Visiting, refuse_unseen, sources_of, within_site

router = APIRouter(prefix="/reviews")
Decision = Literal["approve", "reject"]
BULK_KINDS = (*DRIFT_KINDS, *STEWARD_KINDS)
"""Not erasures, which cannot be undone: each has its own confirm page."""


@router.get("")
def queue(visit: Visiting, source: str = "", kind: str = "", page: int = 1) -> Response:
    sources, counts = visit.chosen(source), visit.project.review_counts()
    groups = [
        (name, each, amount)
        for name in sources
        for each, amount in counts.get(name, {}).items()
        if amount and kind in ("", each)
    ]
    paging = Paging(page, sum(amount for _, _, amount in groups))
    reviews = visit.project.reviews(sources, limit=paging.size, kind=kind or None, offset=paging.offset)
    return visit.page(
        "reviews",
        reviews=reviews,
        selectable=any(visit.visitor.may_write(review.source) for review in reviews if review.kind != "erasure"),
        groups=groups,
        source=source,
        kind=kind,
        kinds=KINDS,
        bulk_kinds=BULK_KINDS,
        paging=paging,
    )


@router.get("/all/{decision}")
def confirm_all(visit: Visiting, decision: Decision, source: str, kind: str, back: str = "/reviews") -> Response:
    amount = _amount_to_decide(visit, decision, source, kind)
    return visit.page(
        "confirm",
        decision=decision,
        source=source,
        kind=kind,
        amount=amount,
        sweep=_last_sweep(visit, source),
        examples=visit.project.reviews(source, limit=5, kind=kind),
        back=within_site(back),
    )


@router.post("/all/{decision}")
def decide_all(
    visit: Visiting,
    decision: Decision,
    source: Text,
    kind: Text,
    amount: Annotated[int, Form()],
    sweep: Shown = None,
    why: Text = "",
    back: Text = "/reviews",
) -> Response:
    if (now := _amount_to_decide(visit, decision, source, kind)) != amount:
        raise HTTPException(
            409, f"You confirmed {amount:,}, but {now:,} are open now. Nothing was changed: look again."
        )
    if kind in DRIFT_KINDS:
        refuse_unseen(sweep, _last_sweep(visit, source))
    if decision == "reject":
        visit.project.reject_all(source, kind, by=visit.visitor.name, why=why)
        return visit.done(back, "rejected", n=amount)
    result = visit.project.approve_all(source, kind, by=visit.visitor.name, why=why)
    if result.decisions:
        return visit.done(back, "decided")
    return visit.done(back, "approved", n=result.repaired, lapsed=result.lapsed)


@router.post("/selected/{decision}")
def decide(
    visit: Visiting,
    decision: Decision,
    ids: Annotated[list[str] | None, Form()] = None,
    why: Text = "",
    back: Text = "/reviews",
) -> Response:
    if not ids:
        return visit.done(back, "nothing")
    reviews = _found(visit, ids)
    visit.writing({source for review in reviews for source in sources_of(review)})
    if decision == "reject":
        visit.project.reject(*ids, by=visit.visitor.name, why=why)
        return visit.done(back, "rejected", n=len(reviews))
    if any(review.kind == "erasure" for review in reviews):
        if reviews[1:]:
            raise UsageError("An erasure cannot be undone, so it is approved on its own page. Nothing was changed.")
        return RedirectResponse(visit.url(f"/reviews/erase/{reviews[0].id}"), 303)
    result = visit.project.approve(*ids, by=visit.visitor.name, why=why)
    if len(result.decisions) == len(reviews):
        return visit.done(back, "decided")
    return visit.done(back, "approved", n=len(reviews) - result.lapsed, lapsed=result.lapsed)


@router.get("/erase/{review_id}")
def confirm_erasure(visit: Visiting, review_id: str) -> Response:
    return visit.page("erase", review=_open_erasure(visit, review_id))


@router.post("/erase/{review_id}")
def erase(visit: Visiting, review_id: str, understood: Text = "", why: Text = "") -> Response:
    review = _open_erasure(visit, review_id)
    if understood != "yes":
        raise UsageError("Nothing was erased. Tick the box to say that you know it cannot be undone.")
    visit.project.approve(review.id, by=visit.visitor.name, why=why)
    return visit.done("/reviews", "erased")


@router.get("/{review_id}")
def review_page(visit: Visiting, review_id: str) -> Response:
    [review] = _found(visit, [review_id])
    for source in sources_of(review):
        visit.reading(source)
    return visit.page("review", review=review, differences=differences_from(review.detail.get("differences")))


def _found(visit: Visit, ids: list[str]) -> list[Review]:
    reviews = visit.project.reviews_by_id(ids)
    if unknown := set(ids) - {review.id for review in reviews}:
        raise HTTPException(404, f'No review has the id "{min(unknown)}".')
    return reviews


def _open_erasure(visit: Visit, review_id: str) -> Review:
    [review] = _found(visit, [review_id])
    visit.writing([review.source])
    if review.kind != "erasure" or review.status != "open":
        raise HTTPException(409, "This review is not an open erasure. Nothing was changed: look at the queue again.")
    return review


def _last_sweep(visit: Visit, source: str) -> int:
    return max((sweep.id for sweep in visit.project.health(source).sweeps if sweep.counts), default=0)


def _amount_to_decide(visit: Visit, decision: Decision, source: str, kind: str) -> int:
    visit.writing([source])
    if kind not in (BULK_KINDS if decision == "approve" else set(KINDS) - {"batch"}):
        raise UsageError(f'Reviews of the kind "{kind}" cannot be decided that way in bulk.')
    if kind in STEWARD_KINDS:
        visit.writing({each for review in visit.project.reviews(source, kind=kind) for each in sources_of(review)})
    return visit.project.review_counts().get(source, {}).get(kind, 0)
