"""Written rules: what links, what goes to review, and that blocking loses neither."""

import pytest

from freshgraph.config.matching import Rule
from freshgraph.engine.duck import open_engine
from freshgraph.engine.sql import Sql
from freshgraph.resolve.matching.comparing import comparison_for
from freshgraph.resolve.matching.pairs import Pairing


@pytest.fixture(scope="module")
def engine():
    with open_engine() as engine:
        engine.define("matching")
        yield engine


def written(lines):
    match = [{"left": "a", "right": "a", **line} for line in lines]
    return comparison_for(Rule.model_validate({"between": ["l", "r"], "match": match}), None)


def pairs(engine, lines, left, right):
    engine.table("lefts", left)
    engine.table("rights", right)
    found = Pairing(engine, written(lines), len(lines), 100, False).all_pairs(Sql("lefts"), Sql("rights"))
    return {(a, b): (score, near) for a, b, score, near in engine.rows(found)}


def compared(engine, line, a, b):
    rows = [
        f"SELECT {n} AS n, CAST({'NULL' if v is None else f'$${v}$$'} AS VARCHAR) AS v0" for n, v in enumerate([a, b])
    ]
    return pairs(engine, [line], *rows).get((0, 1))


@pytest.mark.parametrize(
    ("line", "a", "b", "outcome"),
    [
        ({}, "a", "a", "link"),
        ({}, "a", "b", None),
        ({}, None, None, None),
        ({"similar": 0.9}, None, None, None),
        ({"similar": 0.92}, "northern growth", "northern grwth", "link"),
        ({"similar": 0.97}, "martha", "marhta", None),
        ({"similar": 0.98}, "jonathan", "jonathon", None),
        ({"similar": 0.96}, "jonathan", "jonathon", "near"),
        ({"similar": 0.9}, "northern growth fund ii", "northern growth fund iii", "near"),
        ({"similar": 0.9}, "northern growth fund", "northern growth fund ii", "near"),
        ({"similar": 0.9}, "northern growth fund two", "northern growth fund three", "near"),
        ({"similar": 0.9}, "northern growth fund 2", "northern growth fund ii", "link"),
        ({"similar": 0.9}, "12 main street", "14 main street", "near"),
        ({"similar": 0.9}, "john v. smith", "john smith", "link"),
        ({"similar": 0.9}, "ab123456", "ab123457", "link"),
        ({"similar_tokens": 0.75}, "review, weekly sales", "weekly sales review call", "link"),
        ({"similar_tokens": 0.8}, "review, weekly sales", "weekly sales review call", "near"),
        ({"similar_tokens": 0.5}, "big growth fund ii", "big growth fund iii", "near"),
        ({"within": 0.1}, "1", "1.1", "link"),
        ({"within": "10m"}, "-300", "300", "link"),
        ({"within": "10m"}, "0", "630", "near"),
        ({"within": "10m"}, "0", "700", None),
        ({"overlap": 1}, "a\nb", "a\nb\nc\nd", "link"),
        ({"overlap": 0.6}, "a\nb", "b\nc\nd", None),
    ],
)
def test_a_line_links_asks_or_passes_by(engine, line, a, b, outcome):
    found = compared(engine, line, a, b)
    assert (found and ("near" if found[1] else "link")) == outcome
    assert not found or 0 < found[0] <= 1


def test_closer_values_score_higher(engine):
    scores = [compared(engine, {"within": 10}, "0", gap)[0] for gap in ("0", "1", "10")]
    assert 1 == scores[0] > scores[1] > scores[2]


def test_an_all_equal_rule_has_one_key_for_a_record():
    assert "unnest" not in written([{}, {}]).blocks([Sql("v0"), Sql("v1")])


def test_a_slip_anywhere_is_found_though_all_share_the_equal_line(engine):
    names = "(SELECT range AS n, translate(md5(range::VARCHAR)[:16], '0123456789', 'ghjklmnopq') AS t FROM range(2000))"
    found = pairs(
        engine,
        [{"similar": 0.8}, {}],
        f"SELECT n, t AS v0, 'us' AS v1 FROM {names}",
        f"SELECT n + 2000 AS n, t[:n % 16] || 'z' || t[n % 16 + 2:] AS v0, 'us' AS v1 FROM {names}",
    )
    assert set(found) >= {(n, n + 2000) for n in range(2000)}


def test_a_recurring_title_is_told_apart_by_time_wherever_the_buckets_fall(engine):
    rows = "SELECT range + {} AS n, 'stand-up' AS v0, (range * 86413 + {})::VARCHAR AS v1 FROM range(500)"
    found = pairs(engine, [{}, {"within": "10m"}], rows.format(0, 0), rows.format(500, 600))
    assert {pair for pair, (_, near) in found.items() if not near} == {(n, n + 500) for n in range(500)}
