"""A mapping file: one source, how to read it, and what its columns mean."""

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from freshgraph.config.alerts import AlertSettings
from freshgraph.config.document import Document
from freshgraph.config.model import Clash, Model, OneOrMany, invalid, parse, suggest
from freshgraph.config.values import (
    S3_URL,
    Column,
    Duration,
    Encoding,
    Iri,
    Name,
    TimeFormat,
    Zone,
    checked_cron,
    fold,
)
from freshgraph.config.vocabulary import PREFIXES, XSD, XSD_NAMES, expand

MAX_COLUMNS = 1000
RESERVED_NAMES = ("reconcile", "health", "maintenance")
DATATYPES = {name: XSD + name for name in ("string", "integer", "decimal", "double", "boolean", "date")} | {
    "datetime": XSD + "dateTime",
    "uri": "uri",
}

Share = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, Field(min_length=1)]


class Property(Model):
    """What one column says about a record."""

    predicate_uri: Iri
    field: Text | None = None
    aliases: OneOrMany[Column] = ()
    obj_datatype: str | None = None
    language: str | None = None
    format: OneOrMany[TimeFormat] = ()
    references: Name | None = None
    split: Text | None = None
    null_values: OneOrMany[str] = ()
    optional: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_bare_predicate(cls, given: Any) -> Any:
        return {"predicate_uri": given} if isinstance(given, str) else given

    @field_validator("obj_datatype")
    @classmethod
    def _datatype(cls, text: str, info: ValidationInfo) -> str:
        if text.lower() in DATATYPES:
            return DATATYPES[text.lower()]
        if ":" not in text:
            raise invalid(f'unknown datatype "{text}".', suggest(text, DATATYPES, "Use an IRI, or one of"))
        iri = expand(text, PREFIXES | info.context["prefixes"]) if info.context else text
        if iri.startswith(XSD) and (name := iri.removeprefix(XSD)) not in XSD_NAMES:
            raise invalid(f'XSD has no datatype "{name}".', suggest(name, XSD_NAMES, "It has"))
        if iri == PREFIXES["rdf"] + "langString":
            raise invalid("rdf:langString needs a language.", 'Use "language:" in its place.')
        return iri

    @field_validator("language")
    @classmethod
    def _language(cls, text: str) -> str:
        from pyoxigraph import Literal as RdfLiteral

        try:
            RdfLiteral("", language=text)
        except ValueError:
            raise invalid(f'"{text}" is not a language tag.', "Write it like en or de-CH.") from None
        return text.lower()

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        datatype = re.split("[:#]", str(given.get("obj_datatype", "")))[-1].lower()
        if "references" in given and (datatype not in ("", "uri") or "language" in given):
            yield ("references",), "a reference has no datatype or language.", 'Keep "references" alone.'
        if "language" in given and datatype not in ("", "string"):
            yield ("language",), '"language" is for text only.', 'Remove it, or remove "obj_datatype".'
        if "format" in given and datatype not in ("date", "datetime"):
            yield ("format",), '"format" is for dates only.', 'Add "obj_datatype: date" or "datetime".'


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


class AssetSchedule(Model):
    """Run when any of these Airflow assets, named by name or URI, is updated."""

    asset: Annotated[OneOrMany[Text], Field(min_length=1)]


class Guards(Model):
    max_rejected: Share = 0.05
    max_withdrawn: Share = 0.25


