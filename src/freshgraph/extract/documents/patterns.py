"""Matches a mapping's patterns against a sentence whose names are known."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from freshgraph.config.text import PATTERN_PIECE, Relationship
from freshgraph.extract.documents.models import Span

GAP_WORDS = 8
_WORD = re.compile(r"['\u2019]s\b|n['\u2019]t\b|\w+?(?=n['\u2019]t\b)|\w+(?:[.,-]\w+)*|[?;]")
# A name is one word that no text can spell: <, its place among the sentence's names, a colon and its label.
_NAME = re.compile(r"<(\d+):")
_ASSERTS_NOTHING = re.compile(
    r"(?<![^ ])(\?|not|n't|no(?! longer)|never|neither|nor|without|false(ly)?|untrue|den(y|ies|ied|ying)|fail(s|ed)?"
    r"|nobody|none|nothing|cannot|disput(e|es|ed)|doubt\w*|suspect\w*|suggest\w*|predict\w*|urg(e|es|ed|ing)|imagine"
    r"|refus(es|ed)|tried|attempt(s|ed)?|rumou?r(s|ed)?|reportedly|alleg\w+|speculat\w+|unconfirmed|claim(s|ed)?"
    r"|(people|persons?) (familiar|close to|briefed)|(a|one) source|wrongly|incorrectly|mistakenly|almost|nearly(?! \d)"
    r"|sources|apparently|supposedly|believe[sd]?|said to|thought to|may|might|could|would|should|will|if|unless"
    r"|whether|perhaps|possibly|likely|plan(s|ned|ning)? to|intend\w*|expect\w*|consider(s|ing)|in talks|agree[sd]? to"
    r"|set to|due to (be|become|step)|propos(es|ed)|offer(s|ed) to|want(s|ed)?|hop(e|es|ed|ing)) "
)
_IN_THE_PAST = re.compile(r"(?<![^ ])(former(ly)?|ex-\S+|until|previously|once|then-\S+) ")
_VERB = re.compile(r"(?:has|had|is|was|said|became|bought|took|sold|led|quit|spun|\w+ed|\w{3,}s) (?!by )")
_PREPOSITION = re.compile(r"(?<![^ ])(?<!board )(?<!directors )(of|at|by|to|with|for|from|in) $")
# "Acme bought Bolt shares" is not about Bolt itself.
_PART = (
    "(?:'s|shares?|stock|bonds?|debt|assets|products?|software|equipment|parts|licen[cs]es?|patents?|stores|jets"
    "|unit|subsidiary|division|rival|supplier|partner|founder|ceo|chief) "
)


@dataclass(frozen=True)
class Match:
    relationship: str
    starts: bool
    subject: int
    object: int
    """Places among the sentence's names."""


class Patterns:
    def __init__(self, relationships: dict[str, Relationship]) -> None:
        self.compiled = [
            (name, starts, _compiled(pattern, each))
            for name, each in relationships.items()
            for starts, patterns in ((True, each.starts), (False, each.ends))
            for pattern in patterns
        ]

    def matches(self, sentence: str, names: list[Span]) -> list[Match]:
        words = _words(sentence, names) if names[1:] else ""
        if not words or _ASSERTS_NOTHING.search(words):
            return []
        found = dict.fromkeys(self._all(words, _before_commas(sentence, names)))
        # "Acme CEO Jo Ng has quit" has a pattern that starts the relationship inside the one that ends it.
        ended = {(each.relationship, each.subject, each.object) for each in found if not each.starts}
        over = _IN_THE_PAST.search(words)
        return [e for e in found if not e.starts or not (over or (e.relationship, e.subject, e.object) in ended)]

    def _all(self, words: str, before_commas: set[int]) -> Iterator[Match]:
        for name, starts, pattern in self.compiled:
            for match in pattern.finditer(words):
                if _is_not_the_doer(match, before_commas):
                    continue
                for subject in _NAME.findall(match["subject"]):
                    yield from (Match(name, starts, int(subject), int(each)) for each in _NAME.findall(match["object"]))


def _before_commas(sentence: str, names: list[Span]) -> set[int]:
    """The comma after "Acme, Inc." belongs to the name."""
    return {
        nth
        for nth, name in enumerate(names)
        if sentence.startswith((",", ".,"), name.end) and "," not in sentence[name.start : name.end]
    }


def _is_not_the_doer(match: re.Match[str], before_commas: set[int]) -> bool:
    """Bolt buys nothing in "Acme, which owns Bolt, bought Core", nor in "the founder of Bolt bought Core"."""
    side = min(("subject", "object"), key=match.start)
    if match.start(side) != match.start() or not _VERB.match(match.string, match.end(side)):
        return False
    ends_an_aside = int(_NAME.findall(match[side])[-1]) in before_commas
    return ends_an_aside or bool(_PREPOSITION.search(match.string, 0, match.start()))


def _words(sentence: str, names: list[Span]) -> str:
    """In lower case but for the month of May, each with a space after it."""
    words, reached = list[str](), 0
    for nth, name in enumerate([*names, None]):
        plain = _WORD.findall(sentence[reached : name.start if name else None])
        words += (each if each == "May" else each.lower().replace("\u2019", "'") for each in plain)
        if name:
            words.append(f"<{nth}:{name.label}>")
            reached = name.end
            if re.match(r"s['\u2019] \w", sentence[reached - 1 : reached + 3]):
                words.append("'s")
    return " ".join(words) + " "


def _compiled(pattern: str, relationship: Relationship) -> re.Pattern[str]:
    parts, pieces = [], PATTERN_PIECE.findall(pattern)
    for nth, piece in enumerate(pieces, 1):
        if piece in ("{subject}", "{object}"):
            one = _name(getattr(relationship, piece[1:-1]))
            if nth < len(pieces):
                parts.append(f"(?P<{piece[1:-1]}>(?:(?:{one}){{1,5}}and )?{one})")
            else:
                # After the last name, "and" may begin a clause, and an owner is not what is spoken of.
                parts.append(f"(?P<{piece[1:-1]}>{one}(?:(?:{one}){{0,4}}and {one}{_END})?)(?!{_PART})")
        elif piece.startswith("{"):
            parts.append(_name(piece[1:-1]))
        else:
            parts.append(_SIGNS.get(piece) or f"{re.escape(piece.lower())} ")
    # Within a lookahead, so that matches may overlap.
    return re.compile(f"(?<![^ ])(?={''.join(parts)})")


def _name(label: str) -> str:
    return rf"<\d+:{re.escape(label)}> "


_END = "(?=$|(?:for|in|on|from|to|at) )"
_SIGNS = {"(": "(?:", ")": ")", "[": "(?:", "]": ")?", "|": "|", "...": rf"(?:[^ <;]+ ){{0,{GAP_WORDS}}}?"}
