"""Learning from generated restaurants, whose cities, postcodes and area codes go together."""

import json
from random import Random

import pytest

from freshgraph.config.matching import Rule
from freshgraph.engine.duck import open_engine
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.resolve.matching import learning
from freshgraph.resolve.matching.comparing import comparison_for
from freshgraph.resolve.matching.learning import learn
from freshgraph.resolve.matching.pairs import Pairing

SIDE = 300
RIGHT = 10_000
"""Added to a record's number on the right side."""


@pytest.fixture(scope="module")
def engine():
    with open_engine() as engine, pytest.MonkeyPatch.context() as patch:
        patch.setattr(learning, "RANDOM_PAIRS", 5000)
        engine.define("matching")
        yield engine


def word(random):
    return "".join(random.choice("bcdfghklmnprstvw") + random.choice("aeiou") for _ in range(random.randint(3, 4)))


def restaurants(shared):
    """Two sides, with `shared` restaurants in both."""
    random = Random(1)
    towns = [(word(random), str(random.randint(10000, 99999)), random.randint(200, 999)) for _ in range(60)]

    def restaurant():
        city, postcode, area = random.choice(towns)
        name = f"{word(random)} {random.choice(['cafe', 'grill', 'pizza'])}"
        return [name, f"{area}{random.randint(2_000_000, 9_999_999)}", city, postcode]

    def retyped(name, phone, *place):
        slip = random.randrange(15)
        return [name[:slip] + name[slip + 1 :], phone if random.random() < 0.8 else None, *place]

    left = {n: restaurant() for n in range(SIDE)}
    return left, {RIGHT + n: retyped(*left[n]) if n < shared else restaurant() for n in range(SIDE)}


def products(shared):
    """Ranges of four that differ only by model number."""
    random = Random(2)
    brands, models, every = [word(random) for _ in range(12)], random.sample(range(100, 9999), 2 * SIDE), []
    while len(every) < 2 * SIDE:
        brand, kind = random.choice(brands), f"{word(random)} {word(random)}"
        every += [[f"{brand} {kind} x{models.pop()}", brand] for _ in range(4)]
    random.shuffle(every)
    again = [[title + random.choice(["", " black"]), brand] for title, brand in every[:shared]]
    return dict(enumerate(every[:SIDE])), dict(enumerate(again + every[SIDE + shared :], RIGHT))


def table(engine, name, records):
    rows = joined(sql("($n, $values)", n=n, values=values) for n, values in records.items())
    columns = joined(f"cells[{i + 1}] AS v{i}" for i in range(len(next(iter(records.values())))))
    engine.table(name, f"SELECT n, {columns} FROM (VALUES {rows}) AS given(n, cells)")
    return Sql(name)


def learned(engine, left, right=None):
    columns = [{"left": f"c{i}", "right": f"c{i}"} for i in range(len(next(iter(left.values()))))]
    rule = Rule.model_validate({"between": ["l", "r"], "learn": columns})
    sides = table(engine, "lefts", left), table(engine, "rights", right) if right else Sql("lefts")
    return rule, sides, learn(engine, rule, *sides, 100)


def matched(engine, left, right=None):
    rule, sides, model = learned(engine, left, right)
    pairing = Pairing(engine, comparison_for(rule, json.loads(json.dumps(model))), len(rule.learn), 100, not right)
    rows = engine.rows(pairing.all_pairs(*sides))
    return {(a, b): score for a, b, score, near in rows if not near}, {(a, b) for a, b, _, near in rows if near}


@pytest.mark.parametrize("generate", [restaurants, products])
@pytest.mark.parametrize("sources", [1, 2])
def test_matches_are_found_and_lookalikes_left(engine, generate, sources):
    left, right = generate(150)
    links, near = matched(engine, left, right) if sources == 2 else matched(engine, left | right)
    truth = {(n, RIGHT + n) for n in range(150)}
    assert 2 * len(truth & set(links)) / (len(truth) + len(links)) >= 0.98
    assert len(near) <= 15
    assert 0.5 <= min(links.values()) < max(links.values()) < 0.99


@pytest.mark.parametrize("generate", [restaurants, products])
def test_tables_with_no_matches_give_no_links(engine, generate):
    assert matched(engine, *generate(0))[0] == {}


def test_the_next_in_a_series_goes_to_review_though_all_else_agrees(engine):
    left, right = restaurants(150)
    left[0][0], right[RIGHT] = "northern growth fund ii", ["northern growth fund iii", *left[0][1:]]
    assert (0, RIGHT) in matched(engine, left, right)[1]


def test_a_sampled_model_depends_on_the_values_alone_and_holds_none(engine, monkeypatch):
    monkeypatch.setattr(learning, "MOST_LEFT", 200)
    monkeypatch.setattr(learning, "MOST_RIGHT", 250)
    left, right = restaurants(300)
    left |= {SIDE + n: left[n] for n in range(20)}
    model = learned(engine, left, right)[2]
    renumbered = ({3 * RIGHT - n: side[n] for n in reversed(side)} for side in (left, right))
    assert learned(engine, *renumbered)[2] == model
    assert not any(f'"{value}"' in json.dumps(model) for values in left.values() for value in values)


def test_too_few_records_teach_nothing_and_link_nothing(engine):
    few = {n: ["the same", "too"] for n in range(5)}
    assert learned(engine, few)[2] is None
    assert matched(engine, few) == ({}, set())


@pytest.mark.parametrize("values", [lambda n: ["same", "same"], lambda n: [str(n * n), None]])
def test_columns_that_say_nothing_are_no_error(engine, values):
    assert matched(engine, {n: values(n) for n in range(150)})[0] == {}
