"""A mapping's `extract:` block: where its rows are, and how they are ordered."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from freshgraph.config.model import Clash, Model, OneOrMany
from freshgraph.config.text import Documents
from freshgraph.config.values import S3_URL, Column, Duration, Encoding, Text, TimeFormats

SNOWFLAKE_ACTION = "metadata$action"
_PLACES = ("path", "table", "query", "callable")
_STREAM_FORMATS = ("debezium", "snowflake_changes")


class FullRead(Model):
    """Where the sweep finds every row of a source whose runs read only its changes."""

    path: Text | None = None
    """[Files](sources.md#files), on disk or on S3. It may hold `{ds}` and wildcards."""
    conn_id: Text | None = None
    """An Airflow connection, to a database or to S3."""
    table: Text | None = None
    """A [table](sources.md#sql) of that connection."""
    query: Text | None = None
    """One SELECT, in place of `table`."""
    callable: Text | None = None
    """A [Python function](sources.md#python-functions), as `pkg.module:function`."""
    format: Literal["csv", "tsv", "parquet", "jsonl", "xlsx"] | None = None
    """By default the file's name decides."""
    encoding: Encoding | None = None
    """Of text that is neither UTF-8 nor marked with a byte order mark."""
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """By default the one of `,`, `;`, tab and the vertical bar that shows the mapped columns."""
    sheet: Text | None = None
    """By default the one visible sheet that has the mapped columns."""


class Extract(Model):
    mode: Literal["snapshot", "watermark", "cdc"] = "snapshot"
    """`snapshot`: each read is the whole source, and a missing row is withdrawn. `watermark`: each read is what is new,
    and only a marked row is withdrawn. `cdc`: a [change stream](cdc.md)."""
    path: Text | None = None
    """[Files](sources.md#files), on disk or on S3. It may hold `{ds}` and wildcards."""
    conn_id: Text | None = None
    """An Airflow connection, to a database or to S3."""
    table: Text | None = None
    """A [table](sources.md#sql) of that connection."""
    query: Text | None = None
    """One SELECT, in place of `table`."""
    callable: Text | None = None
    """A [Python function](sources.md#python-functions), as `pkg.module:function`."""
    text: Documents | None = None
    """[Documents](documents.md), in place of all other keys here. The mapping then needs no key and no
    `predicate_mapping`."""
    modified_at: Column | None = None
    """The column with the source's commit time. It gives the watermark and a version's day."""
    version: Column | None = None
    """The column with the source's own order, by default `modified_at`: a number of up to 23 digits, or a time. Alone,
    it is the watermark, and a numbered version is dated when read."""
    time_format: TimeFormats = ()
    """How those two columns spell times, if not by ISO 8601; as a property's `format`."""
    lookback: Duration = timedelta(minutes=10)
    """How far behind the watermark to read again, for late commits."""
    operation: Column | None = None
    """For a change table: the column that says what each row does."""
    events_of: OneOrMany[Text] = ()
    """For Debezium: the tables whose events to take."""
    decimals: dict[Column, Annotated[int, Field(ge=-1000, le=1000)] | Literal["text"]] = {}
    """For Debezium with no schema: the scale of each column's base64 decimals, or `text`."""
    snapshot: FullRead | None = None
    """For a change stream: where the sweep finds every row."""
    format: Literal["csv", "tsv", "parquet", "jsonl", "xlsx", "debezium", "snowflake_changes"] | None = None
    """By default the file's name decides."""
    encoding: Encoding | None = None
    """Of text that is neither UTF-8 nor marked with a byte order mark."""
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """By default the one of `,`, `;`, tab and the vertical bar that shows the mapped columns."""
    sheet: Text | None = None
    """By default the one visible sheet that has the mapped columns."""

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
        return [column for column in (self.modified_at, self.version, self.operation_column) if column]

    @property
    def operation_column(self) -> str | None:
        return SNOWFLAKE_ACTION if self.format == "snowflake_changes" and not self.path else self.operation

    @property
    def has_events(self) -> bool:
        """Whether each row says what happened to its record."""
        return self.format == "debezium" or bool(self.operation_column)

    @property
    def has_past(self) -> bool:
        """Whether a backfill can read the source."""
        return self.dated or (self.versioned and self.format != "snowflake_changes")

    @property
    def full_read(self) -> Extract | None:
        """What the sweep reads. A change stream has nothing, unless it is told where."""
        if self.snapshot:
            return Extract.model_validate(_inheriting(self.snapshot.model_dump(exclude_none=True), vars(self)))
        if self.format == "snowflake_changes":
            return Extract(conn_id=self.conn_id, table=self.table)
        return None if self.mode == "cdc" else self

    @property
    def row_settings(self) -> str:
        return self.model_dump_json(exclude={"lookback", "snapshot"}, exclude_defaults=True)

    def version_scale(self, timezone: str) -> object:
        """Versions read on different scales cannot be compared. A snapshot's are always dates."""
        if self.format in _STREAM_FORMATS:
            return self.format
        return self.watermark_column and (self.version or self.modified_at, timezone, self.time_format)

    @property
    def watermark_column(self) -> str | None:
        return (self.modified_at or self.version) if self.versioned else None

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        yield from _stream_clashes(given)
        for key in given.keys() - {"text"} if "text" in given else ():
            yield (key,), f'"{key}" does not go with "text".', 'Say where the documents are under "text:".'
        places = [key for key in _PLACES if key in given]
        if len(places) > 1:
            yield (places[1],), f'"{places[0]}" and "{places[1]}" both say what to read.', "Keep one."
        for key in {"table", "query", "callable"}.intersection(places):
            if "conn_id" not in given and key != "callable":
                yield (key,), f'"{key}" needs a connection.', 'Add "conn_id:", naming an Airflow connection.'
            if given.get("mode") in ("watermark", "cdc") and "{ds}" in str(given[key]):
                yield (
                    (key,),
                    f"a {given['mode']} {key} has no use for {{ds}}.",
                    "Remove it: each run adds its window.",
                )
        path = str(given.get("path", ""))
        if "conn_id" in given and not {"table", "query"}.intersection(places) and "://" not in path:
            remedy = 'Add "table:", "query:" or a "path:" on S3, or remove it.'
            yield ("conn_id",), '"conn_id" has nothing to read.', remedy
        if places and "path" not in places:
            for key in {"format", "encoding", "delimiter", "sheet"}.intersection(given):
                if given[key] not in _STREAM_FORMATS:
                    yield (key,), f'"{key}" is for files only.', "Remove it."
        if "://" in path and not (S3_URL.fullmatch(path) and path.count("/") > 2):
            yield ("path",), "files must be on the worker's disk or on S3.", "Give a path, or s3://bucket/key."
        if "callable" in given and not re.fullmatch(r"[\w.]+:\w+(\(\{ds\}\))?", str(given["callable"])):
            remedy = "Write pkg.module:function, or pkg.module:function({ds}) if it takes the date."
            yield ("callable",), f'"{given["callable"]}" does not name a function.', remedy
        if given.get("mode") == "watermark" and not {"modified_at", "version"}.intersection(given):
            yield ("mode",), "watermark mode needs a column to follow.", 'Add "modified_at:" or "version:".'


def _stream_clashes(given: dict[str, Any]) -> Iterator[Clash]:
    form = given.get("format")
    for key in {"events_of", "decimals"}.intersection(given) if form != "debezium" else ():
        if given[key]:
            yield (key,), f'"{key}" is for Debezium events only.', 'Remove it, or add "format: debezium".'
    if given.get("mode") != "cdc":
        for key in [*{"operation", "snapshot"}.intersection(given), *["format"] * (form in _STREAM_FORMATS)]:
            yield (key,), f'this "{key}" is for change streams only.', 'Add "mode: cdc".'
        return
    if form in _STREAM_FORMATS:
        place = "path" if form == "debezium" else "table"
        for key in set(_PLACES).intersection(given) - {place}:
            yield (key,), f'{form} cannot be read from a "{key}".', f'Give "{place}:" in its place.'
        for key in {"operation", "modified_at", "version"}.intersection(given):
            yield (key,), f"{form} has its own operations, times and order.", f'Remove "{key}".'
    elif "operation" not in given:
        remedy = 'Add "format: debezium", "format: snowflake_changes", or "operation:" naming a column.'
        yield ("mode",), "cdc mode needs to know what each row does.", remedy
    elif not {"modified_at", "version"}.intersection(given):
        yield ("operation",), "a change table needs a column to follow.", 'Add "modified_at:" or "version:".'
    if isinstance(block := given.get("snapshot"), dict):
        block = {key: value for key, value in block.items() if value is not None and key in FullRead.model_fields}
        if not set(_PLACES).intersection(block):
            yield ("snapshot",), '"snapshot" has nothing to read.', 'Give it "table:", "query:" or "path:".'
        for keys, cause, remedy in Extract.clashes(_inheriting(block, given)):
            yield ("snapshot", *keys), cause, remedy


def _inheriting(block: dict[str, Any], stream: dict[str, Any]) -> dict[str, Any]:
    """A `snapshot:` block takes the stream's connection, if both are in a database or both on S3."""
    kinds = [
        "database" if each.get("table") or each.get("query") else "://" in str(each.get("path")) and "s3"
        for each in (block, stream)
    ]
    shared = kinds[0] and kinds[0] == kinds[1] and stream.get("conn_id")
    return {"conn_id": shared} | block if shared else block
