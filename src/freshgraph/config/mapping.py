"""A mapping file: one source, how to read it, and what its columns mean."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from freshgraph.config.alerts import AlertSettings
from freshgraph.config.catalog import SourceCatalog
from freshgraph.config.deletes import Deletes
from freshgraph.config.derive import Derived, Expression, JsonPath
from freshgraph.config.document import Document
from freshgraph.config.extract import Extract
from freshgraph.config.model import Clash, Model, OneOrMany, parse
from freshgraph.config.properties import Property
from freshgraph.config.values import (
    Column,
    Duration,
    Iri,
    Name,
    Text,
    TimeFormats,
    Zone,
    checked_cron,
    fold,
)

MAX_COLUMNS = 1000
MAX_DERIVED = 200
RESERVED_NAMES = ("reconcile", "health", "maintenance", "erase")

Share = Annotated[float, Field(ge=0, le=1)]


class AssetSchedule(Model):
    """Run when any of these Airflow assets, named by name or URI, is updated."""

    asset: Annotated[OneOrMany[Text], Field(min_length=1)]
    """Airflow assets, by name or URI. An update of any starts a run."""


class Guards(Model):
    max_rejected: Share = 0.05
    """The share of bad rows at which a [batch is held](guarantees.md#held-batches); `1` never holds."""
    max_withdrawn: Share = 0.25
    """The same for the share of records, or of one field's values, that would go."""


class Mapping(Model):
    source_name: Name
    """ASCII letters, digits, `_` and `-`; not `reconcile`, `health`, `maintenance` or `erase`."""
    primary_key: Annotated[OneOrMany[Column], Field(min_length=1)]
    """A column, a list of columns, or `"*"` where only the whole row identifies it."""
    derive: Annotated[dict[Column, Derived], Field(max_length=MAX_DERIVED)] = {}
    """[Columns that are worked out](shaping.md#derived-columns) from others, by name."""
    filter: Expression | None = None
    """An SQL condition that [a row must meet](shaping.md#filter)."""
    each: JsonPath | None = None
    """The path of a list, [each of whose items](shaping.md#several-entities-from-one-row) is a row."""
    predicate_mapping: Annotated[dict[Column, OneOrMany[Property]], Field(min_length=1, max_length=MAX_COLUMNS)]
    """For each column, a predicate, a property, or a list of either."""
    entity: Name | None = None
    """The kind of thing, in entity IRIs; by default `source_name`. Records of one kind can be
    [matched](entities.md)."""
    type: OneOrMany[Iri] = ()
    """Its classes."""
    prefixes: dict[str, str] = {}
    """Adds to the built-in `dc`, `dcat`, `dcterms`, `fg`, `foaf`, `org`, `owl`, `prov`, `rdf`, `rdfs`, `schema`,
    `skos`, `vcard` and `xsd`."""
    timezone: Zone = "UTC"
    """The zone of times that have none. The worker's zone never matters."""
    decimal_mark: Literal[".", ","] | None = None
    """`.` or `,`. Setting it also allows the other between thousands."""
    null_values: OneOrMany[str] = ()
    """Texts that mean "no value", in keys too. Otherwise only an empty cell or a real NULL does."""
    extract: Extract = Field(default_factory=Extract)
    """What to read. `freshgraph quadify` needs none."""
    deletes: Deletes = Field(default_factory=Deletes)
    """How the source [signals a delete](deletes.md), and of which kind."""
    valid_from: Column | None = None
    """The column with the start of a row's [valid time](time.md)."""
    valid_to: Column | None = None
    """The column with its end, which is exclusive."""
    valid_format: TimeFormats = ()
    """How those two spell times; as a property's `format`."""
    guards: Guards = Field(default_factory=Guards)
    """When a whole batch waits for review."""
    schedule: str | AssetSchedule = "@daily"
    """Cron in UTC, a preset, `manual`, or [assets](airflow.md)."""
    reconcile: str = "@weekly"
    """When Airflow [sweeps](sweep.md) the source: cron in UTC, a preset or `off`."""
    repair: bool = False
    """Whether every sweep [adds the records](sweep.md#repairs) that are missing from the graph."""
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    """Each key that is given takes the place of the project's."""
    catalog: SourceCatalog = Field(default_factory=SourceCatalog)
    """Its part in [the catalog](catalog.md)."""
    freshness: Duration | None = None
    """The [target for p95 lag](sweep.md#freshness), such as `2h`. By default twice the longest gap of a cron
    schedule."""
    description: str = ""
    """Shown on the DAG."""
    owner: Text = "freshgraph"
    """The DAG's."""
    tags: OneOrMany[Annotated[str, Field(min_length=1, max_length=100)]] = ()
    """The DAG's."""
    keep: OneOrMany[Column] = ()
    """Columns to store without a quad, so that a later matching rule needs no new read."""
    also: OneOrMany[dict[str, Any]] = ()
    """Mappings of [further entities](shaping.md#several-entities-from-one-row) in the same rows."""
    part_of: Name | None = None
    """Set by freshgraph: the source in whose `also` it stands."""
    shared: bool = False
    """Set by freshgraph: whether many rows state one record, so that none can end it, and a row with no key states
    none."""

    @field_validator("predicate_mapping")
    @classmethod
    def _templates_give_iris(cls, mapped: dict[str, tuple[Property, ...]], info: ValidationInfo) -> Any:
        for column, how in info.data.get("derive", {}).items():
            if how.template and column in mapped:
                mapped[column] = tuple(each.as_iri() for each in mapped[column])
        return mapped

    @field_validator("schedule", mode="wrap", json_schema_input_type=OneOrMany[str] | AssetSchedule)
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
        deletes, composite = given.get("deletes"), key == "*" or (isinstance(key, list) and len(key) > 1)
        if composite and isinstance(deletes, dict) and deletes.get("merged_into"):
            remedy = "Give the source a one-column key, which a query can make."
            yield ("deletes", "merged_into"), "one column cannot name a record whose key has several.", remedy
        extract = given.get("extract")
        if "each" in given and (key == "*" or (isinstance(extract, dict) and extract.get("mode") == "cdc")):
            remedy = "Give the items a key, and read them in snapshot or watermark mode."
            yield ("each",), 'items cannot be followed with "*" for a key, nor in a change stream.', remedy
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
        attributes = (column for _, spec in self.properties for column in spec.attributes)
        return list(dict.fromkeys([*self.key_columns, *self.predicate_mapping, *attributes, *self._marks, *self.keep]))

    @property
    def _marks(self) -> list[str]:
        """The columns that say when a row holds, and whether it still does."""
        return [*self.extract.columns, *self.deletes.columns, *self.time_columns]

    @cached_property
    def time_columns(self) -> list[str]:
        holders: list[Mapping | Property] = [self, *(spec for _, spec in self.properties)]
        return [column for each in holders for column in (each.valid_from, each.valid_to) if column]

    @property
    def needs_resolving(self) -> bool:
        """Whether its part of `current` depends on more than each record's last version."""
        has_links = any(spec.is_link for _, spec in self.properties)
        return bool(self.time_columns) or has_links or not self.deletes.only_cease

    def specs_of(self, column: str) -> list[Property]:
        attributes = (spec.attributes[column] for _, spec in self.properties if column in spec.attributes)
        return [*self.predicate_mapping.get(column, ()), *attributes]

    def names_of(self, column: str) -> list[str]:
        """The column's name, then the other names it has had."""
        aliases = (alias for each in self.specs_of(column) for alias in each.aliases)
        return list(dict.fromkeys([column, *aliases]))

    @property
    def row_settings(self) -> str:
        """All that decides which rows are read, and what key and time each gets."""
        shaping = self.model_dump(include={"derive", "filter", "each", "shared"}, exclude_defaults=True)
        return repr((self.extract.row_settings, self.primary_key, self.timezone, self.null_values, *shaping.items()))

    @property
    def rows_can_end(self) -> bool:
        """Whether a batch's rows have `_op`. In watermark mode, a version that the filter leaves out is a delete."""
        return self.extract.has_events or bool(self.filter and self.extract.versioned)

    @property
    def version_scale(self) -> object:
        return self.extract.version_scale(self.timezone)

    def can_use_rows_of(self, other: Mapping) -> bool:
        return self.row_settings == other.row_settings and set(self.columns) <= set(other.columns)

    def is_optional(self, column: str) -> bool:
        needed, specs = (*self.key_columns, *self._marks), self.specs_of(column)
        return column not in needed and bool(specs) and all(each.optional for each in specs)

    def column_called(self, name: str) -> str | None:
        """The stored column that has, or once had, this name."""
        return name if name in self.columns else next((c for c in self.columns if name in self.names_of(c)), None)

    def keeping(self, names: list[str]) -> Mapping:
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
