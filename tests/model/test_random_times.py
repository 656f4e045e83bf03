"""After every step of random loads, deletes, rollbacks and erasures, each time and generation reads as the model says.

FRESHGRAPH_SEEDS=100-300 runs those seeds in place of the usual one. A failure prints its steps.
"""

import os
import random
from datetime import UTC, date, datetime, timedelta

import pyoxigraph
import pytest

from freshgraph.engine.duck import open_engine
from freshgraph.errors import UsageError
from freshgraph.extract.request import Window
from freshgraph.ledger.upkeep import maintain
from tests.model.crashes import crashing, release
from tests.model.plain_time import RDF, REASONS, Known, moment
from tests.promises.helpers import table
from tests.support.needs import THOROUGH
from tests.support.postgres import postgres  # noqa: F401
from tests.support.traces import traces_in
from tests.support.workspace import CURRENT, SCHEMA

FIRST, _, LAST = os.environ.get("FRESHGRAPH_SEEDS", "1-3" if THOROUGH else "1").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
DAYS = [str(date(2024, 1, 1) + timedelta(days=3 * n)) for n in range(12)]
KEYS = {"orgs": [f"orgkey{n}" for n in "abcd"], "people": [f"personkey{n}" for n in "abcde"]}
DELETES = {"reason": "why", "reasons": REASONS, "merged_into": "into"}
UNGUARDED = {"max_rejected": 1, "max_withdrawn": 1}
COMPARED = (SCHEMA, RDF + "subject", RDF + "object")


class History:
    def __init__(self, ws, seed):
        self.ws, self.random, self.log = ws, random.Random(seed), []
        self.loads, self.rollbacks, self.erased, self.known, self.rows = {}, {}, set(), {}, {}
        ws.mapping("orgs", deletes=DELETES, guards=UNGUARDED)
        employer = {"references": "orgs", "valid_from": "hired", "valid_to": "left"}
        ws.mapping(
            "people",
            extract={"mode": "watermark", "path": "data/people.csv", "modified_at": "at"},
            deletes=DELETES,
            guards=UNGUARDED,
            valid_from="since",
            valid_to="until",
            predicate_mapping={
                "name": "schema:name",
                "friends": {"predicate_uri": "schema:friends", "references": "people", "split": ";"},
                "employer": {"predicate_uri": "schema:employer", **employer, "attributes": {"role": "schema:roleName"}},
            },
        )

    def maybe(self, share, choices):
        return self.random.choice(choices) if self.random.random() < share else ""

    def edited(self, source, key):
        fresh = {"name": f"{key}name{self.random.randint(1, 3)}"}
        if source == "people":
            times = {column: self.maybe(0.3, [*DAYS, "2090-01-01"]) for column in ("since", "until", "hired", "left")}
            friends = ";".join(self.random.sample(KEYS["people"], self.random.randint(0, 2)))
            fresh |= times | {"friends": friends, "employer": self.maybe(0.8, KEYS["orgs"])}
            fresh["role"] = self.maybe(0.7, [f"{key}boss", f"{key}clerk"])
        kept = {column: text for column, text in self.rows.get((source, key), {}).items() if self.random.random() < 0.6}
        signals = {"why": self.maybe(0.25, [*REASONS, "active"]), "into": self.maybe(0.2, KEYS[source])}
        self.rows[source, key] = {"id": key} | fresh | kept | signals
        return self.rows[source, key]

    def load(self, source=None):
        project, source = self.ws.project, source or self.random.choice(["orgs", "people", "people"])
        keys = self.random.sample(KEYS[source], self.random.randint(2, 4))
        if source == "orgs":
            day = self.random.choice(DAYS)
            rows = [self.maybe(0.6, [self.rows.get((source, key))]) or self.edited(source, key) for key in keys]
        else:
            # A version that was rolled back is not taken again, so each has a day of its own.
            used = {(row["id"], row.get("at")) for _, _, rows, _ in self.loads.values() for row in rows}
            stamps = ((key, self.random.choice(DAYS)) for key in keys for _ in range(self.random.randint(1, 2)))
            day, rows = None, [self.edited(source, key) | {"at": at} for key, at in sorted(set(stamps) - used)]
        if not rows:
            return
        text = table(*(",".join(map(row.get, rows[0])) for row in rows), header=",".join(rows[0]))
        self.log.append(f"{source} {day}\n{text}")
        self.ws.write(f"data/orgs/{day}.csv" if day else "data/people.csv", text)
        window = None if day else Window(moment("2020-01-01"), moment("2030-01-01"))
        project.quadify(source, project.extract(source, day, window=window))
        self.loads[self.generation] = (source, day, rows, True)

    def roll_back(self):
        standing = [number for number, (*_, counts) in self.loads.items() if counts]
        self.log.append(f"roll back {(number := self.random.choice(standing or [0]))}")
        if standing:
            self.ws.project.rollback(number)
            self.loads[number] = (*self.loads[number][:3], False)
            self.rollbacks[self.generation] = number

    def restore(self):
        if not self.rollbacks:
            return self.roll_back()
        number = self.rollbacks.pop(rollback := self.random.choice(sorted(self.rollbacks)))
        self.log.append(f"undo the rollback of {number}")
        self.ws.project.rollback(rollback)
        # It takes its old place among the loads, under the new number.
        self.loads = {
            self.generation if each == number else each: (*load[:3], load[3] or each == number)
            for each, load in self.loads.items()
        }

    def erase(self):
        source = self.random.choice(["orgs", "people", "people"])
        self.log.append(f"erase {(key := self.random.choice(KEYS[source]))}")
        try:
            with crashing(self.random.randint(1, 400)):
                self.ws.project.erase(source, key, reason="ticket 1")
            release()
            self.ws.project.erase(source, key, reason="ticket 1")
        except UsageError as error:
            assert "holds nothing" in str(error)
            return
        self.erased.add((source, key))

    def tidy(self):
        with open_engine() as engine:
            maintain(self.ws.project.ledger, engine, grace=timedelta(0))

    @property
    def generation(self):
        return self.ws.project.ledger.head().generation

    def step(self, step):
        self.log.append(f"-- after generation {self.generation}: {step.__name__}")
        step()
        for target in self.ws.project.config.settings.targets:
            self.ws.project.load(target)
        self.known[self.generation] = [load[:3] for load in self.loads.values() if load[3]]

    def expected(self, at, generation):
        return set(Known(self.known[generation], self.erased).facts(at))

    def check(self, database):
        now, at = datetime.now(UTC), moment(self.random.choice(DAYS)) + timedelta(hours=self.random.choice([0, -1]))
        current = {(q.subject.value, q.predicate.value, q.object.value) for q in self.ws.quads() if is_compared(q)}
        assert current == self.expected(now, self.generation)

        generation = self.random.choice(sorted(self.known))
        self.log.append(f"as of {at}, known at {generation}")
        answer = self.ws.project.query("SELECT ?s ?p ?o { ?s ?p ?o }", as_of=at, known_at=generation)
        assert {row for row in answer.rows if row[1].startswith(COMPARED)} == self.expected(at, generation)

        for at in (moment(day) + timedelta(hours=hours) for day in DAYS for hours in (0, -1)):
            facts = {row for row in self.expected(at, self.generation) if "#" not in row[0]}
            assert database(at) == facts, f"Postgres as of {at}"
        assert not [found for _, key in self.erased for found in traces_in(self.ws.root / "state", key)]


