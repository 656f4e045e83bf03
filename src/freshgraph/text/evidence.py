"""The sentence behind a review. It is not stored with the review, so that an erasure has one place to reach."""

from dataclasses import replace
from functools import cache

from freshgraph.ledger.draft import Draft
from freshgraph.resolve.reviews import UNSURE, Review


def with_sentences(draft: Draft, reviews: list[Review]) -> list[Review]:
    @cache
    def sentences(source: str) -> dict[tuple[str | None, int | None], str]:
        from freshgraph.text.memory import Findings, Memory

        rendering = draft.state(source).rendering
        read = Memory(draft.ledger.storage, (rendering and rendering.mapping.part_of) or source).load(Findings)
        return {(name, each.nth): each.sentence for name, found in read.by_document.items() for each in found.findings}

    def shown(review: Review) -> Review:
        # A closed review's document may have been edited since.
        is_open = review.kind == "row" and review.status == "open" and review.cause.startswith(UNSURE)
        sentence = is_open and sentences(review.source).get((review.place, review.row))
        return replace(review, cause=f'{review.cause} The sentence: "{sentence}"') if sentence else review

    return list(map(shown, reviews))
