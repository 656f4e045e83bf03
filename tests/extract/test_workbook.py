from datetime import datetime, time

import openpyxl
import pytest

from freshgraph.compiler.cells import Kind
from freshgraph.errors import SourceError

TABLE = [["id", "name"], [1, "a"]]


@pytest.fixture
def save(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return book

    return save


def test_each_cell_keeps_its_own_kind(read, save):
    cases = {
        7.0: ("7", Kind.INTEGER),
        1.5: ("1.5", Kind.DOUBLE),
        "007": ("007", Kind.TEXT),
        "#N/A": ("#N/A", Kind.TEXT),
        True: ("true", Kind.BOOLEAN),
        datetime(2024, 3, 5): ("2024-03-05", Kind.DATE),
        datetime(2024, 3, 5, 9, 30): ("2024-03-05T09:30:00", Kind.LOCAL),
        time(9, 30): ("09:30:00", Kind.TIME),
        None: None,
    }
    save(Data=[["id", "name"], *enumerate(cases)])
    assert read("a.xlsx").cells("name") == list(cases.values())


def test_the_table_is_found_wherever_it_starts(read, save):
    save(
        Empty=[],
        Notes=[["Read me"]],
        Data=[[], [], [None, "Title"], [None, "id", "name"], [], [None, 1, "a"]],
    )
    found = read("a.xlsx")
    assert (found.texts, found["_row"], found["_place"]) == ([("1", "a")], [6], ["a.xlsx[Data]"])


def test_two_sheets_that_fit_need_a_choice(read, save):
    save(Old=TABLE, New=[["id", "name"], [2, "b"]])
    with pytest.raises(SourceError, match='"Old" and "New" both'):
        read("a.xlsx")
    assert read("a.xlsx", sheet="new").texts == [("2", "b")]
    with pytest.raises(SourceError, match="Sheets found: Old, New"):
        read("a.xlsx", sheet="Other")


def test_a_last_row_of_totals_is_set_aside(read, save):
    save(Data=[*TABLE, ["Total", 1]])
    first, last = read("a.xlsx")["_fault"]
    assert first is None and "totals" in last


def test_an_empty_workbook_has_no_rows(read, save):
    save(Data=[])
    assert read("a.xlsx").records == []


def test_a_value_in_a_far_corner_is_refused(read, save, tmp_path):
    book = save(Data=TABLE)
    book["Data"]["XFD1048576"] = "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(SourceError, match="reaches XFD1048576"):
        read("a.xlsx")


def test_a_cut_workbook_is_refused(read, save, write, tmp_path):
    save(Data=TABLE)
    write("a.xlsx", (tmp_path / "a.xlsx").read_bytes()[:-100])
    with pytest.raises(SourceError, match="not a complete xlsx"):
        read("a.xlsx")
