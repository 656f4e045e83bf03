import json

import pytest

from freshgraph.compiler.cells import Kind
from freshgraph.errors import SourceError


def lines(*values):
    return "".join(f'{{"id": {i}, "name": {value}}}\n' for i, value in enumerate(values))


def test_each_value_keeps_its_own_kind_and_every_digit(read, write):
    cases = {
        '"007"': ("007", Kind.TEXT),
        '"a\u2028b"': ("a\u2028b", Kind.TEXT),
        '"\\ud83d\\ude00"': ("😀", Kind.TEXT),
        "1" * 50: ("1" * 50, Kind.INTEGER),
        "0.10000000000000000000000000000000001": ("0.10000000000000000000000000000000001", Kind.DECIMAL),
        "1.50": ("1.5", Kind.DECIMAL),
        "1e-7": ("0.0000001", Kind.DECIMAL),
        "true": ("true", Kind.BOOLEAN),
        '{"b": [1.10], "a": ""}': ('{"a":"","b":[1.1]}', Kind.TEXT),
        "null": None,
        '""': None,
        "[]": None,
    }
    write("a.jsonl", lines(*cases))
    assert read("a.jsonl").cells("name") == list(cases.values())


def test_an_array_is_a_flat_list_of_cells(read, write):
    write("a.jsonl", lines('["a", [7]]'))
    [(text, kind)] = read("a.jsonl").cells("name")
    assert (json.loads(text), kind) == ([{"text": "a", "kind": 0}, {"text": "7", "kind": 1}], Kind.LIST)


def test_a_key_must_be_on_some_line(read, write):
    write("a.jsonl", '\ufeff{"id": 1}\r\n\r\n{"ID": 2, "Name": "b"}')
    found = read("a.jsonl")
    assert (found.texts, found["_row"]) == ([("1", None), ("2", "b")], [1, 3])
    assert len(read("a.jsonl", limit=1).records) == 1
    with pytest.raises(SourceError, match='no column "city"'):
        read("a.jsonl", columns=["city"])


@pytest.mark.parametrize(
    ("line", "cause", "key"),
    [
        ('{"id": 2, "name": "cut', "not valid JSON", "2"),
        ("[2]", "not a JSON object", None),
        ("[" * 100_000, "nested over 64", None),
        ('{"id": 2, "name": ' + "[" * 70 + "]" * 70 + "}", "nested over 64", "2"),
        ('{"id": 2, "name": 1e999999999}', "over 1,000 digits", "2"),
        ('{"id": 2, "name": "\\ud800"}', "surrogate", "2"),
        ('{"id": 2, "name": "a", "name": "b"}', "two keys", "2"),
    ],
    ids=range(7),
)
def test_a_bad_line_is_a_fault_and_the_rest_goes_on(read, write, line, cause, key):
    write("a.jsonl", f'{{"id": 1, "name": "a"}}\n{line}\n{{"id": 3}}')
    found = read("a.jsonl")
    assert [row[0] for row in found.texts] == ["1", key, "3"]
    assert cause in found["_fault"][1]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_refused(read, write, indent):
    write("a.jsonl", json.dumps([{"id": 1, "name": "a"}], indent=indent))
    with pytest.raises(SourceError, match=r"a\.jsonl:1: The line is not a JSON object"):
        read("a.jsonl")
