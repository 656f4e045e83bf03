"""All documents' findings as rows: one for each name, and one for each spell of a relationship."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date

from freshgraph.config.text import FACTS, Documents
from freshgraph.config.vocabulary import PREFIXES
from freshgraph.extract.documents.findings import Finding, Name
from freshgraph.hashing import digest
from freshgraph.ledger.reviews import UNSURE

MENTIONED = PREFIXES["fg"] + "mentioned"


@dataclass(frozen=True)
class Row:
    cells: dict[str, str]
    evidence: Finding
    """Where it is in doubt, the finding that is."""
    fault: str | None = None


def rows_of(findings: list[Finding], settings: Documents, approved: list[dict[str, str]]) -> Iterator[Row]:
    """What rests on a doubtful finding comes as a row to set aside, beside what holds without it."""
    findings = _with_approvals(findings, settings, approved)
    sure = [each for each in findings if not _doubt(each, settings)]
    make = _facts if settings.gives == FACTS else _names
    good = {row.cells["key"]: row for row in make(sure, settings)}
    yield from good.values()
    for row in make(findings, settings):
        known = good.get(row.cells["key"])
        is_news = not known or known.cells.get("until") != row.cells.get("until")
        # A name has one review, in its own source.
        if is_news and row.cells.get("predicate") != MENTIONED and (doubt := _doubt(row.evidence, settings)):
            yield Row(row.cells, row.evidence, f"{UNSURE} {doubt}.")


def _with_approvals(findings: list[Finding], settings: Documents, approved: list[dict[str, str]]) -> list[Finding]:
    """An approved start or end stands like any other, so later documents can end it or start anew."""

    def about(cells: dict[str, str]) -> frozenset[tuple[str, str]]:
        return frozenset(each for each in cells.items() if each[0].startswith(("predicate", "subject_", "object_")))

    starts = {(about(each), each.get("since", "")) for each in approved}
    ends = {(about(each), each.get("until"), each.get("ended_by", "").rpartition("#")[0]) for each in approved}

    def is_approved(finding: Finding) -> bool:
        cells = _fact(finding, settings.relationships[finding.relationship].predicate_uri, settings)
        said = about(cells), cells["since"]
        return said in starts if finding.starts else (*said, finding.document) in ends

    return [replace(e, approved=True) if approved and e.object and is_approved(e) else e for e in findings]


def _doubt(finding: Finding, settings: Documents) -> str:
    if finding.approved:
        return ""
    low = f"the model's confidence is {finding.confidence:g}, under {settings.min_confidence:g}"
    return low if finding.confidence < settings.min_confidence else finding.doubt


def _in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Within a day, an end comes after the start that it ends."""
    return sorted(findings, key=lambda e: (e.day or date.max, not e.starts, e.document, e.start))


def _first_mentions(findings: list[Finding]) -> Iterator[tuple[Finding, str]]:
    """Each with the first day on which anything is said of its name."""
    first: dict[tuple[str, str], Finding] = {}
    since: dict[tuple[str, str], date | None] = {}
    for each in _in_order(findings):
        for name in filter(None, (each.subject, each.object)):
            since.setdefault(_id(name), each.day)
        if not each.relationship:
            first.setdefault(_id(each.subject), each)
    return ((each, str(since[name] or "")) for name, each in first.items())


def _names(findings: list[Finding], settings: Documents) -> Iterator[Row]:
    for each, since in _first_mentions(findings):
        if each.subject.label == settings.gives:
            yield Row({"key": each.subject.key, "name": each.subject.text, "since": since} | _evidence(each), each)


def _facts(findings: list[Finding], settings: Documents) -> Iterator[Row]:
    for each, _ in _first_mentions(findings):
        yield Row(_fact(each, MENTIONED, settings), each)
    events: dict[tuple[object, ...], list[Finding]] = defaultdict(list)
    for each in _in_order(findings):
        if each.object:
            events[each.relationship, _id(each.subject), _id(each.object)].append(each)
    for history in events.values():
        predicate = settings.relationships[history[0].relationship].predicate_uri
        for start, end in _spells(history):
            # An undated end is put on the last day that anything is said of it, for want of a later one.
            until = end and (end.day or max((each.day for each in history if each.day), default=None))
            ended = {"until": str(until or ""), "ended_by": f"{end.document}#{_span(end)}"} if end else {}
            evidence = end if end and not _doubt(start, settings) else start
            yield Row(_fact(start, predicate, settings) | ended, evidence)


def _spells(history: list[Finding]) -> Iterator[tuple[Finding, Finding | None]]:
    """An end with no start before it says nothing of when the relationship held."""
    start = None
    for each in history:
        if each.starts:
            start = start or each
        elif start:
            yield start, each
            start = None
    if start:
        yield start, None


def _fact(finding: Finding, predicate: str, settings: Documents) -> dict[str, str]:
    """The day is in the key: a version that began later would leave the old one standing before it."""
    sides = {"subject": finding.subject, "object": finding.object}
    named = {f"{side}_{list(settings.entities).index(name.label)}": name.key for side, name in sides.items() if name}
    key = digest(repr((predicate, [_id(each) for each in sides.values() if each], finding.day)))[:24]
    return {"key": key, "predicate": predicate, "since": str(finding.day or "")} | named | _evidence(finding)


def _evidence(finding: Finding) -> dict[str, str]:
    confidence = f"{finding.confidence:g}"
    return {"document": finding.document, "span": _span(finding), "confidence": confidence, "model": finding.model}


def _span(finding: Finding) -> str:
    return f"{finding.start}-{finding.end}"


def _id(name: Name) -> tuple[str, str]:
    return name.label, name.key
