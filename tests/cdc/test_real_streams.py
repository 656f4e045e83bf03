"""Other projects' Debezium output."""

import json
import random
from decimal import Decimal

import pyoxigraph
import pytest

import freshgraph
from tests.cdc.streams import deliver, exported, records, run, stream
from tests.promises.helpers import sibling

ORDERS = {
    "customer_name": None,
    "quantity": None,
    "price": {"obj_datatype": "decimal"},
    "status": None,
    "order_date": {"obj_datatype": "datetime", "format": "epoch_micros"},
}


@pytest.fixture
def lines(shared_data):
    return lambda name: (shared_data / "debezium" / name).read_text().splitlines()


def test_orders_leave_the_same_graph_however_they_arrive(ws, lines):
    events, rng = lines("arroyo/aggregate_updates.json"), random.Random(6)
    stream(ws, ORDERS, guards={"max_withdrawn": 1})
    deliver(ws, "all.json", *events)
    assert run(ws).read == 830

    expected = {}
    for each in (json.loads(line, parse_float=Decimal) for line in events):
        expected.pop(str((each["before"] or {}).get("id")), None)
        expected |= {str(each["after"]["id"]): each["after"]} if each["after"] else {}
    graph = exported(ws)
    live = records(ws, quads=graph)
    assert len(live) == 559
    assert {key: (row["status"], Decimal(row["price"])) for key, row in live.items()} == {
        key: (row["status"], row["price"]) for key, row in expected.items()
    }
    assert live["3107"]["order_date"] == "2024-12-18T16:29:14.748899Z"

    shuffled, pieces = sibling(ws, "shuffled"), sibling(ws, "pieces")
    deliver(shuffled, "all.json", *rng.sample(events, len(events)))
    run(shuffled)
    twice = rng.sample(events * 2, 2 * len(events))
    for lot in range(3):
        for piece in range(lot, 12, 3):
            deliver(pieces, f"{rng.random()}.json", *twice[piece::12])
        run(pieces)
    assert exported(shuffled) == graph
    assert exported(pieces) == graph


def test_a_mysql_stream_with_a_snapshot_of_no_time(ws, lines):
    stream(ws, ["name", "description", "weight"])
    deliver(ws, "products.txt", *lines("seatunnel/debezium-data.txt"))
    run(ws)
    graph = exported(ws)
    live = records(ws, quads=graph)
    assert sorted(live) == [str(key) for key in range(101, 111)]
    assert (live["106"]["description"], live["101"]["weight"]) == ("18oz carpenter hammer", "3.140000104904175")
    assert {quad.graph_name.value[-10:] for quad in graph if "/source/" in quad.graph_name.value} == {"2020-05-13"}


def test_columns_come_and_go(ws, lines):
    stream(ws, {"name": None, "age": {"optional": True}, "address": {"optional": True}})
    for number in (1, 2, 3):
        deliver(ws, f"{number}.txt", *lines(f"paimon/schemaevolution-{number}.txt"))
    assert run(ws).rejected == 0
    assert records(ws) == {
        "102": {"name": "car battery"},
        "103": {"name": "12-pack drill bits", "age": "18"},
        "104": {"name": "hammer", "age": "24"},
        "105": {"name": "hammer", "address": "Beijing"},
        "107": {"name": "rocks"},
    }


PAIMON = {
    "pt": "1.1",
    "_bit1": "true",
    "_bit": "0" * 53 + "11111000111",
    "_serial": "40000000000",
    "_real": "1.000001",
    "_fixed": "123456789876543212345678987654321.11",
    "_date": "2023-03-23",
    "_datetime3": "2023-03-23T14:30:05.123Z",
    "_datetime6": "2023-03-23T14:30:05.123456Z",
    "_timestamp": "2023-03-23T22:00:10.123456Z",
    "_varbin": b"more bytes".hex().upper(),
    "_json": '{"a":"b"}',
    "_year": "2023",
    "_time": "10:13:23",
    "_point": "POINT (1 1)",
    "_linestring": "LINESTRING (3 0, 3 3, 3 5)",
    "_set": "a,b",
}
SEATUNNEL = {"f_blob": b"hello".hex().upper(), "f_date": "2022-04-27", "f_time": "14:30:00", "f_bit64": "01" * 32}


@pytest.mark.parametrize(
    ("file", "key", "expected"),
    [("paimon/alltype.txt", "_id", PAIMON), ("seatunnel/debezium_data.txt", "id", SEATUNNEL)],
)
def test_every_kind_of_column(ws, shared_data, file, key, expected):
    stream(ws, list(expected), primary_key=key)
    out = ws.root / "out.nq"
    assert freshgraph.quadify_file(ws.root / "mappings/crm.yaml", shared_data / "debezium" / file, out).rejected == 0
    quads = [q for q in pyoxigraph.parse(path=out) if q.subject.value.endswith("/1")]
    assert {quad.predicate.value.rpartition("/")[2]: quad.object.value for quad in quads} == expected