def is_compared(quad):
    return quad.graph_name.value == CURRENT and quad.predicate.value.startswith(COMPARED)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.thorough
def test_every_time_reads_as_the_plain_model_says(ws, seed, postgres, monkeypatch):  # noqa: F811
    import psycopg

    monkeypatch.setenv("AIRFLOW_CONN_APP", postgres.uri)
    app = {"type": "postgres", "conn_id": "app", "schema": (schema := f"times_{seed}")}
    ws.settings(targets={"graph": {"type": "oxigraph", "path": "state/graph"}, "sql": app})

    def database(at):
        valid = "WHERE valid_from <= %(at)s AND (valid_to IS NULL OR %(at)s < valid_to)"
        with psycopg.connect(postgres.uri) as connection:
            rows = connection.execute(
                f"SELECT entity, predicate, value FROM {schema}.facts {valid}"
                f" UNION ALL SELECT entity, predicate, object FROM {schema}.relationships {valid}",
                {"at": at},
            ).fetchall()
        return set(rows)

    history = History(ws, seed)
    try:
        history.load("orgs")
        steps = [history.load] * (4 if seed == 1 else 9) + [history.roll_back, history.restore, history.erase]
        steps += [history.tidy, history.roll_back, history.erase] * (seed > 1)
        history.random.shuffle(steps)
        for step in [lambda: history.load("people"), *steps]:
            history.step(step)
            history.check(database)
        before = ws.quads()
        ws.project.export(ws.root / "export.nq")
        assert len(list(pyoxigraph.parse(path=ws.root / "export.nq"))) == len(before)
        ws.project.rebuild("graph")
        assert ws.quads() == before
    finally:
        print(*history.log, f"Replay with FRESHGRAPH_SEEDS={seed}", sep="\n")
