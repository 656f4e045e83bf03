"""Random snapshots in random order, among stewards' decisions. FRESHGRAPH_MODEL_RUNS sets how many histories."""

import io
import os
import random
from collections import Counter, defaultdict
from contextlib import suppress

import pyoxigraph as ox
import pytest

from freshgraph.errors import UsageError
from tests.entities.helpers import configure, ids, redirects
from tests.model.plain_entities import MAX_SHARED, MOST_PER_DAY, PRECEDENCE, WITHIN, Model, on_offer, source_of
from tests.support.workspace import CURRENT, SCHEMA

FIRST, RUNS = int(os.environ.get("FRESHGRAPH_MODEL_SEED", 1)), int(os.environ.get("FRESHGRAPH_MODEL_RUNS", 1))
STEPS = 16
CHOICES = {
    "code": ["", "a", "a", "b", "c", "d"],
    "size": ["", "10", "12", "21", "22", "40", "60"],
    "name": ["", "x", "y", "z"],
    "motto": ["", "m", "n"],
    "country": ["", "DE", "DE", "FR"],
    "staff": ["", "100", "140", "190", "900"],
    "tags": ["", "s", "s;t", "u"],
    "parent": ["", "1", "2", "3"],
}
FIELDS = list(CHOICES)[2:]


class Entity(frozenset):
    everyone = ()


