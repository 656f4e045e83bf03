"""What the reader makes of each line, with no ledger."""

import gzip
import json
from base64 import b64encode
from decimal import Decimal

import pytest

from freshgraph.compiler.cells import Kind
from freshgraph.compiler.keys import keyed_rows
from freshgraph.engine.duck import open_engine
from freshgraph.errors import ConfigError, SourceError, UsageError
from freshgraph.extract.request import Request
from freshgraph.extract.source import read_source
from tests.cdc.streams import debezium, deliver, event, stream

LEFT_OUT = "__debezium_unavailable_value"


@pytest.fixture(scope="module")
def engine():
    with open_engine() as opened:
        yield opened


@pytest.fixture
def read(ws, engine):
    def read(*lines, columns=("name",), **settings):
        stream(ws, columns, extract=debezium(**settings))
        deliver(ws, "events", *lines)
        mapping = ws.project.config.mapping("crm")
        read_source(engine, Request(mapping, ws.root))
        return engine.records(f"FROM ({keyed_rows(mapping)}) ORDER BY _place, _row, _op")

    return read


def encoded(number):
    return b64encode(number.to_bytes(number.bit_length() // 8 + 1, "big", signed=True)).decode()


def cells(rows):
    return [(row["c:name"]["text"], row["c:name"]["kind"]) for row in rows]


def typed(kind, name=None, **parameters):
    return {"type": kind, "name": name and f"io.debezium.{name}", "parameters": parameters}


def wrapped(field, value):
    schema = {"fields": [{"field": "before", "fields": [{"field": "name", **field}]}]}
    return f'{{"schema": {json.dumps(schema)}, "payload": {event("c", 1, {"id": 1, "name": value})}}}'


def test_values_by_their_schema(read):
    money, days = typed("bytes", "Decimal", scale="2"), typed("int32", "time.Date")
    cases = [
        (money, encoded(-12345), "-123.45", Kind.DECIMAL),
        (money, encoded(5), "0.05", Kind.DECIMAL),
        (money, encoded(0), "0", Kind.DECIMAL),
        (money, encoded(-(10**50) - 1), f"-1{'0' * 48}.01", Kind.DECIMAL),
        (money, encoded(10**50), f"1{'0' * 48}", Kind.DECIMAL),
        (money, None, None, Kind.TEXT),
        (typed("struct", "data.VariableScaleDecimal"), {"scale": 3, "value": encoded(128)}, "0.128", Kind.DECIMAL),
        (days, -1, "1969-12-31", Kind.DATE),
        (typed("int64", "time.NanoTimestamp"), -1, "1969-12-31T23:59:59.999999", Kind.LOCAL),
        (typed("int64", "time.MicroTime"), 30 * 3_600_000_000, "30:00:00", Kind.TEXT),
        (typed("string", "time.ZonedTimestamp"), "2024-03-01T01:00:00+02:00", "2024-02-29T23:00:00Z", Kind.INSTANT),
        (typed("float"), 3.140000104904175, "3.14", Kind.DOUBLE),
        (
            typed("string", "data.Json"),
            '{"b": 0.12345678901234567891, "a": 1}',
            '{"a":1,"b":0.12345678901234567891}',
            0,
        ),
        (typed("bytes"), b64encode(LEFT_OUT.encode()).decode(), "?", Kind.UNCHANGED),
        ({"type": "array", "items": days}, [1], '[{"text":"1970-01-02","kind":5}]', Kind.LIST),
        ({"type": "array", "items": days}, list(LEFT_OUT.encode()), "?", Kind.UNCHANGED),
    ]
    assert cells(read(*(wrapped(*case[:2]) for case in cases))) == [case[2:] for case in cases]


def test_values_with_no_schema_keep_every_digit(read):
    cases = {
        "0.12345678901234567891": ("0.12345678901234567891", Kind.DECIMAL),
        "123456789012345678901234567890": ("123456789012345678901234567890", Kind.INTEGER),
        "1.0E-7": ("0.0000001", Kind.DECIMAL),
        r'"a\":1.23456789012345678, \\"': ('a":1.23456789012345678, \\', Kind.TEXT),
        '["",-1.00000000000000000001]': ('[{"text":null,"kind":0},{"text":"-1.00000000000000000001","kind":2}]', 10),
        f'["{LEFT_OUT}"]': ("?", Kind.UNCHANGED),
        "false": ("false", Kind.BOOLEAN),
    }
    lines = [event("c", 1, {"id": 1, " NAME": "@"}).replace('"@"', value) for value in cases]
    assert cells(read(*lines)) == list(cases.values())


def test_base64_with_no_schema_is_never_taken_for_digits(read):
    lines = [event("c", 1, {"id": 1, "name": value}) for value in ("1234", "12.5", encoded(39225))]
    columns = {"name": {"obj_datatype": "decimal"}}

    def texts(**settings):
        return [text for text, _ in cells(read(*lines, columns=columns, **settings))]

    assert texts() == ['"1234"', "12.5", "AJk5"]
    assert texts(decimals={"name": "text"}) == ["1234", "12.5", "AJk5"]
    assert texts(decimals={"name": 2}) == ["-26588.24", '"12.5"', "392.25"]


def test_log_positions_rise_in_each_connectors_order(read):
    def sql_server(commit, change):
        return {"commit_lsn": f"fffffffe:{commit}", "change_lsn": change and f"fffffffe:{change}"}

    logs = [
        [{"snapshot": "true"}, {}, {"ts_ms": 2 * 10**12}, {"lsn": 9}, {"sequence": '[null,"10"]'}, {"lsn": 2**63}],
        [{"file": f"b.{n}", "pos": p, "row": r} for n, p, r in ((9, 5, 0), (9, 5, 1), (9, 2**32, 0), (10, 4, 0))],
        [sql_server("00000758:0005", c) for c in ("00000700:0001", "00000758:0003", "00000758:0004", None)]
        + [sql_server("00000758:0006", "00000001:0001")],
        [{"scn": "5"}, {"scn": "3", "commit_scn": "9"}, {"scn": "4", "commit_scn": "9"}, {"scn": "10"}],
    ]
    rows = [event("c", source.pop("lsn", None), {"id": 1, "name": "a"}, **source) for log in logs for source in log]
    versions = [row["_version"] for row in read(*rows[3:])]
    versions[:0] = [row["_version"] for row in read(*rows[:3])]
    for log in logs:
        own, versions = versions[: len(log)], versions[len(log) :]
        assert own == sorted(set(own))
        assert max(own) < 10**23


def test_an_incremental_snapshot_lies_where_its_neighbours_do(read):
    row = {"id": 1, "name": "a"}
    again = event("r", None, row, snapshot="incremental", file="", pos=0)
    found = read(again, event("u", 5, row), again, event("u", 7, row))
    assert [each["_version"] for each in found] == [Decimal(n) for n in (5, 5, 5, 7)]


def test_what_is_no_row_is_passed_over_and_what_is_no_event_is_set_aside(read):
    others = [
        None,
        {"schema": None, "payload": None},
        {"ts_ms": 1},
        {"schema": {}, "payload": {"ts_ms": 1}},
        {"source": {"table": "other"}, "ddl": "DROP TABLE other"},
        {"status": "END", "id": "5:7", "event_count": 2},
        {"op": "m", "message": {}},
    ]
    bad = ['{"after": {"secret": "hidden"', '{"id": 1, "secret": "hidden"}', "[1]", event("x", 1), event("c", 1)]
    moved = event("u", 1, {"id": 2, "name": LEFT_OUT}, {"id": 1, "name": "long"})
    found = read("", "  ", *map(json.dumps, others), moved, *bad)
    assert [(row["_key"], row["_op"], row["c:name"]["text"]) for row in found[:2]] == [
        ("1", "absent", "long"),
        ("2", "row", "long"),
    ]
    assert [row["_row"] for row in found[2:] if row["_fault"].startswith("Changes may be")] == [11, 12, 13, 14, 15]
    assert "hidden" not in str(found)


def test_tables_are_not_mixed(read, ws):
    lines = [event("c", 1, {"id": 1, "name": "a"}), event("t", 2, table="u"), event("c", 3, {"x": 2}, table="u")]
    deliver(ws, "more.gz").write_bytes(gzip.compress(lines[0].encode()))
    with pytest.raises(SourceError, match=r"several tables: d.t, d.u.*events_of"):
        read(*lines)
    assert [row["_key"] for row in read(*lines, events_of="T")] == ["1", "1"]
    with pytest.raises(SourceError, match=r"Tables found: d\.t, d\.u"):
        read(*lines, events_of="e.t")


def test_a_first_read_shows_a_wrong_mapping(read):
    with pytest.raises(SourceError, match='no column "name"'):
        read(event("c", 1, {"id": 1, "title": "a"}))
    with pytest.raises(SourceError, match="events:1: This line of 7 characters is not valid JSON"):
        read("id,name", "1,a")


@pytest.mark.parametrize(
    ("extract", "message"),
    [
        ({"mode": "cdc", "path": "x"}, "what each row does"),
        ({"format": "debezium", "path": "x"}, 'Add "mode: cdc"'),
        ({"mode": "cdc", "operation": "op", "path": "x"}, "a column to follow"),
        ({"mode": "cdc", "format": "snowflake_changes", "conn_id": "c", "query": "x"}, 'Give "table:"'),
        (debezium(snapshot={"table": "t"}), "needs a connection"),
    ],
)
def test_settings_that_do_not_go_together(ws, extract, message):
    stream(ws, extract=extract)
    with pytest.raises(ConfigError, match=message):
        ws.project.config.mapping("crm")


def test_a_stream_needs_a_key(ws):
    stream(ws, primary_key="*")
    deliver(ws, "events", event("c", 1, {"name": "a"}))
    with pytest.raises(UsageError, match="primary_key"):
        ws.project.extract("crm")


def test_what_is_no_number_under_a_double_is_text(read):
    rows = read(wrapped(typed("double"), 'a "b"'), wrapped(typed("float"), [1]))
    assert cells(rows) == [('a "b"', Kind.TEXT), ("[1]", Kind.TEXT)]
