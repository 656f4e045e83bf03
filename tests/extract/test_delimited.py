import csv
import gzip
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from freshgraph.errors import SourceError
from freshgraph.extract import blocks as text
from freshgraph.extract import delimited, text_spool

PLAIN = "id,name\n1,Zoë\n2,Bo\n"
ROWS = [("1", "Zoë"), ("2", "Bo")]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.rstrip(),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "id,name\r\n1,Zoë\r2,Bo\n",
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("utf-32"),
        PLAIN.encode("utf-16-le"),
        PLAIN.encode("utf-16-be"),
        PLAIN.replace(",", ", "),
        '"id"; "name"\r\n"1"; "Zoë"\r\n"2";"Bo"\r\n',
        b"\xfe\xff" + PLAIN.encode("utf-16-be"),
        gzip.compress(PLAIN.encode()),
        *(PLAIN.replace(",", delimiter) for delimiter in ";\t|"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        'Customers, by id\n"Made on\nMonday",\n\n' + PLAIN,
        " Name ,ID\nZoë,1\nBo,2\n",
        '"id","name"\n"1","Zoë"\n"2","Bo"\n',
        "id,,name,x,x\n1,,Zoë,,\n2,?,Bo,,\n",
        "id,name\n1,Zoë,\n2,Bo,,\n",
        "id,name,\n1,Zoë\n2,Bo,\n",
        "id,name\n\n1,Zoë\n,\n , \n,,,,\n  \n2,Bo\n\n",
    ],
    ids=lambda content: ascii(content)[:40] if content[:1] != b"\x1f" else "gzip",
)
def test_one_table_saved_many_ways(read, write, content):
    write("a.csv", content)
    found = read("a.csv")
    assert (found.texts, found["_fault"]) == (ROWS, [None, None])


def test_values_are_kept_as_written(read, write):
    write("a.csv", 'id,name\n\ufeff007, NA \n2,\n3,""\n4,"a\r\n""b"", D:\\new"\n5,5" pipe\n6,None\n')
    assert read("a.csv").texts == [
        ("\ufeff007", " NA "),
        ("2", None),
        ("3", None),
        ("4", 'a\r\n"b", D:\\new'),
        ("5", '5" pipe'),
        ("6", "None"),
    ]


def test_rows_are_numbered_as_in_a_spreadsheet(read, write):
    write("in/a.csv", 'Title\n\nid,name\n1,"two\nlines"\n\n2\n3,c\n')
    found = read("in/a.csv")
    assert (found["_row"], set(found["_place"])) == ([4, 6, 7], {"in/a.csv"})


def test_a_row_of_the_wrong_width_is_kept_with_its_fault(read, write):
    write("a.csv", "id,name\n1,Acme, Inc\n2\n")
    found = read("a.csv")
    assert found.texts == [("1", "Acme"), ("2", None)]
    assert found["_fault"][0].startswith("The row has 3 fields where the header has 2.")


def test_a_later_key_is_also_sought_from_the_right(read, write):
    write("a.csv", "name,id\nAcme, Inc,7\n")
    found = read("a.csv")
    assert (found.texts, found["_row"]) == ([(" Inc", "Acme"), ("7", " Inc")], [2, 2])


@pytest.mark.parametrize(
    "rows", ['2,"Bo\n3,Cy\n', '2,"Bo\n3,Cy\n4,"Di"\n', '"2","Bo\r"3","Cy"\r', '2,"Bo', '2,"Bo""\n3,Cy\n']
)
@pytest.mark.parametrize("block", [16, 1000])
def test_an_open_quote_never_swallows_rows(read, write, monkeypatch, rows, block):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    write("a.csv", 'id,name\n1,"Al\nice"\n' + rows)
    with pytest.raises(SourceError, match=r"a\.csv:4: a quote opens"):
        read("a.csv")


def test_an_encoding_is_never_guessed(read, write):
    write("a.csv", "id,name\r1,Al\r2,Zoë\r".encode("latin-1"))
    with pytest.raises(SourceError, match=r"a\.csv:3: this line is not UTF-8.*encoding: cp1252"):
        read("a.csv")
    assert read("a.csv", encoding="latin-1").texts[1] == ("2", "Zoë")


def test_a_stated_encoding_yields_only_to_a_mark(read, write):
    write("a.csv", PLAIN.encode("utf-8-sig"))
    assert read("a.csv", encoding="cp1252").texts == ROWS
    # U+4E00 starts with a zero byte, as big-endian text does.
    write("a.csv", ("\u4e00\n" + PLAIN).encode("utf-16-le"))
    assert read("a.csv", encoding="utf-16-le").texts == ROWS
    write("a.csv", PLAIN.encode("utf-16-le"))
    with pytest.raises(SourceError, match=r"not CP1252.*utf-16-le"):
        read("a.csv", encoding="cp1252")


