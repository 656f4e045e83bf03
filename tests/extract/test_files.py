"""Paths, and the rules for columns that every format shares."""

from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from freshgraph.errors import MissingFile, SourceError
from freshgraph.extract.places import Files

DAYS = (date(2024, 3, 1), date(2024, 3, 2), date(2024, 3, 3))


def test_a_glob_reads_each_file_by_its_own_header_and_format(read, write):
    write("in/a.CSV", "id,name,City\n1,Al,Rome\n")
    write("in/b.tsv", "title\tid\nBo\t2\n")
    write("in/c.jsonl", '{"id": "3", "name": "Cy", "title": "Dr"}')
    write("in/~$d.xlsx", "a lock file")
    found = read("in/*", columns={"name": {"aliases": ["title"]}})
    assert found.texts == [("1", "Al"), ("2", "Bo"), ("3", "Cy")]
    assert found.unmapped == ["City", "title"]


def test_brackets_in_real_names_are_not_patterns(read, write, tmp_path):
    write("[x]/a[1].csv", "id,name\n1,right\n")
    write("[x]/a1.csv", "id,name\n1,other\n")
    assert read("a[1].csv", root=tmp_path / "[x]").texts == [("1", "right")]
    assert read("a?.csv", root=tmp_path / "[x]").texts == [("1", "other")]


def test_only_the_last_day_needs_a_file(read, write):
    write("2024-03-01.csv", "id,name\n1,a\n")
    write("2024-03-03.csv", "id,name\n3,c\n")
    assert read("{ds}.csv", days=DAYS)["_place"] == ["2024-03-01.csv", "2024-03-03.csv"]
    with pytest.raises(MissingFile, match=r"2024-03-02\.csv"):
        read("{ds}.csv", days=DAYS[:2])


def test_dates_with_files(write, tmp_path):
    for folder, name in [("03-03", "03-03"), ("03-01", "03-01"), ("03-02", "03-09"), ("13-45", "13-45")]:
        write(f"2024-{folder}/1999-01-01_2024-{name}.csv")
    assert Files(tmp_path, "{ds}/*_{ds}.csv").dates() == [DAYS[0], DAYS[2]]


def test_an_unknown_extension_needs_a_format(read, write):
    write("a.dat", "id,name\n1,a\n")
    with pytest.raises(SourceError, match='Add "format:"'):
        read("a.dat")
    assert read("a.dat", format="csv").texts == [("1", "a")]


def test_a_missing_column_is_named_with_those_found(read, write):
    write("a.csv", "Customer list\nid;nmae;city\n1;a;b\n")
    message = r'a\.csv: the source has no column "name"\. Did you mean "nmae"\? Columns found: id, nmae, city\.'
    with pytest.raises(SourceError, match=message):
        read("a.csv")
    assert read("a.csv", columns={"name": {"optional": True}}).texts == [("1", None)]


def test_a_used_name_may_not_repeat(read, write):
    write("a.csv", "id,name,Name\n1,a,b\n")
    with pytest.raises(SourceError, match='two columns are called "name"'):
        read("a.csv")


def test_a_row_with_only_unused_values_is_not_blank(read, write, tmp_path):
    write("a.csv", "id,name,note\n,,x\n,, \n")
    write("b.jsonl", '{"id": null, "name": "", "note": "x"}\n{"note": " "}\n{}\n')
    pq.write_table(pa.table({"id": [None, None], "name": ["", ""], "note": ["x", " "]}), tmp_path / "c.parquet")
    assert read("*")["_place"] == ["a.csv", "b.jsonl", "c.parquet"]


def test_a_whole_row_has_one_fingerprint_in_any_layout(read, write, tmp_path):
    write("a.csv", "name,n\nAl,7\n")
    write("b.csv", "N;empty;Title\n7;;Al\n")
    write("c.jsonl", '{"n": 7, "x": null, "title": "Al"}')
    pq.write_table(pa.table({"n": [7.0], "NAME": ["Al"]}), tmp_path / "d.parquet")
    write("e.csv", "name,n,m\nAl,8,\nAl,,7\nAl7,,\n")
    prints = read("*", key="*", columns={"name": {"aliases": ["title"]}})["_whole"]
    assert (len(set(prints[:4])), len(set(prints))) == (1, 4)


def test_a_sample_stops_early(read, write):
    write("a.csv", "id,name\n1,a\n2,b\n3,c\n")
    write("b.csv", "not,read\n")
    assert len(read("*.csv", limit=2).records) == 2
