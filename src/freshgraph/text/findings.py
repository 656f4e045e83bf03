"""What one document says: the names in it, and the relationships that it starts or ends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from freshgraph.config.text import Documents
from freshgraph.text.dates import sentence_date
from freshgraph.text.models import Span
from freshgraph.text.patterns import Patterns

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
    for nth, (start, end, spans) in enumerate(tagged, 1):
        sentence = text[start:end]
        spans = [each for each in spans if each.label in settings.entities and each.score >= MIN_SCORE]
        spans = [each for each in spans if _key(sentence[each.start : each.end])]
        names = tuple(_resolved(each.label, sentence[each.start : each.end], seen) for each in spans)
        shown = " ".join(sentence.split())
        undated = "" if written else "the document has no date"
        for span, each in zip(spans, names, strict=True):
            at = start + span.start, start + span.end
            yield Finding(name, *at, shown, nth, written, span.score, undated, model, each, beside=names)
        for match in patterns.matches(sentence, spans):
            if (subject := names[match.subject]) != (other := names[match.object]):
                day, doubt = sentence_date(shown, written)
                score = min(spans[match.subject].score, spans[match.object].score)
                said = subject, match.relationship, other, match.starts, names
                yield Finding(name, start, end, shown, nth, day, score, doubt, model, *said)


def _key(text: str) -> str:
    return _LEGAL_FORM.sub("", " ".join(re.findall(r"\w+", text.casefold().replace(".", ""))).removeprefix("the "))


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
