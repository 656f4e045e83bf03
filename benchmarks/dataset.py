"""Companies with 11 facts each, the same on every run, and freshgraph's mapping of them."""

from collections.abc import Collection
from pathlib import Path

import duckdb
import yaml

BASE = "https://kg.example.com/"
DAYS = ("2026-01-01", "2026-01-02", "2026-01-03")
# column: (predicate, obj_datatype, SQL over the row number i)
FACTS = {
    "name": ("legalName", None, "'Company ' || md5(i::VARCHAR)[:12] || if(i % 50 = 7, ' \"Zürich\" & Söhne', '')"),
    "city": ("addressLocality", None, "if(i % 10 = 3, NULL, 'City ' || (i * 7919 % 5000))"),
    "country": ("addressCountry", None, "['US', 'DE', 'FR', 'GB', 'JP', 'BR'][i % 6 + 1]"),
    "url": ("url", "uri", "'https://www.example.com/c/' || i"),
    "employees": ("numberOfEmployees", "integer", "i * 31 % 10000 + edits"),
    "revenue": ("amount", "decimal", "(i * 104729 % 100000000 / 100)::DECIMAL(12, 2)"),
    "score": ("ratingValue", "double", "(i * 37 % 1000) / 8"),
    "active": ("isAccessibleForFree", "boolean", "i % 3 > 0"),
    "founded": ("foundingDate", "date", "DATE '1990-01-01' + (i % 12000)::INTEGER"),
    "updated": ("dateModified", "datetime", "TIMESTAMP '2024-01-01' + to_seconds(i * 13 % 31536000 + edits * 86400)"),
    "parent": ("parentOrganization", "reference", "i // 3"),
}


def write_rows(path: Path, rows: int, changed: bool = False, every: int = 50) -> Path:
    """With `changed`, one row in `every` has a new head count and a new time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = ", ".join(f"{expression} AS {column}" for column, (_, _, expression) in FACTS.items())
    numbered = (
        f"SELECT i, ({changed} AND i % {every} = {11 % every})::INTEGER AS edits FROM range({rows}) AS numbers(i)"
    )

    duckdb.execute(f"COPY (SELECT i AS id, {columns} FROM ({numbered})) TO ?", [str(path)])
    return path


def write_settings(root: Path, **settings: object) -> None:
    (root / "freshgraph.yaml").write_text(yaml.safe_dump({"base": BASE, **settings}))


def write_project(
    root: Path, source: str = "crm", extract: dict | None = None, columns: Collection[str] = FACTS, **settings: object
) -> Path:
    """Returns the mapping file."""
    properties = {
        column: {"predicate_uri": f"schema:{predicate}"}
        | ({"references": source} if datatype == "reference" else {"obj_datatype": datatype})
        for column, (predicate, datatype, _) in FACTS.items()
        if column in columns
    }
    mapping = {
        "source_name": source,
        "primary_key": "id",
        "extract": extract or {"path": "data/{ds}.parquet"},
        "predicate_mapping": properties,
    }
    (root / "mappings").mkdir(parents=True, exist_ok=True)
    write_settings(root, **settings)
    (file := root / f"mappings/{source}.yaml").write_text(yaml.safe_dump(mapping))
    return file
