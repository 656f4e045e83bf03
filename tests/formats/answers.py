"""All that can be asked of a ledger, as JSON."""

import io
import json

from pydantic_core import to_jsonable_python

RECORDS = [("crm", "0"), ("crm", "5"), ("crm", "11"), ("people", "a"), ("people", "c"), ("people", "e")]


def lines(write, **options):
    write(out := io.BytesIO(), **options)
    return out.getvalue().decode().splitlines()


def graph(project, **when):
    return sorted(lines(project.export, **when))


def answers(project):
    log = project.log(1000)
    sources = sorted(project.ledger.head().sources)
    return to_jsonable_python(
        {
            "log": log,
            "graph": graph(project),
            "known earlier": [graph(project, known_at=log[0].generation * n // 4) for n in (1, 2, 3)],
            "valid earlier": [graph(project, as_of=day) for day in ("2022-06-01", "2024-03-02")],
            "events": list(map(json.loads, lines(project.events))),
            "entities": [project.show(*record) for record in RECORDS],
            "reviews": sorted(project.reviews(include_closed=True), key=lambda review: review.id),
            "decisions": project.decisions(),
            "erasures": project.erasures(),
            "health": {source: project.health(source) for source in sources},
            "findings": sorted(project.discrepancies("people"), key=lambda each: each.key),
        }
    )
