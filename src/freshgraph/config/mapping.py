"""A mapping file: one source, how to read it, and what its columns mean."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from freshgraph.config.alerts import AlertSettings
from freshgraph.config.document import Document
from freshgraph.config.extract import Extract
from freshgraph.config.model import Clash, Model, OneOrMany, invalid, parse, suggest
from freshgraph.config.values import (
    Column,
    Duration,
    Iri,
    Name,
    Text,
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
        return list(dict.fromkeys([*self.key_columns, *self.predicate_mapping, *self.extract.columns, *self.keep]))

    def names_of(self, column: str) -> list[str]:
        """The column's name, then the other names it has had."""
        aliases = (alias for each in self.predicate_mapping.get(column, ()) for alias in each.aliases)
        return list(dict.fromkeys([column, *aliases]))

    @property
    def row_settings(self) -> str:
        """All that decides which rows are read, and what key and time each gets."""
        return repr((self.extract.row_settings, self.primary_key, self.timezone, self.null_values))

    @property
    def version_scale(self) -> object:
        return self.extract.version_scale(self.timezone)

    def can_use_rows_of(self, other: "Mapping") -> bool:
        return self.row_settings == other.row_settings and set(self.columns) <= set(other.columns)

    def is_optional(self, column: str) -> bool:
        needed = (*self.key_columns, *self.extract.columns)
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
