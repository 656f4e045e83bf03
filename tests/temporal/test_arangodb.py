"""The export for arangoimport, held to the rules in ArangoDB's manual. No server takes part."""

import json
import re

import pytest

from freshgraph.errors import UsageError
from freshgraph.temporal import arangodb
from freshgraph.temporal.arangodb import COLLECTIONS, NO_END, write_collections
from tests.support.workspace import SCHEMA

DAY1, DAY2, DAY3 = (1_709_251_200_000 + day * 86_400_000 for day in range(3))


def export(ws, folder, **times):
    with ws.project._view(**times) as draft:
        counts = write_collections(draft, folder)
    found = {name: list(map(json.loads, (folder / f"{name}.jsonl").read_bytes().splitlines())) for name in COLLECTIONS}
    assert counts == {name: len(documents) for name, documents in found.items()}
    return found


def test_vertices_and_edges_with_their_intervals(ws, tmp_path, monkeypatch):
    attributes = {"_to": {"predicate_uri": "schema:share", "obj_datatype": "decimal"}}
    attributes["tags"] = {"predicate_uri": "schema:tags", "split": ";"}
    owner = {"predicate_uri": "schema:owner", "references": "crm", "attributes": attributes}
    ws.settings(targets={})
    ws.mapping(predicate_mapping={"name": "schema:name", "owner": owner})
    header, cafe, bee = "id,name,owner,_to,tags\n", 'Café/1,"A ""b""\nc",unseen,0.50,x;y\n', "2,Bee,,,\n"
    for day, rows in enumerate((cafe + bee, cafe, cafe + bee), 1):
        ws.snapshot(f"2024-03-0{day}", header + rows)
    found = export(ws, folder := tmp_path / "out")

    for documents in found.values():
        keys = [each["_key"] for each in documents]
        assert len(set(keys)) == len(keys) and all(re.fullmatch("[0-9a-f]{32}", key) for key in keys)
    vertices = {f"entities/{each['_key']}": each for each in found["entities"]}
    by_key = {each["key"]: vertices[each["entity"]] for each in found["aliases"]}
    assert by_key["2"]["lives"] == [{"valid_from": DAY1, "valid_to": DAY2}, {"valid_from": DAY3, "valid_to": NO_END}]
    assert {each["value"] for each in found["facts"]} == {'A "b"\nc', "Bee"}
    [edge] = found["relationships"]
    assert edge["attributes"] == {f"{SCHEMA}share": 0.5, f"{SCHEMA}tags": ["x", "y"]}
    assert (vertices[edge["_from"]], vertices[edge["_to"]]["lives"]) == (by_key["Café/1"], [])
    assert (edge["valid_from"], edge["valid_to"]) == (DAY1, NO_END)

    earlier = export(ws, tmp_path / "earlier", known_at=1)
    assert {each["valid_to"] for each in earlier["facts"]} == {NO_END}
    assert {each["_key"] for each in earlier["facts"]} < {each["_key"] for each in found["facts"]}

    before = {file: file.read_bytes() for file in folder.iterdir()}
    monkeypatch.setattr(arangodb, "whole_timeline", lambda draft: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        export(ws, folder)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
    with pytest.raises(UsageError, match="Name a folder"):
        export(ws, folder / "facts.jsonl")
