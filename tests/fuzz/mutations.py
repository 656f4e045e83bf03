"""Seeded ways to spoil texts, documents and bytes, and the check that output must pass."""

import copy

import pyoxigraph

from tests.support.needs import THOROUGH

PIECES = [
    *"\"'\\<>{}[]|^`%#?&=/:;,.@$*+-_~!()eETZxaP0179 \t\n\r\0\x01\x1b\x7f\x85\xa0é²ßİ٣",
    *"\u0301\u200b\u2028\u202e\ufeff\ufffd\uffff\ue000\U0001f600\U000e0001\U0010ffff\uff11\u2212",
    *("%zz", "%20", "\\u0000", "..", "//", "$x"),
]
WORDS = [
    *("", "0", "-1", "007", "1.0", "1,234.5", ".5", "1e400", "1e-999", "1e99999999999", "9" * 40, "9" * 400),
    *("NaN", "-inf", "true", "null", "AAE=", "0aFF", "en-GB", "* * * * *", "*", "_:b", "www.a.test"),
    *("2024-02-29", "0000-01-01", "9999-12-31T23:59:59-14:00", "2024-03-31 02:30:00.123456789", "24:00:00"),
    *("31/12/2024", "--02-29", "P1Y2M", "PT1.5S", "P999999999999D", "999999w"),
    *("http://a.test/b?c#d", "http://[::1]:80/", "http://[v1.x]/", "http://u@a.test:x/", "urn:a:b"),
    *("schema:name", "{id}", "{ds}", "a.b[0]", '["a", 1]', '{"a": null}', "__debezium_unavailable_value"),
]


def seeds(thorough):
    return range(thorough if THOROUGH else 1)


def text(random, start=None):
    letters = list(random.choice(WORDS) if start is None else start)
    for _ in range(random.choice([0, 0, 1, 1, 2, 5])):
        at = random.randint(0, len(letters))
        letters[at : at + random.randint(0, 1)] = random.choice(["", *PIECES])
    return "".join(letters)


def value(random, depth=0):
    match random.randrange(10 if depth < 2 else 7):
        case 0 | 1:
            return random.choice([None, True, 0, -1, 1.5, 1e308, 2**31, 2**63, -(10**30), 10**400])
        case 7 | 8:
            return [value(random, depth + 1) for _ in range(random.randrange(3))]
        case 9:
            return {text(random): value(random, depth + 1) for _ in range(random.randrange(3))}
    return text(random)


def document(random, original, keys=()):
    """With one entry dropped, changed, copied or added; `keys` are the names that one may be added under."""
    changed = copy.deepcopy(original)
    places = list(_places(changed))
    (holder, key), (other, other_key) = random.choice(places), random.choice(places)
    match random.randrange(6):
        case 0:
            del holder[key]
        case 1:
            holder[key] = copy.deepcopy(other[other_key])
        case 2 if isinstance(holder[key], str):
            holder[key] = text(random, holder[key])
        case 3 | 4 if isinstance(holder, dict):
            holder[random.choice(keys) if keys else text(random)] = value(random)
        case _:
            holder[key] = value(random)
    return changed


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def spoilt(random, content):
    at = random.randrange(len(content))
    marks = [b"\xff", b"&a ", b"*a", b"<<: ", b"!!set ", b"\n---\n", b"? ", b"\\ud800", random.choice(PIECES).encode()]
    return content[:at] + random.choice([b"", random.choice(marks) + content[at + random.randrange(3) :]])


def strict_quads(content):
    """Each is valid, and has a line of its own."""
    quads = list(pyoxigraph.parse(content, pyoxigraph.RdfFormat.N_QUADS))
    assert len(quads) == content.count(b"\n")
    return quads
