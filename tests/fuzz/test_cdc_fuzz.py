"""Spoilt Debezium events become gaps or bad cells, and never stop the events around them."""

import io
import json
from random import Random

import pytest

from tests.cdc.streams import debezium, deliver, event, run, stream
from tests.fuzz import mutations

COLUMNS = {"name": None, "a": {"optional": True}, "b": {"obj_datatype": "decimal", "optional": True}}
LOGICAL = "Date Time MicroTime NanoTime Timestamp NanoTimestamp ZonedTimestamp Json Point Bits Decimal"
POSITIONS = [
    {},
    {"lsn": None, "file": "mysql-bin.000003", "pos": 154, "row": 0},
    {"lsn": None, "commit_lsn": "00000027:00000758:0005", "change_lsn": "00000027:00000758:0003"},
    {"lsn": None, "scn": "2122185", "commit_scn": "2122186"},
    {"sequence": '["24023119","24023128"]', "snapshot": "incremental"},
]


def some_schema(random):
    def field(name):
        kind = {"type": random.choice(["bytes", "int64", "double", "float", "string"])}
        if random.random() < 0.8:
            parameters = {"scale": random.choice(["2", "-3", "99999"]), "length": random.choice(["9", "0", "-1"])}
            kind |= {"name": f"io.debezium.{random.choice(LOGICAL.split())}", "parameters": parameters}
        return {"field": name, **({"type": "array", "items": kind} if random.random() < 0.2 else kind)}

    schema = {"fields": [{"field": "before", "fields": [field("a"), field("b")]}]}
    return mutations.document(random, schema) if random.random() < 0.3 else schema


def some_line(random, nth, schemas):
    def row():
        odd = [mutations.value(random), {"scale": mutations.value(random), "value": mutations.text(random)}]
        return {"id": random.randrange(300), "name": mutations.text(random), "a": random.choice(odd), "b": odd[0]}

    body = json.loads(event(random.choice("ccuurd"), nth, row(), row(), day=random.randrange(3), table="firms"))
    body["source"] |= random.choice(POSITIONS)
    for _ in range(random.randrange(3)):
        body = mutations.document(random, body)
    schema = random.choice(schemas)
    line = json.dumps({"schema": schema, "payload": body} if schema else body, ensure_ascii=random.random() < 0.5)
    return mutations.spoilt(random, line.encode()).decode(errors="replace") if random.random() < 0.1 else line


@pytest.mark.parametrize("seed", mutations.seeds(30))
def test_any_events(ws, seed):
    random = Random(seed)
    stream(ws, COLUMNS, extract=debezium(events_of="firms"), guards={"max_rejected": 1, "max_withdrawn": 1})
    schemas = [None, *(some_schema(random) for _ in range(3))]
    lines = [some_line(random, nth, schemas) for nth in range(1500)]
    deliver(ws, "events", *lines, event("c", 2000, {"id": "last", "name": "sound"}, table="firms"))
    counts = run(ws)
    assert min(counts.changed, counts.rejected) > 50
    ws.project.export(out := io.BytesIO())
    assert "sound" in {quad.object.value for quad in mutations.strict_quads(out.getvalue())}
