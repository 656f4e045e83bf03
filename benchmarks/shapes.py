"""Tables of different shapes, each described once for freshgraph and for its peers."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import yaml

from benchmarks.dataset import FACTS


@dataclass(frozen=True, eq=False)
class Shape:
    name: str
    rows: int
    """At full size, where the faster peer needs some seconds."""
    facts: dict[str, tuple[str, str | None, str]]
    """As in `dataset.FACTS`. The datatype `set` is a list of texts."""
    keys: tuple[tuple[str, str], ...] = (("id", "i"),)
    suffix: str = "parquet"

    @property
    def key(self) -> list[str]:
        return [column for column, _ in self.keys]

    def write_rows(self, folder: Path, rows: int) -> Path:
        columns = [*self.keys, *((column, sql) for column, (_, _, sql) in self.facts.items())]
        listed, file = ", ".join(f"{sql} AS {column}" for column, sql in columns), folder / f"rows.{self.suffix}"
        duckdb.execute(
            f"COPY (SELECT {listed} FROM (SELECT range AS i, 0 AS edits FROM range({rows}))) TO ?", [str(file)]
        )
        return file

    def write_mapping(self, folder: Path) -> Path:
        kinds = {"reference": {"references": "crm"}, "set": {}}
        properties = {
            column: {"predicate_uri": f"schema:{predicate}"} | kinds.get(datatype, {"obj_datatype": datatype})
            for column, (predicate, datatype, _) in self.facts.items()
        }
        mapping = {"source_name": "crm", "primary_key": self.key, "predicate_mapping": properties}
        (file := folder / "crm.yaml").write_text(yaml.safe_dump(mapping))
        return file


_PLAIN = {column: fact for column, fact in FACTS.items() if fact[1] != "reference"}
_WIDE = {
    f"{column}_{n}": (f"{predicate}{n}", datatype, sql)
    for n in range(200 // len(_PLAIN))
    for column, (predicate, datatype, sql) in _PLAIN.items()
}
# Some 2 kB in six scripts, with what N-Quads must escape.
_PROSE = (
    "repeat(md5((i + {})::VARCHAR) || ' Größe \"東京の会社\" Привет κόσμε مرحبا 🙂 a\\b' || chr(10), 15 + i % 10) || i"
)
_TEXT = {column: (column, None, _PROSE.format(n)) for n, column in enumerate(("description", "abstract"))}
_SETS = {
    "name": FACTS["name"],
    "tags": ("keywords", "set", "list_transform(range(500 + i % 1000), lambda n: 'tag ' || (i * 31 + n * 7))"),
}
_KEYS = (("region", "['EU', 'US', 'APAC'][i % 3 + 1]"), ("account", "'A-' || (i // 30)"), ("line", "i // 3 % 10"))

COMPANIES = Shape("companies", 1_000_000, FACTS)
OTHERS = (
    Shape("CSV", 100_000, FACTS, suffix="csv"),
    Shape("200 columns", 5_000, _WIDE),
    Shape("long Unicode text", 50_000, _TEXT),
    Shape("composite keys", 100_000, _PLAIN, _KEYS),
    Shape("sets of about 1,000", 2_000, _SETS),
)
