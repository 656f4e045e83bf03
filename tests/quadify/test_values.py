"""Cells to RDF terms, through `quadify_file` and a strict parser."""

import csv
import io
import random
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pyoxigraph as ox
import pytest

import freshgraph

XSD = "http://www.w3.org/2001/XMLSchema#"


def objects(ws, values, mapping=None, **spec):
    """For each value, the objects it gives. Text goes through CSV, an Arrow array through Parquet."""
    if isinstance(values, list):
        text = io.StringIO()
        csv.writer(text).writerows([("id", "v"), *enumerate(values)])
        file = ws.write("in.csv", text.getvalue())
    else:
        pq.write_table(pa.table({"id": range(len(values)), "v": values}), file := ws.root / "in.parquet")
    path = ws.mapping(predicate_mapping={"v": {"predicate_uri": "schema:value", **spec}}, **(mapping or {}))
    out = io.BytesIO()
    freshgraph.quadify_file(path, file, out)
    found = [[] for _ in values]
    for quad in ox.parse(out.getvalue(), ox.RdfFormat.N_QUADS):
        found[int(quad.subject.value.rpartition("/")[2])].append(quad.object)
    assert len(out.getvalue().decode().splitlines()) == sum(map(len, found))
    return found


SPELLINGS = [
    (
        {"obj_datatype": "integer"},
        {},
        {"7": "7", "+007": "7", " -12 ": "-12", "7.0": "7", "-0": "0", "1 234 567": "1234567", "−5": "-5"}
        | {"1" * 45: "1" * 45}
        | dict.fromkeys(["1.5", "1,234", "1.000", "2.6E+12", "5/18/27", "####", "0x1F", "1_000", "--1"]),
    ),
    ({"obj_datatype": "integer"}, {"decimal_mark": "."}, {"1,234": "1234", "1.000": "1", "1,23": None}),
    ({"obj_datatype": "integer"}, {"decimal_mark": ","}, {"1.000": "1000", "7,0": "7", "1.5": None}),
    (
        {"obj_datatype": "integer"},
        {},
        {"1,234,567": "1234567", "1,234.000": "1234", "(12)": "-12", "\uff11\uff12": "12"}
        | dict.fromkeys(["(1.000)", "1.000-", "(1,234)", "1.234.567", "1 234,567"]),
    ),
    (
        {"obj_datatype": "decimal"},
        {},
        {"1,234.50": "1234.5", "(0.25)": "-0.25", "0.25-": "-0.25", "1\u2019234.5": "1234.5", "1\u2009234": "1234"}
        | dict.fromkeys(["1.234,50", "1,234", "(-5)", "-5-", "(5", "()", "$5", "5 €", "15%"]),
    ),
    (
        {"obj_datatype": "decimal"},
        {"decimal_mark": ","},
        {"(1.234,5)": "-1234.5", "1\u00a0234,5-": "-1234.5", "1,234": "1.234", "1,234.5": None, "1 234.567": None},
    ),
    ({"obj_datatype": "boolean"}, {}, {"WAHR": "true", "FAUX": "false"}),
    (
        {"obj_datatype": "datetime"},
        {},
        dict.fromkeys(
            ["2024-03-05 9:30 PM", "March 5th, 2024 at 9:30\u202fpm", "5. 3. 2024, 21:30", "Tue, 5 Mar 2024 21:30:00"],
            "2024-03-05T21:30:00Z",
        )
        | {"05.03.2024 12:30:00.25": "2024-03-05T12:30:00.25Z", "5 March 2024 12:30 AM": "2024-03-05T00:30:00Z"}
        | dict.fromkeys(["25/04/26 14:30 UTC", "3/4/2026 9:30 PM", "5.3.24 9:30:00.1234", "5 Mar 2024 9:30 EST"]),
    ),
    (
        {"obj_datatype": "datetime", "format": "spreadsheet"},
        {"timezone": "Europe/Berlin"},
        dict.fromkeys(["45356.39583", "45356,3958333333", "2024-03-05 09:30:00"], "2024-03-05T08:30:00Z")
        | dict.fromkeys(["0", "60", "145,356", "20240305", "inf", "nan"]),
    ),
    ({"obj_datatype": "date", "format": "spreadsheet_1904"}, {}, {"43894": "2024-03-05"}),
    ({"obj_datatype": "date", "format": "%m/%d/%Y"}, {}, {"2026-04-03": "2026-04-03", "25/04/2026": None}),
    ({"obj_datatype": "date", "format": "%Y-%d-%m"}, {}, {"2026-04-03": "2026-03-04", "2026-04-25": None}),
    ({"obj_datatype": "xsd:int"}, {}, {"+5": "5", "2147483648": None}),
    (
        {"obj_datatype": "decimal"},
        {},
        {
            "1.50": "1.5",
            ".5": "0.5",
            "1.2345E+03": "1234.5",
            "1e-05": "0.00001",
            "-0.0": "0",
            "10.": "10",
            "100": "100",
            "0.1234567890123456789012345": "0.1234567890123456789012345",
        }
        | dict.fromkeys(["1,5", "2.6E+12", "NaN", "."]),
    ),
    ({"obj_datatype": "decimal"}, {"decimal_mark": ","}, {"1.234,50": "1234.5", "1,5": "1.5", "1.5": None}),
    (
        {"obj_datatype": "double"},
        {},
        {"1.0": "1", "1.5e-7": "1.5e-07", "2.6E+12": "2600000000000", "-inf": "-INF", "NaN": "NaN", "1e999": None},
    ),
    ({"obj_datatype": "boolean"}, {}, {"TRUE": "true", "no": "false", "1": "true", " f": "false", "2": None}),
    (
        {"obj_datatype": "date"},
        {},
        dict.fromkeys(
            ["2024-03-05", "2024/3/5", "20240305", "05.03.2024", "5 Mar 2024", "March 5, 2024", "2024-03-05 23:59:00"],
            "2024-03-05",
        )
        | dict.fromkeys(
            ["03/05/2024", "25/03/2024", "2024-02-30", "2024", "45356", "infinity", "0000-01-01", "5.3.24"]
        ),
    ),
    ({"obj_datatype": "date", "format": "%d/%m/%Y"}, {}, {"05/03/2024": "2024-03-05", "05/03/24": None}),
    ({"obj_datatype": "date"}, {"timezone": "Asia/Tokyo"}, {"2024-03-05T20:00:00Z": "2024-03-06"}),
    (
        {"obj_datatype": "datetime"},
        {},
        dict.fromkeys(
            ["2024-03-05 09:30:00", "2024-03-05T09:30Z", "2024-03-05T15:00:00+05:30", "2024-03-05 04:30:00.000 -0500"],
            "2024-03-05T09:30:00Z",
        )
        | {"2024-03-05T09:30:00.250Z": "2024-03-05T09:30:00.25Z", "2024-03-05": "2024-03-05T00:00:00Z"}
        | dict.fromkeys(["2024-03-05 25:00:00", "2024-03-05 09:30:00 EST"]),
    ),
    (
        {"obj_datatype": "datetime"},
        {"timezone": "Europe/Berlin"},
        {"2024-07-01 12:00": "2024-07-01T10:00:00Z", "2024-01-01 12:00:00": "2024-01-01T11:00:00Z"},
    ),
    ({"obj_datatype": "datetime", "format": "epoch_millis"}, {}, {"1709631000250": "2024-03-05T09:30:00.25Z"}),
    (
        {"obj_datatype": "datetime", "format": "%d/%m/%Y %H:%M %z"},
        {"timezone": "Asia/Tokyo"},
        {"05/03/2024 10:30 +0100": "2024-03-05T09:30:00Z"},
    ),
    (
        {"obj_datatype": "uri"},
        {},
        {
            " https://example.org/a b ": "https://example.org/a%20b",
            "http://example.org/x\\y": "http://example.org/x%5Cy",
            "http://example.org/Zürich?q=a%20b#top": "http://example.org/Zürich?q=a%20b#top",
            "http://example.org/100%": "http://example.org/100%25",
            "mailto:a@example.org": "mailto:a@example.org",
        }
        | dict.fromkeys(["www.example.org", "D:\\files", "http://example.org:port/", "http://e.org/#a#b"]),
    ),
    ({}, {}, {"NA": "NA", "None": "None", "007": "007", " x ": " x "}),
    ({"null_values": "n/a"}, {"null_values": ["NA"]}, {"NA": None, "n/a": None, "na": "na"}),
]


