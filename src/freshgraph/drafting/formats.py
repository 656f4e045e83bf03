"""The format of a file whose name does not settle it."""

import json
import re
from typing import Any

from freshgraph.errors import SourceError
from freshgraph.extract.files import SourceFile

_TOLD_BY_NAME = re.compile(r"(?i)\.(csv|tsv|tab|parquet|pq|xlsx|xlsm)(\.gz)?$")
_HEAD_BYTES = 4_000_000
# Debezium's samples may open with a licence.
_JSON_START = re.compile(r'(?s)\s*(?:/\*.*?\*/\s*)?(?=\{\s*"|\[\s*[\[{\]])')


def is_told_by_name(path: str) -> bool:
    return bool(_TOLD_BY_NAME.search(path))


def format_of(file: SourceFile) -> str:
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return "parquet"
    text = head.decode(json.detect_encoding(head), "replace")
    if "\0" in text:
        raise SourceError(f"{file.place} is no table that can be read. Save it as CSV, Parquet, JSON Lines or .xlsx.")
    if not (start := _JSON_START.match(text)):
        return "csv"
    line, _, rest = text[start.end() :].partition("\n")
    row = _parsed(line)
    if isinstance(row, dict) and _is_event(row):
        raise SourceError(
            f"{file.place} holds Debezium's events, not rows. Add the table itself, or an export of it. Then give its "
            '"extract:" this path, with "mode: cdc" and "format: debezium".'
        )
    if not isinstance(row, dict) or (not rest.strip() and all(isinstance(each, dict | list) for each in row.values())):
        raise SourceError(
            f"{file.place} does not start with a JSON object that is one row. Save it with one row's object on each "
            "line, as jq -c '.[]' does."
        )
    return "jsonl"


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError, RecursionError:
        return None


def _is_event(row: dict[str, Any]) -> bool:
    event = row.get("payload", row)
    return isinstance(event, dict) and {"op", "before", "after"} <= event.keys()