class Mapping(Model):
    source_name: Name
    primary_key: Annotated[OneOrMany[Column], Field(min_length=1)]
    predicate_mapping: Annotated[dict[Column, OneOrMany[Property]], Field(min_length=1, max_length=MAX_COLUMNS)]
    entity: Name | None = None
    type: OneOrMany[Iri] = ()
    prefixes: dict[str, str] = {}
    timezone: Zone = "UTC"
    decimal_mark: Literal[".", ","] | None = None
    null_values: OneOrMany[str] = ()
    extract: Extract = Field(default_factory=Extract)
    guards: Guards = Field(default_factory=Guards)
    schedule: str | AssetSchedule = "@daily"
    reconcile: str = "@weekly"
    repair: bool = False
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    freshness: Duration | None = None
    description: str = ""
    owner: Text = "freshgraph"
    tags: OneOrMany[Annotated[str, Field(min_length=1, max_length=100)]] = ()
    keep: OneOrMany[Column] = ()
    """Columns that are stored but give no quad. Those that matching rules name are added."""

    @field_validator("schedule", mode="wrap")
    @classmethod
    def _schedule(cls, given: Any, _validate: Any) -> str | AssetSchedule:
        if not isinstance(given, str):
            return AssetSchedule.model_validate({"asset": given} if isinstance(given, list) else given)
        if "://" in given:
            return AssetSchedule(asset=(given,))
        return given if given == "manual" else checked_cron(given)

    @field_validator("reconcile")
    @classmethod
    def _reconcile(cls, text: str) -> str:
        return "off" if text.lower() in ("off", "false") else checked_cron(text)

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        key = given.get("primary_key")
        if isinstance(key, list) and len(key) > 1 and "*" in key:
            yield ("primary_key",), '"*" already means every column.', 'Write primary_key: "*" alone.'
        if given.get("source_name") in RESERVED_NAMES:
            yield ("source_name",), "this name belongs to one of freshgraph's own DAGs.", "Choose another."
        columns = given.get("predicate_mapping")
        seen: set[str] = set()
        for column in columns if isinstance(columns, dict) else ():
            if fold(column) in seen:
                remedy = "Letter case does not tell columns apart. Give one entry a list of predicates."
                yield ("predicate_mapping", column), f'column "{column}" is mapped twice.', remedy
            seen.add(fold(column))

    @property
    def entity_name(self) -> str:
        return self.entity or self.source_name

    @property
    def keyless(self) -> bool:
        return self.primary_key == ("*",)

    @property
    def key_columns(self) -> tuple[str, ...]:
        return () if self.keyless else self.primary_key

    @cached_property
    def properties(self) -> list[tuple[str, Property]]:
        return [(column, each) for column, many in self.predicate_mapping.items() for each in many]

    @cached_property
    def columns(self) -> list[str]:
        """Every column that is read, and so stored."""
        stamps = filter(None, (self.extract.modified_at, self.extract.version))
        return list(dict.fromkeys([*self.key_columns, *self.predicate_mapping, *stamps, *self.keep]))

    def names_of(self, column: str) -> list[str]:
        """The column's name, then the other names it has had."""
        aliases = (alias for each in self.predicate_mapping.get(column, ()) for alias in each.aliases)
        return list(dict.fromkeys([column, *aliases]))

    @property
    def row_settings(self) -> str:
        """All that decides which rows are read, and what key and time each gets."""
        extract = self.extract.model_dump_json(exclude={"lookback"}, exclude_defaults=True)
        return repr((extract, self.primary_key, self.timezone, self.null_values))

    @property
    def version_scale(self) -> object:
        """Versions read on different scales cannot be compared. A snapshot's are always dates."""
        extract = self.extract
        return extract.watermark_column and (extract.version or extract.modified_at, self.timezone, extract.time_format)

    def can_use_rows_of(self, other: "Mapping") -> bool:
        return self.row_settings == other.row_settings and set(self.columns) <= set(other.columns)

    def is_optional(self, column: str) -> bool:
        needed = (*self.key_columns, self.extract.modified_at, self.extract.version)
        specs = self.predicate_mapping.get(column, ())
        return column not in needed and bool(specs) and all(each.optional for each in specs)

    def column_called(self, name: str) -> str | None:
        """The stored column that has, or once had, this name."""
        return name if name in self.columns else next((c for c in self.columns if name in self.names_of(c)), None)

    def keeping(self, names: list[str]) -> "Mapping":
        lacking = [name for name in names if not self.column_called(name)]
        return (
            self.model_validate(self.model_dump(exclude_unset=True) | {"keep": (*self.keep, *lacking)})
            if lacking
            else self
        )


def parse_mapping(document: Document, prefixes: dict[str, str]) -> Mapping:
    own = document.value.get("prefixes") if isinstance(document.value, dict) else None
    own = {name: iri for name, iri in own.items() if isinstance(iri, str)} if isinstance(own, dict) else {}
    return parse(Mapping, document, prefixes=prefixes | own)
