"""Any text, as a key or under any datatype, gives a valid term or a bad cell."""

import io
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import freshgraph
from freshgraph.config.properties import DATATYPES
from freshgraph.config.vocabulary import XSD_NAMES
from tests.fuzz import mutations
from tests.support.workspace import SCHEMA

FORMATS = ["%d/%m/%Y", "%Y-%m-%d %H:%M:%S%z", "spreadsheet", "epoch_days", "epoch_millis", "epoch_nanos"]
USUAL = [
    *({"obj_datatype": name} for name in DATATYPES),
    {"language": "de-CH"},
    {"references": "crm", "split": ";"},
]
RARE = [
    *({"obj_datatype": f"xsd:{name}"} for name in XSD_NAMES),
    *({"obj_datatype": name, "format": each} for name in ("date", "datetime") for each in FORMATS),
    *({"obj_datatype": name, "split": ","} for name in DATATYPES),
    {"obj_datatype": "https://kg.test/own"},
]


@pytest.mark.parametrize("seed", mutations.seeds(40))
def test_any_text(ws, seed):
    random = Random(seed)
    specs = {f"c{nth}": spec for nth, spec in enumerate([*USUAL, *random.sample(RARE, 6)])}
    mapping = ws.mapping(
        primary_key=random.choice(["id", ["id", "c0"], "*"]),
        timezone=random.choice(["UTC", "Pacific/Apia"]),
        decimal_mark=random.choice([None, ".", ","]),
        derive={"page": {"template": "https://kg.test/{c0}#{c1}"}},
        predicate_mapping={
            name: {"predicate_uri": SCHEMA + name, **spec} for name, spec in (specs | {"page": {}}).items()
        },
    )
    columns = {name: [mutations.text(random) for _ in range(2000)] for name in ("id", *specs)}
    columns["id"] = [f"{key}{nth}" if nth % 2 else key for nth, key in enumerate(columns["id"])]
    pq.write_table(pa.table(columns), file := ws.root / "in.parquet")
    freshgraph.quadify_file(mapping, file, out := io.BytesIO())
    quads = mutations.strict_quads(out.getvalue())
    assert {quad.predicate.value for quad in quads} >= {f"{SCHEMA}c{nth}" for nth in range(len(USUAL))}
    texts = {quad.object.value for quad in quads if quad.predicate.value == f"{SCHEMA}c0"}
    assert texts <= set(columns["c0"])
