"""What a watermark source hands over between two runs."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb

from benchmarks.dataset import FACTS
from benchmarks.large import WATERMARK

_START = datetime(2025, 2, 1, tzinfo=UTC)


def write_change(project: Path, records: int, changed: int, number: int) -> None:
    """New head counts for keys spread evenly over the source. Each `number` is half an hour on, with other keys."""
    step, at = records // changed, _START + number * timedelta(minutes=30)
    new = {"employees": str(20_000 + number), "updated": f"TIMESTAMP '{at:%F %T}'"}
    columns = ", ".join(f"{new.get(column, sql)} AS {column}" for column, (_, _, sql) in FACTS.items())
    keys = f"SELECT range * {step} + {number * 7919 % step} AS i FROM range({changed})"
    (file := project / WATERMARK["path"]).unlink(missing_ok=True)  # It may be a link to a shared file.
    duckdb.execute(f"COPY (SELECT i AS id, {columns} FROM ({keys})) TO ?", [str(file)])
