"""Spellings that must come to the same value, and values that must link nothing."""

import pytest

from freshgraph.compiler.lexical import Value
from freshgraph.engine.duck import open_engine
from freshgraph.engine.sql import Sql
from freshgraph.resolve.matching.normalise import normalised

CASES = {
    "text": {
        "ada lovelace": ["Ada Lovelace", "  ADA \t Lovelace\n", "Ada\u00a0Lovelace", "\ufeffAda Lovelace"],
        "zoë": ["ZOË", "Zoe\u0308"],
        "it's $5": ["It's $5"],
        "none such": ["None Such"],
        None: ["-", "???", "(blank)", "#N/A", "Not Available"],
    },
    "exact": {"N/A": ["N/A", " N/A "], "a  B": ["a  B"]},
    "email": {
        "ada@acme.com": ["Ada@Acme.com", " ada@acme.com ", "mailto:ada@acme.com", "Lovelace, Ada <ada@acme.com>"],
        "o'neil+x@acme.co.uk": ["O'Neil+x@acme.co.uk"],
        None: ["ada", "ada@", "noreply@acme.com", " No-Reply@acme.com", "a@acme.com, b@acme.com"],
    },
    "domain": {
        "acme.com": [
            *("acme.com", "WWW.Acme.com.", "www.acme.com", "https://www.acme.com/a?b=c@d.org", "http://acme.com"),
            *("https://user:word@acme.com:8443/", "ada@acme.com", "Ada <ada@acme.com>", "acme.com/about"),
        ],
        "shop.acme.co.uk": ["https://shop.acme.co.uk#top"],
        "acme.github.io": ["https://acme.github.io"],
        None: ["ada@gmail.com", "gmail.com", "https://uk.linkedin.com/company/acme", "yahoo.co.uk", "acme", "http://"],
    },
    "phone": {
        "4155550123": ["+14155550123", "(415) 555-0123", "1-415-555-0123", "tel: 415.555.0123 ext. 9", "4155550123x2"],
        "2079460958": ["+44 (0)20 7946 0958", "020 7946 0958", "0044 20 7946 0958"],
        "15550123": ["+353 1 555 0123", "01 555 0123"],
        None: ["12345", "000-000-0000", "999 999 9999", "123-456-7890"],
    },
    "company_name": {
        "acme": ["The Acme Company, Inc.", "ACME CORP /DE/", "Acme (The)", "Acme GmbH & Co. KG", "Acme S.A."],
        "societe generale": ["Société Générale SA"],
        "smith and sons": ["Smith & Sons Ltd", "Smith and Son's"],
        "northern fund ii": ["Northern Fund II, L.P."],
        "limited": ["The Limited, Inc."],
        "株式会社東芝": ["株式会社東芝"],
    },
    "time": {"1772443800.0": ["2026-03-02T09:30:00Z", "2026-03-02 10:30+01:00", "2026-03-02 09:30:00"]},
    "number": {"1.5": ["1.50", " +1.5"], None: ["many"]},
}


@pytest.fixture(scope="module")
def engine():
    with open_engine() as engine:
        engine.define("matching")
        yield engine


def read(engine, how, texts):
    each = normalised(Value(Sql("cell")), how)
    cells = "list_transform($texts, lambda given: {'kind': 0, 'text': given})"
    inside = engine.value(f"SELECT list_transform({cells}, lambda cell: $each)", texts=texts, each=each)
    rows = engine.rows(f"SELECT cell.text, $each FROM (SELECT unnest({cells}) AS cell)", texts=texts, each=each)
    assert dict(rows) == dict(zip(texts, inside, strict=True))
    return dict(rows)


@pytest.mark.parametrize("how", CASES)
def test_spellings_come_to_one_value(engine, how):
    expected = {text: value for value, texts in CASES[how].items() for text in texts}
    assert read(engine, how, list(expected)) == expected


@pytest.mark.parametrize("how", CASES)
def test_blanks_and_placeholders_are_no_value(engine, how):
    placeholders = [] if how == "exact" else ["n/a", "Unknown", " NONE ", "null", "-", "TBD"]
    assert set(read(engine, how, ["", " \t", None, *placeholders]).values()) == {None}
