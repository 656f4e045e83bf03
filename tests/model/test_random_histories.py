"""After every step of a random history, the store equals the plain model.

FRESHGRAPH_SEEDS=100-300 runs those seeds in place of the usual few. A failure prints its steps.
"""

import csv
import io
import os
import random
import shutil
from datetime import UTC, date, datetime, time, timedelta, timezone

import pyoxigraph
import pytest

from freshgraph.errors import BatchHeld, UsageError
from freshgraph.extract.request import Window
from tests.model.crashes import crashing, release
from tests.model.plain import Batch, by_value, expected_quads, from_oxigraph
from tests.support.needs import THOROUGH
from tests.support.workspace import SCHEMA

FIRST, _, LAST = os.environ.get("FRESHGRAPH_SEEDS", "1-5" if THOROUGH else "1").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
START = date(2024, 2, 26)

KEYS = {"crm": ["1", "2", "007", "NA", "Café Zürich/2"], "erp": ["1", "a", "A", "x#y"]}
CELLS = {
    "crm": {
        "name": ["Acme", "Bolt", "None", 'two\nlines, "quoted" D:\\new', ""],
        "size": ["5", "+5", "05", "7", "1.50", "many", "many", ""],
        "born": ["2020-02-29", "2021-03-01", "2021-02-30", ""],
        "tags": ["1;2", "2;1", "1;1;2", "3", "1;x", ""],
        "deal": [*KEYS["erp"], "unseen", ""],
        "city": ["Oslo", "Rome", ""],
        "unused": ["p", "q"],
    },
    "erp": {
        "name": ["Seed", "Series A", ""],
        "size": ["1.5", "1.50", "2", "2.0", "much", "much", ""],
        "open": ["true", "false", "perhaps", ""],
        "owners": ["1", "1;2", "2;1", "007;Café Zürich/2", "unseen", ""],
        "city": ["Oslo", "Rome", ""],
        "unused": ["p", "q"],
    },
}
# Every way in which each column may be mapped. None leaves it out.
RULES = {
    "crm": {
        "name": [{}, {"predicate_uri": SCHEMA + "legalName"}],
        "size": [{"obj_datatype": "integer"}, {"obj_datatype": "decimal"}, {}],
        "born": [{"obj_datatype": "date"}, {}],
        "tags": [{"split": ";"}, {"split": ";", "obj_datatype": "integer"}, {}],
        "deal": [{"references": "erp"}, {}],
        "city": [{}, None],
    },
    "erp": {
        "name": [{}, {"predicate_uri": SCHEMA + "legalName"}],
        "size": [{"obj_datatype": "decimal"}, {"obj_datatype": "integer"}, {}],
        "open": [{"obj_datatype": "boolean"}, {}],
        "owners": [{"references": "crm", "split": ";"}, {"split": ";"}],
        "city": [{}, None],
    },
}


def stamp_of(tick):
    return datetime.combine(START, time(), UTC) + timedelta(hours=8 * tick)


