"""A mapping's `extract:` block: where its rows are, and how they are ordered."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from freshgraph.config.model import Clash, Model, OneOrMany
from freshgraph.config.values import S3_URL, Column, Duration, Encoding, Text, TimeFormat


class Extract(Model):
    mode: Literal["snapshot", "watermark"] = "snapshot"
    path: Text | None = None
    conn_id: Text | None = None
    table: Text | None = None
    query: Text | None = None
    callable: Text | None = None
    modified_at: Column | None = None
    version: Column | None = None
    time_format: OneOrMany[TimeFormat] = ()
    lookback: Duration = timedelta(minutes=10)
    format: Literal["csv", "tsv", "parquet", "jsonl", "xlsx"] | None = None
    encoding: Encoding | None = None
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    sheet: Text | None = None

    @property
    def dated(self) -> bool:
        """Whether the source can be asked for a past date."""
        return "{ds}" in (self.path or self.query or self.table or self.callable or "")

    @property
    def versioned(self) -> bool:
        """Whether each row has a version of its own, where a snapshot's rows share one."""
        return self.mode != "snapshot"

    @property
    def columns(self) -> list[str]:
        """Those that these settings name, which are read and stored."""
        return [column for column in (self.modified_at, self.version) if column]

    @property
    def row_settings(self) -> str:
        return self.model_dump_json(exclude={"lookback"}, exclude_defaults=True)

    def version_scale(self, timezone: str) -> object:
        """Versions read on different scales cannot be compared. A snapshot's are always dates."""
        return self.watermark_column and (self.version or self.modified_at, timezone, self.time_format)

    @property
    def watermark_column(self) -> str | None:
        return (self.modified_at or self.version) if self.mode == "watermark" else None

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        places = [key for key in ("path", "table", "query", "callable") if key in given]
        if len(places) > 1:
            yield (places[1],), f'"{places[0]}" and "{places[1]}" both say what to read.', "Keep one."
        for key in {"table", "query", "callable"}.intersection(places):
            if "conn_id" not in given and key != "callable":
                yield (key,), f'"{key}" needs a connection.', 'Add "conn_id:", naming an Airflow connection.'
            if given.get("mode") == "watermark" and "{ds}" in str(given[key]):
                yield (
                    (key,),
                    f"a watermark {key} has no use for {{ds}}.",
                    "Remove it: each run adds its window.",
                )
        path = str(given.get("path", ""))
        if "conn_id" in given and not {"table", "query"}.intersection(places) and "://" not in path:
            remedy = 'Add "table:", "query:" or a "path:" on S3, or remove it.'
            yield ("conn_id",), '"conn_id" has nothing to read.', remedy
        if places and "path" not in places:
            for key in {"format", "encoding", "delimiter", "sheet"}.intersection(given):
                yield (key,), f'"{key}" is for files only.', "Remove it."
        if "://" in path and not (S3_URL.fullmatch(path) and path.count("/") > 2):
            yield ("path",), "files must be on the worker's disk or on S3.", "Give a path, or s3://bucket/key."
        if "callable" in given and not re.fullmatch(r"[\w.]+:\w+(\(\{ds\}\))?", str(given["callable"])):
            remedy = "Write pkg.module:function, or pkg.module:function({ds}) if it takes the date."
            yield ("callable",), f'"{given["callable"]}" does not name a function.', remedy
        if given.get("mode") == "watermark" and not {"modified_at", "version"}.intersection(given):
            yield ("mode",), "watermark mode needs a column to follow.", 'Add "modified_at:" or "version:".'
