"""The manifest of what was asked for, and what became of it."""

from typing import Any

from freshgraph.catalog.concepts import source_path
from freshgraph.catalog.markdown import Concept, moment, plain, table
from freshgraph.catalog.view import Source, View

STATES = ("requested", "observed", "excluded", "failed", "awaiting_review", "published")
_READING = "The frontmatter names each object. A failed source keeps what it last published, unless access was denied."


def coverage_of(source: Source) -> dict[str, Any]:
    mapping, part = source.mapping, source.slice
    extract, waiting = mapping.extract, []
    own = extract.table or (
        "file" if extract.path else "query" if extract.query else "function" * bool(extract.callable)
    )
    if part.review:
        names = {**source.tables, **source.observed}
        waiting = [name for name in names if source.observed.get(name) != source.tables.get(name)]
    waiting += (
        f"the description of {e.table}" for e in source.descriptions if not e.verified_by and e.table in source.tables
    )
    failed = [f"{name} kept changing while it was read." for name in source.unsettled]
    return {
        "requested": [*filter(None, [own]), *mapping.catalog.include],
        "observed": list(source.observed),
        "excluded": source.excluded,
        "failed": [part.error] if part.error else failed,
        "awaiting_review": list(dict.fromkeys(waiting)),
        "published": list(source.tables),
        "observed_at": moment(part.observed_at),
        "tokens_per_accepted_draft": round(source.tokens / source.accepted) if source.accepted else None,
    }


def coverage(view: View) -> Concept:
    described = "What was requested, observed, excluded, failed, awaiting review and published."
    made = Concept("coverage.md", {"type": "Coverage Manifest", "title": "Coverage", "description": described}, [])
    found = {name: coverage_of(source) for name, source in view.sources.items()}
    made.passing["coverage"] = found
    rows = ((made.link(name, source_path(name)), *(len(each[s]) for s in STATES)) for name, each in found.items())
    made.section("Sources", table(["Source", *(each.replace("_", " ").capitalize() for each in STATES)], rows))
    made.section("Failed", (f"* {plain(name)}: {plain(why)}" for name, each in found.items() for why in each["failed"]))
    made.section("Reading it", [_READING])
    return made
