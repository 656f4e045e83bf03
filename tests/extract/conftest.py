from dataclasses import dataclass

import pytest

from freshgraph.config.mapping import Mapping
from freshgraph.config.vocabulary import XSD
from freshgraph.engine.duck import open_engine
from freshgraph.extract.request import Request
from freshgraph.extract.source import read_source


@dataclass
class Found:
    """What a read left in `source_rows`, in the source's order."""

    records: list
    unmapped: list

    def __getitem__(self, name):
        return [record[name] for record in self.records]

    def cells(self, column):
        """Each cell as (text, kind), or None where it is missing."""
        return [None if c["text"] is None else (c["text"], c["kind"]) for c in self[f"c:{column}"]]

    @property
    def texts(self):
        return [tuple(v["text"] for k, v in record.items() if k.startswith("c:")) for record in self.records]


@pytest.fixture(scope="module")
def engine():
    with open_engine() as engine:
        yield engine


@pytest.fixture
def write(tmp_path):
    def write(name, content=b""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(engine, tmp_path):
    """Read with a mapping of `id` and `name`. Other keywords go under `extract:`."""

    def read(path=None, *, key="id", columns=("name",), timezone="UTC", root=tmp_path, **extract):
        asked = {name: extract.pop(name) for name in ("days", "window", "limit") if name in extract}
        details = columns if isinstance(columns, dict) else {column: {} for column in columns}
        mapping = Mapping.model_validate(
            {
                "source_name": "crm",
                "primary_key": key,
                "timezone": timezone,
                "predicate_mapping": {c: {"predicate_uri": XSD + "p", **more} for c, more in details.items()},
                "extract": {"path": path, **extract},
            }
        )
        reading = read_source(engine, Request(mapping, root, **asked))
        return Found(engine.records("FROM source_rows ORDER BY ALL"), reading.unmapped)

    return read