class History:
    def __init__(self, ws, seed):
        self.ws, self.random = ws, random.Random(seed)
        self.log, self.committed, self.waiting, self.handles = [], [], [], []
        self.extractions = self.today = self.tick = self.points = 0
        self.records = {"crm": {}, "erp": {}}
        self.departed = {}
        self.store, self.backup = ws.root / "state/graph", ws.root / "backup"
        stamps = {"modified_at": "updated_at"} | self.random.choice([{}, {"version": "version"}])
        self.mappings = {
            "crm": {"entity": "company", "extract": {"path": "data/crm/{ds}.csv"}},
            "erp": {"extract": {"mode": "watermark", "path": "data/erp.csv", **stamps}},
        }
        for source, mapping in self.mappings.items():
            mapping |= {"guards": {"max_rejected": 1, "max_withdrawn": 1}, "predicate_mapping": {}}
            for column, rules in RULES[source].items():
                self.map(source, column, rules[0])
            if self.chance(0.5):
                self.toggle_type(source)

    def chance(self, share):
        return self.random.random() < share

    def map(self, source, column, rule):
        columns = self.mappings[source]["predicate_mapping"]
        if rule is None:
            columns.pop(column, None)
        else:
            columns[column] = {"predicate_uri": SCHEMA + column, **rule}
        self.log.append(f"map {source}.{column}: {rule}")
        self.ws.mapping(source, **self.mappings[source])

    def toggle_type(self, source):
        if not self.mappings[source].pop("type", None):
            self.mappings[source]["type"] = SCHEMA + "Thing"
        self.log.append(f"type of {source}: {self.mappings[source].get('type')}")
        self.ws.mapping(source, **self.mappings[source])

    # What the sources say

    def edited(self, source, key):
        cells, record = CELLS[source], self.records[source].get(key)
        if self.chance(0.05):
            record = dict.fromkeys(cells, "")
        elif record is None:
            record = {column: self.random.choice(texts) for column, texts in cells.items()}
        else:
            column = self.random.choice([*cells, "size", "size"])
            record = record | {column: self.random.choice(cells[column])}
        self.records[source][key] = record
        return record

    def damaged(self, row):
        """The lines of a file that stand for one row."""
        line = list(row.values())
        if self.chance(0.75):
            return [line]
        column = self.random.choice(["name", "city", "unused"])
        choices = [
            [line, line],
            [line, list((row | {column: "Twin"}).values())],
            [[*line, "extra"]],
            [line[:2]],
            [line, line[:2]],
            [line, [""] * len(line)],
        ]
        if row["name"]:
            choices += [[["", *line[1:]]], [list((row | {"id": "", "size": "", "city": ""}).values())]]
        if "updated_at" in row:
            choices.append([list((row | {"updated_at": self.random.choice(["", "soon"])}).values())])
        return self.random.choice(choices)

    def batch(self, source, rows, day=None):
        lines = [line for row in rows for line in self.damaged(row)]
        self.random.shuffle(lines)
        return Batch(source, 0, list(rows[0]), lines, set(), day)

    def snapshot(self, late):
        live = self.records["crm"]
        for key in self.random.choices(KEYS["crm"], k=self.random.randint(0, 3) if live else 5):
            if key in live and len(live) > 1 and self.chance(0.4):
                self.departed[key] = live.pop(key)
            elif key not in live and key in self.departed and self.chance(0.6):
                live[key] = self.departed[key]
            else:
                self.edited("crm", key)
        self.today += 0 if late else self.random.randint(1, 2)
        day = START + timedelta(self.random.randint(max(self.today - 12, -1), self.today) if late else self.today)
        if self.chance(0.3):
            day = START + timedelta(self.today - self.random.randint(0, 1) * late)
        return self.batch("crm", [{"id": key, **record} for key, record in live.items()], day)

    def changes(self, late):
        """New rows are stamped at the watermark or after it; late ones anywhere before."""
        rows = {}
        for key in self.random.choices(KEYS["erp"], k=self.random.randint(1, 5)):
            self.tick += 0 if late else self.random.randint(0, 1)
            tick = self.random.randint(-2, self.tick) if late else self.tick
            zone = timezone(timedelta(hours=self.random.choice([0, 0, -5, 9])))
            stamps = {"updated_at": stamp_of(tick).astimezone(zone).isoformat()}
            step = self.random.randint(0, 1) if "version" in self.mappings["erp"]["extract"] else 0
            stamps["version"] = str(2 * tick + step + 6)
            rows[key, stamps["version"]] = {"id": key, **self.edited("erp", key), **stamps}
        return self.batch("erp", list(rows.values()))

    def publish(self, batch):
        """Put the batch where its source reads it."""
        self.extractions += 1
        batch.extraction = self.extractions
        batch.mapped = set(self.mappings[batch.source]["predicate_mapping"])
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([batch.header, *batch.rows])
        self.ws.write(f"data/crm/{batch.day}.csv" if batch.day else "data/erp.csv", text.getvalue())
        self.log.append(f"extraction {batch.extraction}: {batch.source} {batch.day or ''}\n{text.getvalue()}")

    def extract(self, batch, late):
        self.publish(batch)
        window = Window(stamp_of(-3), stamp_of(self.tick + 1)) if late and not batch.day else None
        return self.ws.project.extract(batch.source, date=batch.day, window=window)

    # Steps

    def run(self, source=None):
        source, late = source or self.random.choice(["crm", "crm", "erp"]), self.chance(0.35)
        batch = self.snapshot(late) if source == "crm" else self.changes(late)
        if source == "erp" and late:
            self.commit(batch, self.extract(batch, late))
        else:
            self.publish(batch)
            self.apply(batch, lambda: self.ws.project.refresh([source], date=batch.day))

    def extract_for_later(self):
        late = self.chance(0.35)
        batch = self.snapshot(late) if self.chance(0.6) else self.changes(late)
        self.waiting.append((batch, self.extract(batch, late)))

    def commit_late(self):
        if not self.waiting:
            return
        batch, handle = self.waiting.pop(self.random.randrange(len(self.waiting)))
        if batch.mapped >= set(self.mappings[batch.source]["predicate_mapping"]):
            # Only the columns mapped now are stored.
            batch.mapped = set(self.mappings[batch.source]["predicate_mapping"])
            self.commit(batch, handle)
        else:
            with pytest.raises(UsageError, match="again"):
                self.ws.project.quadify(batch.source, handle)

    def commit_again(self):
        if self.handles:
            self.commit(*self.random.choice(self.handles))

    def read_again(self):
        if self.committed:
            batch = Batch(**vars(self.random.choice(self.committed)))
            self.commit(batch, self.extract(batch, late=True))

    def empty_snapshot(self):
        batch = Batch("crm", 0, ["id", *CELLS["crm"]], [], set(), START + timedelta(self.today + 1))
        if self.committed:
            self.publish(batch)
            with pytest.raises(BatchHeld):
                self.ws.project.refresh(["crm"], date=batch.day)

    def change_mapping(self):
        source = self.random.choice(["crm", "erp"])
        if self.chance(0.2):
            self.toggle_type(source)
        else:
            column = self.random.choice([*RULES[source], "size"])
            self.map(source, column, self.random.choice(RULES[source][column]))
        self.run(source)

    def back_up(self):
        shutil.rmtree(self.backup, ignore_errors=True)
        shutil.copytree(self.store, self.backup)

    def lose_store(self):
        shutil.rmtree(self.store)
        if self.backup.exists() and self.chance(0.7):
            self.log.append("restore the backup")
            shutil.copytree(self.backup, self.store)
        if self.chance(0.5):
            self.run()
        else:
            self.apply(None, lambda: self.ws.project.load("graph"))

    def rebuild(self):
        if self.ws.project.ledger.head().generation:
            self.apply(None, lambda: self.ws.project.rebuild("graph"))

    def commit(self, batch, handle):
        def action():
            self.ws.project.quadify(batch.source, handle)
            self.ws.project.load("graph")

        self.log.append(f"commit extraction {batch.extraction}")
        self.handles.append((batch, handle))
        self.apply(batch, action)

    def apply(self, batch, action):
        """Do it, perhaps after attempts that crash."""
        while self.points and self.chance(0.2):
            point = self.random.random()
            self.log.append(f"crash {point:.0%} of the way")
            with crashing(1 + int(point * self.points)):
                action()
            release()
        if self.points:
            action()
        else:
            with crashing(0) as points:
                action()
            self.points = points.passed
        if batch and batch not in self.committed:
            self.committed.append(batch)

    def step(self):
        weights = {
            self.run: 12,
            self.extract_for_later: 2,
            self.commit_late: 2,
            self.commit_again: 1,
            self.read_again: 1,
            self.change_mapping: 2.5,
            self.empty_snapshot: 0.3,
            self.back_up: 1,
            self.lose_store: 1,
            self.rebuild: 0.3,
        }
        [step] = self.random.choices(list(weights), list(weights.values()))
        self.log.append(f"-- {step.__name__}")
        step()

    def check(self, quads):
        found = by_value(from_oxigraph(quads))
        expected = by_value(expected_quads(self.mappings, self.committed))
        missing = [f"missing {quad}" for quad in expected - found]
        differences = sorted(missing + [f"surplus {quad}" for quad in found - expected])
        assert not differences, "\n".join(differences)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_store_always_equals_the_plain_model(ws, seed):
    history = History(ws, seed)
    try:
        history.run()
        # One history in five is long enough to cross several of the ledger's checkpoints.
        for _ in range(45 if seed % 5 == 0 else 14):
            history.step()
            history.check(ws.quads())
        while history.waiting:
            history.commit_late()
            history.check(ws.quads())

        ws.project.export(ws.root / "export.nq")
        exported = list(pyoxigraph.parse(path=ws.root / "export.nq"))
        history.check(exported)
        assert len(exported) == len(set(exported))
        ws.project.rebuild("graph")
        history.check(ws.quads())
    finally:
        print(*history.log, f"Replay with FRESHGRAPH_SEEDS={seed}", sep="\n")