@pytest.mark.parametrize("block", [16, 1000])
def test_only_the_header_decides_that_a_space_belongs_to_the_delimiter(read, write, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    write("a.csv", 'id, name\n1, "Bo, Cy,\n Di, ""E"""\n2,  two\n3, \n4, 5" pipe\n')
    assert read("a.csv").texts == [("1", 'Bo, Cy,\n Di, "E"'), ("2", " two"), ("3", None), ("4", '5" pipe')]
    write("a.csv", "id,name, x\n1, a, b\n")
    assert read("a.csv").texts == [("1", " a")]


def test_a_name_matches_one_that_looks_the_same(read, write):
    for name in ("Cafe\u0301 name", "Café\u00a0name", '"Café\nname"'):
        write("a.csv", f"id,{name}\n1,a\n")
        assert read("a.csv", columns=["café name"]).texts == [("1", "a")]
    write("a.csv", "id,a  b,a\u00a0b\n1,x,y\n")
    assert read("a.csv", columns=["a  b"]).texts == [("1", "x")]
    with pytest.raises(SourceError, match='no column "a b"'):
        read("a.csv", columns=["a b"])


def test_only_a_last_row_can_be_one_of_totals(read, write):
    for last in ("2,Total\n", '2,"In\nTotal"\n'):
        write("a.csv", "id,name\nTotal,a\n" + last)
        assert read("a.csv")["_fault"] == [None, None]
    write("a.csv", PLAIN + '"Grand Total",2\r\n,\r\n')
    *faults, last = read("a.csv")["_fault"]
    assert faults == [None] * len(ROWS) and "totals" in last


def test_a_stated_delimiter_is_the_only_one_tried(read, write):
    write("a.csv", "id~name\n1~a,b\n")
    assert read("a.csv", delimiter="~").texts == [("1", "a,b")]
    with pytest.raises(SourceError, match="Columns found: id~name"):
        read("a.csv", delimiter=";")


@pytest.mark.parametrize("content", ["", "\n\n", "\ufeff", "id,name", "id,name\r\n", ",,\n"])
def test_no_rows_is_not_an_error(read, write, content):
    write("a.csv", content)
    assert read("a.csv").records == []


def test_a_cut_gzip_file_is_not_a_short_read(read, write):
    write("a.csv.gz", gzip.compress(PLAIN.encode())[:-6])
    with pytest.raises(SourceError, match="not a complete gzip"):
        read("a.csv.gz")


@pytest.mark.parametrize("row", ["1," + "x" * 200, '1,"' + "x\n" * 100], ids=["line", "quoted"])
def test_an_endless_row_is_refused(read, write, monkeypatch, row):
    monkeypatch.setattr(text, "BLOCK_BYTES", 32)
    monkeypatch.setattr(text, "MAX_ROW_CHARS", 64)
    monkeypatch.setattr(delimited, "MAX_ROW_CHARS", 64)
    write("a.csv", f"id,name\n{row}\n")
    with pytest.raises(SourceError, match=r"a\.csv:2: .* 64 characters"):
        read("a.csv")


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.tuples(*[st.text('aé,"\r\n', max_size=6)] * 2), max_size=8),
    st.integers(16, 48),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_block_edges_change_nothing(read, write, monkeypatch, values, block, quoting):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    rows = [(f"{first}{i}", second) for i, (first, second) in enumerate(values)]
    out = io.StringIO()
    csv.writer(out, quoting=quoting).writerows([("id", "name"), *rows])
    write("a.csv", out.getvalue())
    found = read("a.csv")
    assert found.texts == [(key, name or None) for key, name in rows]
    assert found["_row"] == list(range(2, len(rows) + 2))


def test_a_long_file_reads_as_a_short_one(read, write, monkeypatch):
    write("a.csv", "x,name,id\n?,a,1\n,,\n?,,\n?,,2\n3\n")
    write("b.csv", "id\n4\n")
    short = read("*.csv", columns={"name": {"optional": True}})
    monkeypatch.setattr(text_spool, "MIN_ROWS", 1)
    assert read("*.csv", columns={"name": {"optional": True}}) == short
    assert short["_row"] == [2, 4, 5, 6, 6, 2]


def test_real_exports(read, shared_data):
    options = {"root": shared_data, "key": "*", "columns": ["company_name"], "encoding": "latin-1"}
    deals = read("startups/crunchbase-acquisitions.csv", **options)
    assert (len(deals.records), len(set(deals["_whole"]))) == (4651, 4648)
    index = read("sp500-history/2012-12-27.csv", root=shared_data, key="symbol")
    assert sum(map(bool, index["_fault"])) == 3
