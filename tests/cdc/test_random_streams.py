"""Random streams, in any order of arrival, against a plain replay. FRESHGRAPH_SEEDS=2-50 runs more of them."""

import os
import random
from collections import defaultdict
from datetime import date, timedelta

import pytest

from tests.cdc.streams import deliver, event, exported, records, stream

FIRST, _, LAST = os.environ.get("FRESHGRAPH_SEEDS", "1").partition("-")
KEYS, FILES, DAYS = 25, 8, 6
PLACEHOLDER = "__debezium_unavailable_value"


def random_events(rng):
    """As (position, file, op, before's key, after), with many at one position. Each file's lines are shuffled."""
    events = []
    for _ in range(250):
        key, op = rng.randrange(KEYS), rng.choice("cuuuuurdd")
        after = {"id": key, "name": rng.choice("abc"), "text": rng.choice(["x", "y", None, PLACEHOLDER, PLACEHOLDER])}
        before = rng.randrange(KEYS) if op == "u" and rng.random() < 0.2 else key
        events.append((rng.randrange(5 * DAYS), rng.randrange(FILES), op, before, None if op == "d" else after))
    events += [(rng.randrange(5 * DAYS), rng.randrange(FILES), "t", None, None) for _ in range(rng.randint(1, 3))]
    events += [(each[0], rng.randrange(FILES), *each[2:]) for each in rng.sample(events, 30)]
    return rng.sample(events, len(events))


def replay(events):
    """The live records at the end of each day."""
    live, days = {}, {}
    for position, _, op, before, after in sorted(events, key=lambda each: each[:2]):
        if op == "t":
            live.clear()
        elif op == "d" or before != after["id"]:
            live.pop(str(before), None)
        if after:
            key = str(after["id"])
            text = live.get(key, {}).get("text") if after["text"] == PLACEHOLDER else after["text"]
            live[key] = {"name": after["name"]} | ({"text": text} if text else {})
        days[str(date(2024, 3, 1) + timedelta(days=position // 5))] = dict(live)
    return days


def as_of(quads, day):
    graphs = defaultdict(lambda: defaultdict(dict))
    for quad in quads:
        if "/graph/source/" in quad.graph_name.value and quad.graph_name.value[-10:] <= day:
            values = graphs[quad.subject.value.rpartition("/")[2]][quad.graph_name.value]
            values[quad.predicate.value.rpartition("/")[2]] = quad.object.value
    return {key: each[max(each)] for key, each in graphs.items() if "name" in each[max(each)]}


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_any_order_of_arrival_gives_the_replay(ws, seed):
    rng = random.Random(seed)
    events = random_events(rng)
    files = defaultdict(list)
    for position, file, op, before, after in events:
        files[file].append(event(op, position, after, None if op == "t" else {"id": before}, day=position // 5))
    stream(ws, ["name", "text"], guards={"max_withdrawn": 1})
    project, waiting, order = ws.project, [], rng.sample(range(FILES), FILES)
    for step in range(4):
        for file in order[2 * step : 2 * step + 2]:
            deliver(ws, f"{file}.json", *files[file])
        for file in order[2 * step + 2 :][:1]:  # One that is still growing.
            deliver(ws, f"{file}.json", *files[file][: len(files[file]) // 2])
        waiting.append(project.extract("crm"))
        rng.shuffle(waiting)
        while waiting and (step == 3 or rng.random() < 0.6):
            project.quadify("crm", waiting.pop())
        if step == 1:
            project.maintain()

    quads, days = exported(ws), replay(events)
    assert {day: as_of(quads, day) for day in days} == days
    assert records(ws, quads=quads) == days[max(days)]
    assert not project.reviews()
