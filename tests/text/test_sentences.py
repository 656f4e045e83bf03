"""Patterns and dates, given the names."""

import re
from datetime import date
from pathlib import Path

import pytest

from freshgraph.config.document import read_document
from freshgraph.config.mapping import parse_mapping
from freshgraph.config.parts import with_parts
from freshgraph.errors import ConfigError
from freshgraph.extract.documents.dates import document_date, fact_date, sentence_date
from freshgraph.extract.documents.models import Span
from freshgraph.extract.documents.patterns import Patterns

EXAMPLE = Path(__file__).parents[2] / "include/optional/extracted.yaml"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("A, the new CEO of X, spoke.", "+ceo A X"),
        ("X CEO A has resigned.", "-ceo A X"),
        ("A replaced B as CEO of X in May.", "+ceo A X, -ceo B X"),
        ("X sold Y to Z.", "+acquired Z Y, -acquired X Y, -subsidiary Y X"),
        ("X bought Y and Z for $5m.", "+acquired X Y, +acquired X Z"),
        ("X bought Y and Z fell.", "+acquired X Y"),
        ("X and Y invested $1.5 million in Z.", "+invested X Z, +invested Y Z"),
        ("A is no longer CEO of X.", "-ceo A X"),
        ("X bought Y’s stock.", ""),
        ("X hasn’t acquired Y.", ""),
        ("Has X acquired Y?", ""),
        ("X reportedly acquired Y.", ""),
        ("It may be that X acquired Y.", ""),
        ("X, which owns Y, bought Z.", ""),
        ("The founder of X invested in Y.", ""),
        ("The board of X named A as CEO.", "+ceo A X"),
        ("X bought Y shares.", ""),
        ("Nobody says X bought Y.", ""),
        ("Critics allege that X bought Y.", ""),
        ("X spun off Y.", "-acquired X Y, -subsidiary Y X"),
        ("Former X CEO A spoke.", ""),
    ],
)
def test_what_a_sentence_asserts(sentence, expected):
    text = parse_mapping(next(with_parts(read_document(EXAMPLE))), {"ex": "urn:ex:"}).extract.text
    names = [Span(*m.span(), "PER" if m[0] < "X" else "ORG", 1) for m in re.finditer(r"\b[ABXYZ]\b", sentence)]
    found = (
        f"{'-+'[m.starts]}{m.relationship} {sentence[names[m.subject].start]} {sentence[names[m.object].start]}"
        for m in Patterns(text.relationships).matches(sentence, names)
    )
    assert ", ".join(sorted(found)) == expected


@pytest.mark.parametrize(
    ("sentence", "day", "doubted"),
    [
        ("It happened.", "2024-02-10", False),
        ("It happened yesterday.", "2024-02-09", False),
        ("It happened on March 3rd, 2021.", "2021-03-03", False),
        ("It happened on 30 December.", "2023-12-30", False),
        ("It happened in January.", "2024-01-01", False),
        ("Founded in 1962, it has been so since 2019.", "2019-01-01", False),
        ("It is so, effective March 1.", "2024-03-01", False),
        ("It cost 2019 dollars.", "2024-02-10", False),
        ("It happened in 2019 or in 2020.", "2020-01-01", True),
        ("It happened on 03/04/2021.", "2024-02-10", True),
    ],
)
def test_when(sentence, day, doubted):
    found, doubt = sentence_date(sentence, date(2024, 2, 10))
    assert (str(found), bool(doubt)) == (day, doubted)


@pytest.mark.parametrize(
    ("rest", "day", "doubted"),
    [
        (" in 2019, which pleased few.", "2019-01-01", False),
        (", which has made chips since 1990.", "2024-02-10", False),
        (" and said sales fell in 2019.", "2024-02-10", False),
        (", a firm listed in 2019.", "2019-01-01", True),
    ],
)
def test_a_date_in_another_clause_is_not_the_facts(rest, day, doubted):
    found, doubt = fact_date(f"X bought Y{rest}", 0, 10, date(2024, 2, 10), starts=True)
    assert (str(found), bool(doubt)) == (day, doubted)


def test_a_pattern_that_could_take_for_ever_is_refused(ws):
    ws.write("mappings/a.yaml", EXAMPLE.read_text().replace("(led|leads)", "[a] " * 40))
    with pytest.raises(ConfigError, match="can be read in over"):
        ws.project.refresh()


def test_a_document_is_never_dated_by_the_clock_or_by_its_story():
    assert document_date("a.txt", "Acme was founded on 3 March 1999 by two brothers from the north.") is None
    assert document_date("a.txt", "LONDON, March 3, 2024 - Acme has bought its oldest rival.") == date(2024, 3, 3)
    assert sentence_date("It happened on 3 March.", None)[0] is None


def test_a_faulty_pattern_is_shown_at_its_line(ws):
    file = ws.write("mappings/a.yaml", EXAMPLE.read_text().replace("{subject} [has] (led|leads)", "{subject} (led"))
    line = next(n for n, text in enumerate(file.read_text().splitlines(), 1) if "(led a" in text)
    with pytest.raises(ConfigError, match=rf"a\.yaml:{line}: .* is not a pattern"):
        ws.project.refresh()
