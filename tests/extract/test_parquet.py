import gzip
import subprocess
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from freshgraph.compiler.cells import Kind
from freshgraph.errors import SourceError


def parquet(columns, names=("id", "name")):
    out = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, names=list(names)), out)
    return out.getvalue().to_pybytes()


def test_each_file_keeps_its_own_types(read, write):
    write("k=v/a.parquet", parquet([[1, None, 2], [7, None, None]]))
    write("k=v/b.parquet", parquet([[3], [8]]))
    write("k=v/c.parquet", parquet([[Decimal("1.50")], ["4"]], ["Name", "ID"]))
    found = read("*/*.parquet")
    assert found.cells("name") == [("7", Kind.INTEGER), None, ("8", Kind.INTEGER), ("1.5", Kind.DECIMAL)]
    assert [place[4] for place in found["_place"]] == ["a", "a", "b", "c"]
    assert (found["_row"], found.unmapped) == ([1, 3, 1, 1], [])


def test_rows_are_not_copied(read, write, engine):
    write("a.parquet", parquet([[1], ["a"]]))
    assert read("a.parquet").texts == [("1", "a")]
    assert engine.value("SELECT count(*) FROM spooled_rows") == 0


def test_nested_and_oddly_named_columns(read, write):
    names = ["s", "file_row_number", "", "id", "name"]
    write("a.parquet", parquet([[{"id": 1, "name": [2]}], [9], [0], [1], ["a"]], names))
    found = read("a.parquet")
    assert (found.texts, found["_row"], found.unmapped) == ([("1", "a")], [1], names[:2])


def test_a_used_name_may_not_repeat(read, write):
    write("a.parquet", parquet([[1], ["a"], ["b"]], ["id", "name", "NAME"]))
    with pytest.raises(SourceError, match="two columns"):
        read("a.parquet")


def test_wide_decimals_keep_their_digits(read, write):
    number = "1" * 45 + ".5"
    write("a.parquet", parquet([[1], pa.array([Decimal(number)], pa.decimal256(50, 2))]))
    assert read("a.parquet").texts == [("1", number)]


@pytest.mark.parametrize(("zone", "suffix"), [(None, ""), ("Asia/Tokyo", "Z")])
def test_nanoseconds_are_cut_not_rounded(read, write, zone, suffix):
    write("a.parquet", parquet([[1], pa.array([1_999_999_999], pa.timestamp("ns", zone))]))
    assert read("a.parquet").texts == [("1", "1970-01-01T00:00:01.999999" + suffix)]


def test_gzip(read, write):
    write("a.parquet.gz", gzip.compress(parquet([[1], ["a"]])))
    assert read("a.parquet.gz").texts == [("1", "a")]


@pytest.mark.parametrize("damage", [lambda b: b[:-20], lambda b: b[:4] + b"\xff" * 30 + b[34:]])
def test_a_damaged_file_is_not_a_short_read(read, write, damage):
    write("a.parquet", damage(parquet([[1], ["a"]])))
    with pytest.raises(SourceError, match=r"a\.parquet: not a complete Parquet"):
        read("a.parquet")


def test_no_heavy_library_is_imported(write, tmp_path):
    write("a.parquet", parquet([[1], ["a"]]))
    script = """
import pathlib, sys
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import open_engine
from freshgraph.extract.request import Request
from freshgraph.extract.source import read_source
mapping = Mapping(source_name="a", primary_key="id", predicate_mapping={"id": "x:y"}, extract={"path": "a.*"})
with open_engine() as engine:
    read_source(engine, Request(mapping, pathlib.Path()))
print({"pandas", "python_calamine", "airflow"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "set()\n"