@pytest.mark.parametrize(("spec", "mapping", "expected"), SPELLINGS)
def test_text_is_read_in_one_way_or_not_at_all(ws, spec, mapping, expected):
    found = objects(ws, list(expected), mapping, **spec)
    assert dict(zip(expected, (terms[0].value if terms else None for terms in found), strict=True)) == expected


@pytest.mark.parametrize(
    ("value", "text", "datatype"),
    [
        (2**63 - 1, "9223372036854775807", "integer"),
        (Decimal("100.50"), "100.5", "decimal"),
        (Decimal("100.00"), "100", "decimal"),
        (Decimal("-0.50"), "-0.5", "decimal"),
        (0.1, "0.1", "double"),
        (False, "false", "boolean"),
        (date(2024, 3, 5), "2024-03-05", "date"),
        (datetime(2024, 3, 5, 9, 30), "2024-03-05T00:30:00Z", "dateTime"),
        (datetime(2024, 3, 5, 9, 30, tzinfo=UTC), "2024-03-05T09:30:00Z", "dateTime"),
        (time(9, 30), "09:30:00", "time"),
        (b"\n\xff", "0AFF", "hexBinary"),
    ],
)
def test_a_typed_column_keeps_its_type(ws, value, text, datatype):
    found = objects(ws, pa.array([value, None]), {"timezone": "Asia/Tokyo"})
    assert found == [[ox.Literal(text, datatype=ox.NamedNode(XSD + datatype))], []]