class History:
    def __init__(self, ws, seed):
        self.ws, self.random = ws, random.Random(seed)
        self.model = Model(one_per_entity=("reg",) if seed % 2 else ())
        self.ids, self.entities, self.ages, self.seen, self.unsaid = {}, {}, {}, set(), set()
        columns = {name: f"schema:{name}" for name in FIELDS} | {
            "staff": {"predicate_uri": "schema:staff", "obj_datatype": "integer"},
            "tags": {"predicate_uri": "schema:tags", "split": ";"},
            "parent": {"predicate_uri": "schema:parent", "references": "erp"},
        }
        for source in ("crm", "erp", "reg"):
            ws.mapping(source, entity="company", predicate_mapping=columns, guards={"max_withdrawn": 1})
        by_code = [{"left": "code", "right": "code"}]
        rules = [{"between": pair, "match": by_code} for pair in (["reg", "crm"], ["erp", "reg"], ["crm", "crm"])]
        rules.append(
            {
                "between": ["crm", "erp"],
                "one_to_one": True,
                "match": {"left": "size", "right": "size", "within": WITHIN},
            }
        )
        configure(
            ws,
            {"rules": rules, "max_shared": MAX_SHARED, "one_per_entity": list(self.model.one_per_entity)},
            name={"precedence": PRECEDENCE, "never_overwrite_if": "steward_verified"},
            country={"on_conflict": "flag"},
            staff={"precedence": PRECEDENCE, "max_change_per_day": MOST_PER_DAY},
        )

    def step(self):
        acts = [self.snapshot] * 6 + [self.link, self.pick, self.pick, self.undo]
        with suppress(UsageError):
            self.random.choice(acts if len(self.model.snapshots) > 1 else acts[:1])()
        self.check()

    def snapshot(self):
        choose, source, day = self.random.choice, self.random.choice(["crm", "erp", "reg"]), self.random.randint(1, 6)
        days = self.model.snapshots.setdefault(source, {})
        before = days[max(days)] if days else {}
        days[day] = {
            key: {
                c: before[key][c] if key in before and self.random.random() < 0.75 else choose(v)
                for c, v in CHOICES.items()
            }
            for key in self.random.sample("1234" if source != "crm" else "12345", 3 if source != "crm" else 4)
        }
        lines = [",".join([key, *row.values()]) for key, row in days[day].items()]
        self.ws.snapshot(f"2024-03-0{day}", "\n".join([",".join(["id", *CHOICES]), *lines]), source)

    def link(self):
        a, b = self.random.sample(sorted(self.model.live()), 2)
        kind = self.random.choice(["merge", "never", "split"])
        others = [each for each in self.ids if self.ids[each] == self.ids[a] and each != a] if kind == "split" else [b]
        (decision,) = getattr(self.ws.project, kind)(*([a] if kind == "split" else [a, b])).decisions
        self.model.links[decision] = ("merge" if kind == "merge" else "apart", [(a, other) for other in others])

    def pick(self):
        entity = self.entities[self.ids[self.random.choice(sorted(self.model.live()))]]
        column, verify = self.random.choice(["name", "country", "staff", "parent"]), self.random.random() < 0.5
        if claims := self.model.claims(entity, column):
            value = self.random.choice(claims)[0]
            record = next(claim[3] for claim in claims if claim[0] == value)
            (decision,) = self.ws.project.pick(record, column, origin=record, verify=verify).decisions
            facts = on_offer(claims, column), max(claim[1] for claim in claims)
            self.model.picks[decision] = (record, column, value, *facts, verify)

    def undo(self):
        if decisions := [*self.model.links, *self.model.picks]:
            self.ws.project.undo(decision := self.random.choice(decisions))
            self.model.links.pop(decision, None), self.model.picks.pop(decision, None)

    def check(self):
        now, live, entities = ids(self.ws), self.model.live(), {}
        for iri in {now[record] for record in live}:
            entities[iri] = Entity(record for record in live if now[record] == iri)
            entities[iri].everyone = [record for record in now if now[record] == iri]
        assert set(entities.values()) == self.model.entities()
        self._check_ids(now, entities)
        self.ids, self.entities = now, entities

        held, expected, troubles = defaultdict(set), {}, Counter()
        for quad in self.ws.quads():
            if quad.graph_name.value == CURRENT:
                held[quad.subject.value, quad.predicate.value.removeprefix(SCHEMA)].add(quad.object.value)
        for iri, entity in entities.items():
            for column in FIELDS:
                value, trouble = self.model.value(entity, column)
                troubles.update([trouble] if trouble else [])
                if column == "parent" and value:
                    # An edge to a record not seen yet has a provisional id.
                    expected[iri, column] = {now[f"erp/{value}"]} if f"erp/{value}" in now else held[iri, column]
                elif value:
                    expected[iri, column] = set(value.split(";"))
        assert held == expected
        assert Counter(review.kind for review in self.ws.project.reviews() if review.kind != "match") == troubles

    def _check_ids(self, now, entities):
        for record in sorted(now, key=lambda each: (source_of(each), each)):
            self.ages.setdefault(record, len(self.ages))
        leads, live = redirects(self.ws), self.model.live()
        for iri, was in self.entities.items():
            if staying := [record for record in was if record in live]:
                assert leads.get(iri, iri) == now[min(staying, key=self.ages.get)]
            if iri in leads and staying:
                assert leads[iri] in self.entities, "an id gave way to a new one"
            if was in entities.values():
                assert entities.get(iri) == was, "an untouched entity changed its id"
        # A second read of a day can unsay a record altogether, and then it never had an id.
        self.unsaid |= {iri for record, iri in self.ids.items() if record not in now}
        self.seen = {iri for iri in {*self.seen, *now.values(), *leads} if leads.get(iri, iri) not in self.unsaid}
        assert {leads.get(iri, iri) for iri in self.seen} <= set(now.values()), "an id no longer resolves"
        assert not set(leads) & set(now.values())


@pytest.mark.parametrize("seed", range(FIRST, FIRST + RUNS))
@pytest.mark.thorough
def test_each_step_equals_the_plain_model_and_ids_stay(ws, seed, monkeypatch):
    if seed % 3 == 1:
        monkeypatch.setattr("freshgraph.resolve.lots.FACTS_PER_LOT", 50)
    history = History(ws, seed)
    for _ in range(STEPS):
        history.step()
    ws.project.export(out := io.BytesIO())
    assert ws.quads() == set(ox.parse(out.getvalue(), ox.RdfFormat.N_QUADS))

    # An edit that changes no link still forces a full pass.
    asked = {review.id for review in ws.project.reviews()}
    ws.write("matching.yaml", (ws.root / "matching.yaml").read_text() + "  max_growth: 99\n")
    source, days = next(iter(history.model.snapshots.items()))
    again = ws.project.refresh(source, f"2024-03-0{max(days)}")
    assert (again.added, again.removed, {review.id for review in ws.project.reviews()}) == (0, 0, asked)
    swept = ws.project.reconcile(list(history.model.snapshots)).sources.values()
    assert {(each.missing_in_graph, each.missing_in_source, each.different) for each in swept} == {(0, 0, 0)}
