import sys
import types
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from freshgraph.compiler.cells import Kind
from freshgraph.errors import SourceError, TransientError
from freshgraph.extract.request import Window

SECOND_0230 = datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin"))


@pytest.fixture
def call(read, monkeypatch):
    def call(function, suffix="", **options):
        monkeypatch.setitem(sys.modules, "feed", types.SimpleNamespace(rows=function))
        return read(callable="feed:rows" + suffix, **options)

    return call


def batch(values, kind=None):
    return pa.record_batch({"id": range(len(values)), "name": pa.array(values, kind)})


def test_types_may_differ_from_batch_to_batch(call):
    found = call(
        lambda: [
            batch([7, None], pa.int8()),
            batch([Decimal("9" * 38)], pa.decimal128(38, 0)),
            batch([Decimal("1" * 50)], pa.decimal256(60, 0)),
            batch([1_999_999_999], pa.timestamp("ns")),
            batch([datetime(9999, 12, 31)], pa.timestamp("us")),
            batch([1_999_999_999], pa.timestamp("ns", "America/Los_Angeles")),
            batch([0], pa.timestamp("s", "+05:30")),
            batch(["a"], pa.dictionary(pa.int8(), pa.string())),
            batch([None]),
        ]
    )
    assert found.cells("name") == [
        ("7", Kind.INTEGER),
        None,
        ("9" * 38, Kind.INTEGER),
        ("1" * 50, Kind.INTEGER),
        ("1970-01-01T00:00:01.999999", Kind.LOCAL),
        ("9999-12-31T00:00:00", Kind.LOCAL),
        ("1970-01-01T00:00:01.999999Z", Kind.INSTANT),
        ("1970-01-01T00:00:00Z", Kind.INSTANT),
        ("a", Kind.TEXT),
        None,
    ]
    assert found["_row"] == list(range(1, 11))


def test_a_value_has_one_cell_whether_python_or_arrow_holds_it(call):
    values = [
        *(
            "é\n",
            "",
            True,
            -7,
            b"\x0a\xff",
            Decimal("-0.50"),
            Decimal("100"),
            Decimal("100.00"),
            Decimal("-0.0"),
        ),
        *(0.1, -0.0, 3.0, 1e21, 1e17, 1e-7, 1e-4, 5e-324, 123456789012345.6, float("inf")),
        *(date(987, 1, 2), time(9, 30), time(0, 0, 0, 250_000), datetime(2024, 3, 5), timedelta(hours=36)),
        datetime(2024, 3, 5, 1, 0, 10, 500, timezone(timedelta(hours=2))),
        *(['a"é', None], [[1], [2]], {"a": 1, "b": "x"}),
    ]
    typed = call(lambda: [batch([value]) for value in values])
    mixed = call(lambda: pd.DataFrame({"id": 0, "name": pd.Series(values, dtype=object)}))
    assert mixed.cells("name") == typed.cells("name")


@pytest.mark.parametrize(
    ("series", "text"),
    [
        (pd.Series([7, None]), "7"),
        (pd.Series([7, None], dtype="Int64"), "7"),
        (pd.Series(["None", None]), "None"),
        (pd.Series(["a", None], dtype="category"), "a"),
        (pd.Series([np.int64(7), np.nan], dtype=object), "7"),
        (pd.Series([2**70, pd.NA], dtype=object), str(2**70)),
        (pd.Series([pd.Timestamp("2024-03-05 09:30"), pd.NaT], dtype=object), "2024-03-05T09:30:00"),
        (pd.Series([pd.Timestamp("2024-03-05 09:30", tz="Europe/Berlin"), pd.NaT]), "2024-03-05T08:30:00Z"),
        (pd.Series([SECOND_0230, None], dtype=object), "2024-10-27T01:30:00Z"),
        (pd.Series([np.array([1]), None]), '[{"text":"1","kind":1}]'),
    ],
)
def test_pandas_gaps_are_missing(call, series, text):
    assert call(lambda: pd.DataFrame({"name": series}).rename_axis("id")).texts == [("0", text), ("1", None)]


@pytest.mark.parametrize("result", [[], pd.DataFrame(), pd.DataFrame(columns=["id", "name"]), batch([])])
def test_no_rows_is_not_an_error(call, result):
    assert call(lambda: result).records == []


def test_an_arrow_stream(call):
    assert call(lambda: pa.table(batch(["a"])).to_reader()).texts == [("0", "a")]


def test_the_date_and_the_window_are_passed_when_asked_for(call):
    def rows(day, since, until):
        return batch([f"{day!r} {since} {until}"])

    days, window = (date(2024, 3, 5),), Window(datetime(2024, 3, 1, tzinfo=UTC))
    assert call(rows, "({ds})", days=days).texts[0][1] == "datetime.date(2024, 3, 5) None None"
    assert call(rows, "({ds})", days=days, window=window).texts[0][1].endswith("2024-03-01 00:00:00+00:00 None")


@pytest.mark.parametrize(
    ("error", "ours"),
    [
        (KeyError("page"), SourceError),
        (SystemExit(0), SourceError),
        (ConnectionResetError("https://me:hunter2@api.test"), TransientError),
    ],
)
def test_an_exception_is_never_a_short_read(call, error, ours):
    def rows():
        yield batch(["a"])
        raise error

    with pytest.raises(ours, match=rf"feed:rows \(test_function\.py:\d+\): {type(error).__name__}") as caught:
        call(rows)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("result", [None, {"id": [1]}, [{"id": 1}]])
def test_what_is_not_a_frame_is_refused(call, result):
    with pytest.raises(SourceError, match="not a frame"):
        call(lambda: result)


def test_two_projects_keep_their_modules_apart(read, write, tmp_path, capsys):
    for name in "ab":
        write(f"{name}/label.py", f"NAME = {name!r}")
        write(
            f"{name}/feeds/crm.py",
            "import pyarrow\ndef rows():\n from label import NAME\n print('noise')\n"
            " yield pyarrow.table({'id': [1], 'name': [NAME]})",
        )
    found = [read(callable="feeds.crm:rows", root=tmp_path / name).texts[0][1] for name in "aba"]
    assert (found, capsys.readouterr().out) == (["a", "b", "a"], "")
    with pytest.raises(SourceError, match="No module named 'feeds'"):
        read(callable="feeds.crm:rows")
