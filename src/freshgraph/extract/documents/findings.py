"""What one document says: the names in it, and the relationships that it starts or ends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import count

from freshgraph.config.text import Documents
from freshgraph.extract.documents.dates import fact_date
from freshgraph.extract.documents.models import Span
from freshgraph.extract.documents.patterns import Patterns

MIN_SCORE = 0.4
"""A name that the model is less sure of is not worth a review."""
_LEGAL_FORM = re.compile(r"( (inc|incorporated|corp|corporation|co|ltd|limited|llc|plc|gmbh|ag|sa|nv|bv))+$")


@dataclass(frozen=True)
class Name:
    label: str
    key: str
    text: str


@dataclass(frozen=True)
class Finding:
    document: str
    start: int
    end: int
    """In characters."""
    sentence: str
    nth: int
    """Among its document's findings. Rows with one number would share one review."""
    day: date | None
    confidence: float
    doubt: str
    """Of the day."""
    model: str
    subject: Name
    relationship: str = ""
    """With none, the subject is only mentioned."""
    object: Name | None = None
    starts: bool = True
    beside: tuple[Name, ...] = ()
    """Everyone in the sentence."""
    approved: bool = False


def findings_in(
    name: str,
    text: str,
    written: date | None,
    tagged: list[tuple[int, int, list[Span]]],
    model: str,
    settings: Documents,
    patterns: Patterns,
) -> Iterator[Finding]:
    """`tagged` has each sentence's bounds and names."""
    seen: dict[tuple[str, str], Name] = {}
    numbers = count(1)
    for start, end, spans in tagged:
        sentence = text[start:end]
        spans = [each for each in spans if each.label in settings.entities and each.score >= MIN_SCORE]
        spans = [each for each in spans if _key(sentence[each.start : each.end])]
        names = tuple(_resolved(each.label, sentence[each.start : each.end], seen) for each in spans)
        shown = " ".join(sentence.split())
        facts = []
        for match in patterns.matches(sentence, spans):
            if (subject := names[match.subject]) != (other := names[match.object]):
                first, last = sorted((spans[match.subject], spans[match.object]))
                day, doubt = fact_date(sentence, first.start, last.end, written, starts=match.starts)
                score = min(first.score, last.score)
                said = subject, match.relationship, other, match.starts, names
                facts.append(Finding(name, start, end, shown, next(numbers), day, score, doubt, model, *said))
        # Or a fact with a date of its own would be published while its names wait.
        day = written or min((each.day for each in facts if each.day and not each.doubt), default=None)
        undated = "" if day else "the document has no date"
        for span, each in zip(spans, names, strict=True):
            at = start + span.start, start + span.end
            yield Finding(name, *at, shown, next(numbers), day, span.score, undated, model, each, beside=names)
        yield from facts


def without_outdated(findings: list[Finding], written: date | None) -> list[Finding]:
    """A report that someone left last week may still call her the CEO, which does not make her so again."""
    ended = {(e.relationship, e.subject, e.object) for e in findings if not e.starts and _before(e.day, written)}
    return [
        each
        for each in findings
        if not (each.starts and each.day == written and (each.relationship, each.subject, each.object) in ended)
    ]


def spells_out(sentence: str, keys: set[str]) -> bool:
    """Whether or not the model saw a name there."""
    words = f" {_plain(sentence)} "
    return any(f" {key} " in words for key in keys)


def _before(day: date | None, other: date | None) -> bool:
    return bool(day and other and day < other)


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold().replace(".", "")))


def _key(text: str) -> str:
    return _LEGAL_FORM.sub("", _plain(text).removeprefix("the "))


def _resolved(label: str, text: str, seen: dict[tuple[str, str], Name]) -> Name:
    """One word stands for the one longer name, earlier in the document, that starts or ends with it."""
    key = _key(text)
    longer = (
        [name for (kind, full), name in seen.items() if kind == label and key in _ends(full)] if " " not in key else []
    )
    return longer[0] if len(longer) == 1 else seen.setdefault((label, key), Name(label, key, " ".join(text.split())))


def _ends(key: str) -> tuple[str, ...]:
    first, *rest = key.split()
    return (first, rest[-1]) if rest else ()
