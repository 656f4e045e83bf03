"""When a sentence or a document says that something was so."""

import re
from contextlib import suppress
from datetime import date, timedelta

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_YEAR, _DAY = r"(?:19|20)\d\d", r"\d\d?(?=(?:st|nd|rd|th)?\b)"
DATE = re.compile(
    rf"\b(?:(?P<iso>{_YEAR}-\d\d-\d\d)"
    rf"|(?P<day>{_DAY})\w*(?: of)? (?P<month>{_MONTH})(?:,? (?P<year>{_YEAR}))?"
    rf"|(?P<month2>{_MONTH}) (?P<day2>{_DAY})\w*(?:,? (?P<year2>{_YEAR}))?"
    rf"|(?P<month3>{_MONTH}) (?P<year3>{_YEAR})"
    rf"|(?i:in|since|from) (?:(?P<year4>{_YEAR})\b(?!-\d\d-)|(?P<month4>{_MONTH})(?! \d)))"
)
_OF_SOMETHING_ELSE = re.compile(r"(?i)\b(founded|established|born|incorporated|created|launched)( \w+)? $")
_VAGUE = re.compile(r"(?i)\b(ago|(last|previous) (year|month|spring|summer|autumn|fall|winter)|\d\d?/\d\d?/\d+)\b")
_AHEAD = re.compile(r"(?i)\b(effective|with effect|starting|beginning|as of)( on| from)? $")
_NEW_CLAUSE = re.compile(
    r";|\b(said|says|told|which|who|whose|that|after|before|while|but|when|where|because|following|and (it|[a-z]+ed))\b"
)
_ANOTHER_VERB = re.compile(r"(?<!an )\b(?!valued)([a-z]{3,}ed|ha[sd]|was|won|left|met|made|began|took|sold|bought)\b")
OPENING = 300


def document_date(name: str, text: str) -> date | None:
    """From its name, or else from a line near its top that starts with a whole date or has little else."""
    for found in re.findall(rf"{_YEAR}-\d\d-\d\d", name):
        with suppress(ValueError):
            return date.fromisoformat(found)
    for line in text[:OPENING].splitlines():
        match = DATE.search(line)
        is_dateline = match and (
            len(line) < len(match[0]) + 25 or re.match(r"\s*[-\u2013\u2014(]", line[match.end() :])
        )
        if match and is_dateline and (match["iso"] or match["year"] or match["year2"]):
            return _read(match, None)
    return None


def fact_date(sentence: str, start: int, end: int, written: date | None, *, starts: bool) -> tuple[date | None, str]:
    """Of the fact whose names lie between `start` and `end`. A date in another clause is of something else."""
    opening = max((each.end() for each in _NEW_CLAUSE.finditer(sentence, 0, start)), default=0)
    closing = found.start() if (found := _NEW_CLAUSE.search(sentence, end)) else len(sentence)
    day, doubt = sentence_date(" ".join(sentence[opening:closing].split()), written)
    # An end's own verb may follow its names, as in "Acme CEO Jo Ng resigned in May".
    verb = _ANOTHER_VERB.search(sentence, end, closing) if starts else None
    if verb and DATE.search(sentence, verb.end(), closing):
        doubt = doubt or "the sentence's date may be of something else"
    return day, doubt


def sentence_date(sentence: str, written: date | None) -> tuple[date | None, str]:
    """Its own date, or else the document's, and any reason to doubt that. A month or year stands for its first day."""
    found = [each for each in DATE.finditer(sentence) if not _OF_SOMETHING_ELSE.search(sentence[: each.start()])]
    days = list(dict.fromkeys(_read(each, written) for each in found))
    if days and None not in days:
        return days[-1], "the sentence has several dates" if days[1:] else ""
    if not written:
        return None, "neither the sentence nor the document has a whole date"
    if days or _VAGUE.search(sentence):
        return written, "the sentence speaks of an earlier time, but not of a date"
    return written - timedelta(days=bool(re.search(r"(?i)\byesterday\b", sentence))), ""


def _read(match: re.Match[str], written: date | None) -> date | None:
    """One with no year is the last such day up to the document's, or after "effective" the nearest."""
    year, month, day = (
        next((text for name, text in match.groupdict().items() if text and name.startswith(part)), None)
        for part in ("year", "month", "day")
    )
    with suppress(ValueError):
        if match["iso"]:
            return date.fromisoformat(match["iso"])
        within = (_MONTHS.index(month[:3]) + 1 if month else 1, int(day or 1))
        if year:
            return date(int(year), *within)
        if written:
            latest = written + timedelta(days=182 if _AHEAD.search(match.string, 0, match.start()) else 0)
            return date(latest.year - (within > (latest.month, latest.day)), *within)
    return None
