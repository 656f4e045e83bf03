"""Spoilt config files give freshgraph's own errors, and a mapping that is accepted gives valid N-Quads."""

import io
import json
import re
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest
import yaml

import freshgraph
from freshgraph.config.project import load_project
from freshgraph.errors import FreshgraphError
from tests.fuzz import mutations

CHECKOUT = Path(__file__).parents[2]
KEYS = re.findall(r"^\| `(\w+)` \|", (CHECKOUT / "docs/reference.md").read_text(), re.MULTILINE)
SETTINGS = {
    "base": "https://kg.test/",
    "memory": "1GB",
    "prefixes": {"ex": "https://kg.test/terms/"},
    "targets": {"graph": {"type": "oxigraph", "path": "state/graph", "graphs": ["current"]}},
    "alerts": {"jitter": 0.1, "notify": {"type": "mail", "to": "on-call@kg.test"}},
    "catalog": {"per_connection": 2},
}
MAPPING = {
    "source_name": "crm",
    "primary_key": ["id"],
    "type": ["ex:Firm"],
    "prefixes": {"ex": "https://kg.test/terms/"},
    "timezone": "Europe/Berlin",
    "null_values": ["-"],
    "extract": {"path": "in.csv", "encoding": "utf-8", "delimiter": ","},
    "derive": {"page": {"template": "ex:page/{name}"}, "loud": "upper(name)", "city": {"path": "doc.city"}},
    "predicate_mapping": {
        "name": {"predicate_uri": "schema:name", "language": "en", "aliases": ["title"]},
        "born": {"predicate_uri": "ex:born", "obj_datatype": "date", "format": ["%d/%m/%Y"]},
        "parent": {"predicate_uri": "ex:parent", "references": "crm", "split": ";"},
        "size": {"predicate_uri": "ex:size", "obj_datatype": "uri", "values": {"1": "ex:small"}},
        **{column: f"ex:{column}" for column in ("page", "loud", "city")},
    },
}
FILES = {
    "freshgraph": SETTINGS,
    "mappings/crm": MAPPING | {"schedule": "0 * * * *", "freshness": "2h", "deletes": {"merged_into": "parent"}},
    "mappings/erp": {
        "source_name": "erp",
        "entity": "crm",
        "primary_key": "id",
        "schedule": {"asset": "freshgraph_crm"},
        "extract": {"mode": "watermark", "conn_id": "db", "table": "a.b", "modified_at": "at", "lookback": "1h"},
        "predicate_mapping": {"name": "schema:name"},
        "also": [{"source_name": "sites", "primary_key": "site", "predicate_mapping": {"site": "schema:name"}}],
    },
    "mappings/extracted": yaml.safe_load((CHECKOUT / "include/optional/extracted.yaml").read_text()),
    "policy": {"crm.name": {"precedence": ["erp", "crm"], "on_tie": "most_recent"}},
    "matching": {"crm": [{"between": ["crm", "erp"], "match": [{"left": "name", "right": "name", "similar": 0.9}]}]},
}
ROWS = 'id,name,born,parent,size,doc\n1,"A ""b""",31/01/2024,2;3,1,"{""city"": ""Bern""}"\n'


def as_yaml(document):
    return yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True).encode()


@pytest.mark.parametrize("seed", mutations.seeds(30))
def test_loading_a_project(ws, seed):
    random = Random(seed)
    files = {name: ws.write(f"{name}.yaml", as_yaml(document)) for name, document in FILES.items()}
    assert load_project(ws.root).problems == []
    for _ in range(200):
        name = random.choice(list(FILES))
        files[name].unlink()
        suffix, dump = random.choice([("yaml", as_yaml), ("json", lambda document: json.dumps(document).encode())])
        content = dump(mutations.document(random, FILES[name], KEYS))
        file = ws.write(f"{name}.{suffix}", mutations.spoilt(random, content) if random.random() < 0.2 else content)
        with suppress(FreshgraphError):
            load_project(ws.root)
        file.unlink()
        files[name].write_bytes(as_yaml(FILES[name]))


@pytest.mark.parametrize("seed", mutations.seeds(30))
def test_using_a_mapping(ws, seed):
    random, rows, used = Random(seed), ws.write("in.csv", ROWS), 0
    while used < 5:
        mapping = ws.write("mapping.yaml", as_yaml(mutations.document(random, MAPPING, KEYS)))
        base = mutations.text(random, "https://kg.test/") if random.random() < 0.2 else "https://kg.test/"
        with suppress(FreshgraphError):
            freshgraph.quadify_file(mapping, rows, out := io.BytesIO(), base=base)
            mutations.strict_quads(out.getvalue())
            used += 1
