"""The sentence behind a review. It is not stored with the review, so that an erasure has one place to reach."""

from dataclasses import replace
from functools import cache

from freshgraph.ledger.draft import Draft
from freshgraph.ledger.reviews import UNSURE, Review


def with_sentences(draft: Draft, reviews: list[Review]) -> list[Review]:
    @cache
    def sentences(source: str) -> dict[str, str]:
        from freshgraph.extract.documents.memory import Findings, Memory

        rendering = draft.state(source).rendering
        read = Memory(draft.ledger.storage, (rendering and rendering.mapping.part_of) or source).load(Findings)
        return {
            f"{e.document}#{e.start}-{e.end}": e.sentence for each in read.by_document.values() for e in each.findings
        }

    def shown(review: Review) -> Review:
        # A closed review's document may have been edited since.
        if not (review.kind == "row" and review.status == "open" and review.cause.startswith(UNSURE)):
            return review
        cells = {name: each["text"] for name, each in (review.detail.get("cells") or {}).items() if each}
        places = {"The sentence": f"{cells.get('document')}#{cells.get('span')}", "Ended by": cells.get("ended_by", "")}
        quoted = [f'{title}: "{text}"' for title, at in places.items() if (text := sentences(review.source).get(at))]
        return replace(review, cause=" ".join([review.cause, *quoted]))

    return list(map(shown, reviews))