@pytest.mark.parametrize(
    ("datatype", "text", "named", "spec", "mapping", "expected"),
    [
        ("decimal", "1,5", '"decimal_mark:"', {}, {"decimal_mark": ","}, "1.5"),
        ("decimal", "$1.50", '"derive:"', {}, {"derive": {"v": "trim(v, '$€£% ')"}}, "1.5"),
        ("date", "25/04/2026", '"%d/%m/%Y"', {"format": "%d/%m/%Y"}, {}, "2026-04-25"),
        ("date", "45356", "spreadsheet", {"format": "spreadsheet"}, {}, "2024-03-05"),
    ],
)
def test_a_misfit_names_the_setting_that_reads_it(ws, caplog, datatype, text, named, spec, mapping, expected):
    assert objects(ws, [text], obj_datatype=datatype) == [[]]
    assert named in caplog.text
    assert objects(ws, [text], mapping, obj_datatype=datatype, **spec)[0][0].value == expected


def test_floats_become_decimals_without_an_exponent(ws):
    found = objects(ws, pa.array([1.5e-7, -1.25e21, 7.0, float("inf")]), obj_datatype="decimal")
    assert [[term.value for term in terms] for terms in found] == [["0.00000015"], ["-125" + "0" * 19], ["7"], []]


def test_lists_and_split_text_are_sets(ws):
    def texts(found):
        return [[term.value for term in terms] for terms in found]

    assert texts(objects(ws, ["b; a;;b", ";", "x\ny"], split=";")) == [["a", "b"], [], ["x\ny"]]
    assert texts(objects(ws, pa.array([[2, None, 1, 2], [], None]))) == [["1", "2"], [], []]
    assert texts(objects(ws, ["1|02", "1|x"], split="|", obj_datatype="integer")) == [["1", "2"], []]
    assert texts(objects(ws, ["a b;c/d"], split=";", references="other")) == [
        ["https://kg.example.com/record/other/a%20b", "https://kg.example.com/record/other/c%2Fd"]
    ]


def test_language_tags_text(ws):
    assert objects(ws, ["Zürich"], language="de-CH") == [[ox.Literal("Zürich", language="de-ch")]]


def hostile_texts(count):
    rng = random.Random(7)
    pieces = [*"\"'\\<>{}|^` \t\r\n%#?/:@[]$.é😀\x01\x0b\x7f\x85\u2028\u200e\ufffe\ue000", "\\u0041", "%2", "%41", "a"]
    return ["".join(rng.choices(pieces, k=rng.randint(1, 8))) + "z" for _ in range(count)]


def test_any_text_comes_back_as_it_went_in(ws):
    texts = hostile_texts(2000)
    assert [terms[0].value for terms in objects(ws, pa.array(texts))] == texts


def test_any_text_gives_a_valid_iri_or_none(ws):
    texts = hostile_texts(2000)
    assert len({terms[0] for terms in objects(ws, pa.array(texts), references="other")}) == len(set(texts))
    for start in ("http://", "http://example.org/", "urn:"):
        assert sum(map(len, objects(ws, pa.array([start + text for text in texts]), obj_datatype="uri"))) > 1000


def test_hostile_text_survives_incremental_updates_of_the_store(ws):
    ws.mapping(extract={"path": "{ds}.parquet"}, predicate_mapping={"na$me'\"": "schema:name"})
    texts = hostile_texts(200)
    for day, names in (("2024-01-01", texts[:100]), ("2024-01-02", texts[100:])):
        pq.write_table(pa.table({"id": range(100), "na$me'\"": names}), ws.root / f"{day}.parquet")
        ws.project.refresh(date=day)
        assert ws.values() == sorted(names)


def test_two_columns_with_one_predicate_state_a_value_once(ws):
    mapping = ws.mapping(predicate_mapping={"a": "schema:name", "b": "schema:name"})
    assert ws.snapshot("2024-01-01", "id,a,b\n1,x,x\n2,x,y\n").sources["crm"].changed == 2
    freshgraph.quadify_file(mapping, ws.root / "data/crm/2024-01-01.csv", ws.root / "out.nq")
    assert len((ws.root / "out.nq").read_text().splitlines()) == 3
    ws.snapshot("2024-01-02", "id,a,b\n1,,x\n2,y,\n")
    assert ws.values() == ["x", "y"]
