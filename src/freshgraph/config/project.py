"""A project folder: its settings file and its mappings."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ByteSize, Field, model_validator

from freshgraph.config.alerts import AlertSettings
from freshgraph.config.catalog import CatalogSettings
from freshgraph.config.document import SUFFIXES, Document, read_document
from freshgraph.config.engine import SparkSettings
from freshgraph.config.mapping import Mapping, parse_mapping
from freshgraph.config.model import Clash, Model, parse, suggest
from freshgraph.config.parts import with_parts
from freshgraph.config.rules import RuleFiles, Rules
from freshgraph.config.targets import OxigraphSettings, TargetSettings
from freshgraph.config.values import S3_URL, Name, Text
from freshgraph.config.vocabulary import checked_base
from freshgraph.errors import ConfigError, Problem, UsageError

PROJECT_VARIABLE = "FRESHGRAPH_PROJECT"


def _embedded_store() -> dict[str, TargetSettings]:
    return {"graph": OxigraphSettings(type="oxigraph", path="state/graph")}


class Settings(Model):
    base: Annotated[str, AfterValidator(checked_base)]
    """The start of [every IRI](graph.md). Changing it needs [approval](guarantees.md#held-batches)."""
    ledger: Text = "state/ledger"
    """The [ledger](ledger.md): a folder that every worker reaches, or `s3://bucket/prefix`."""
    ledger_conn_id: Text | None = None
    """For a ledger [on S3](ledger.md#on-s3): an Airflow connection, in place of AWS's own chain."""
    ledger_cache: Text | None = None
    """For a ledger on S3: a private folder on each worker that keeps copies of its files."""
    targets: dict[Name, TargetSettings] = Field(default_factory=_embedded_store)
    """The [stores](targets.md) to keep in step, by name. By default `graph: {type: oxigraph, path: state/graph}`."""
    prefixes: dict[str, str] = {}
    """For all mappings, and for `freshgraph query`."""
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    """Thresholds and notifiers for all sources."""
    catalog: CatalogSettings = Field(default_factory=CatalogSettings)
    """[The catalog](catalog.md). Its DAG exists if this key does."""
    memory: Annotated[ByteSize, Field(ge=200_000_000)] = ByteSize(1_500_000_000)
    """The SQL engine's limit. Beyond it a step spills to `TMPDIR`."""
    engine: Literal["duckdb", "spark"] = "duckdb"
    """`duckdb`, or [`spark`](spark.md) for a cluster."""
    spark: SparkSettings = Field(default_factory=SparkSettings)
    """For that engine."""

    @model_validator(mode="wrap")
    @classmethod
    def _bare_catalog(cls, given: Any, validate: Any) -> Any:
        """The key alone asks for the DAG, whereas any other without a value counts as absent."""
        is_bare = isinstance(given, dict) and given.get("catalog", {}) is None
        return validate(given | {"catalog": {}} if is_bare else given)

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        ledger = str(given.get("ledger", ""))
        if "://" in ledger and not S3_URL.fullmatch(ledger):
            yield ("ledger",), "the ledger must be a folder, or on S3.", "Give a path, or s3://bucket/prefix."
        for key in {"ledger_conn_id", "ledger_cache"}.intersection(given) if "://" not in ledger else ():
            yield (key,), f'"{key}" is for a ledger on S3.', 'Remove it, or write "ledger: s3://bucket/prefix".'
        targets = given.get("targets")
        used = {os.path.normpath(str(given.get("ledger", "state/ledger")))}
        for name, target in targets.items() if isinstance(targets, dict) else ():
            if isinstance(target, dict) and "path" in target:
                if (path := os.path.normpath(str(target["path"]))) in used:
                    yield ("targets", name, "path"), f"{path} is already in use.", "Give it its own folder."
                used.add(path)


@dataclass(frozen=True)
class ProjectConfig:
    """A broken mapping is kept apart, under its best-known name, and leaves the others usable."""

    root: Path
    settings: Settings
    mappings: dict[str, Mapping] = field(default_factory=dict)
    broken: dict[str, ConfigError] = field(default_factory=dict)
    documents: dict[str, Document] = field(default_factory=dict)
    rules: dict[str, Rules] = field(default_factory=dict)
    """For each entity, unless a broken mapping leaves its rules in doubt."""

    def mapping(self, source: str) -> Mapping:
        if source in self.broken:
            raise self.broken[source]
        if source not in self.mappings:
            raise UsageError(f'No source is called "{source}". {suggest(source, self.mappings, "Sources")}')
        return self.mappings[source]

    @property
    def shapes(self) -> list[Path]:
        found = (self.root / "shapes").rglob("*")
        return sorted(path for path in found if path.suffix.lower() == ".ttl" and not path.name.startswith("."))

    def with_parts(self, sources: Iterable[str]) -> list[str]:
        """Each of these, followed by those in its `also`."""
        parts = [
            (each.value.get("part_of"), name) for name, each in self.documents.items() if isinstance(each.value, dict)
        ]
        families = ([source, *(name for whole, name in parts if whole == source)] for source in sources)
        return list(dict.fromkeys(name for family in families for name in family))

    def target(self, name: str | None) -> tuple[str, TargetSettings]:
        """The named target, or else the first."""
        targets = self.settings.targets
        name = name or next(iter(targets), "")
        if name not in targets:
            raise UsageError(f'No target is called "{name}". {suggest(name, targets, "Targets")}')
        return name, targets[name]

    @property
    def problems(self) -> list[Problem]:
        return [problem for error in self.broken.values() for problem in error.problems]


def load_project(directory: str | os.PathLike[str] | None = None) -> ProjectConfig:
    """Raises ConfigError, with the mappings' problems too, if the settings file is unusable."""
    root = Path(directory or os.environ.get(PROJECT_VARIABLE) or ".")
    file = next((path for suffix in SUFFIXES if (path := root / f"freshgraph{suffix}").is_file()), None)
    if file is None:
        raise UsageError(
            f"{root.resolve()} has no freshgraph.yaml. Name the project with --project or "
            f"{PROJECT_VARIABLE}, or start one with `freshgraph init DIR`."
        )
    try:
        settings, problems = parse(Settings, read_document(file)), []
    except ConfigError as error:
        settings, problems = Settings(base="urn:unusable:"), error.problems
    config = ProjectConfig(root.resolve(), settings)
    for path in sorted((root / "mappings").rglob("*")):
        if path.suffix.lower() in SUFFIXES and not any(part[0] == "." for part in path.relative_to(root).parts):
            _add_mapping(config, path)
    for name, mapping in list(config.mappings.items()):
        if unusable := list(_whole_project_problems(config, mapping)):
            _mark_broken(config, name, unusable)
    _add_rules(config)
    if problems:
        raise ConfigError(problems + config.problems)
    return config


def _add_rules(config: ProjectConfig) -> None:
    """A fault in an entity's rules stops its sources alone."""
    files = RuleFiles(config.root, dict(config.mappings), list(config.broken))
    for name, mapping in files.mappings.items():
        entity = mapping.entity_name
        if problems := files.problems[""] + files.problems[entity]:
            _mark_broken(config, name, problems)
            continue
        config.mappings[name] = mapping.keeping(files.rules[entity].columns_of(name))
        if entity not in files.unsettled:
            config.rules[entity] = files.rules[entity]


def _add_mapping(config: ProjectConfig, path: Path) -> None:
    try:
        documents = list(with_parts(read_document(path)))
    except ConfigError as error:
        _mark_broken(config, path.stem, error.problems)
        return
    for document in documents:
        _add_source(config, path.stem, document)


def _add_source(config: ProjectConfig, name: str, document: Document) -> None:
    try:
        if isinstance(document.value, dict) and isinstance(document.value.get("source_name"), str):
            name = document.value["source_name"]
        if name in config.documents:
            cause = f'source "{name}" is also defined in {config.documents[name].name}.'
            document.problems.append(document.problem(("source_name",), cause, "Rename or remove one."))
        config.documents[name] = document
        config.mappings[name] = parse_mapping(document, config.settings.prefixes)
    except ConfigError as error:
        _mark_broken(config, name, error.problems)


def _mark_broken(config: ProjectConfig, name: str, problems: list[Problem]) -> None:
    config.mappings.pop(name, None)
    earlier = config.broken[name].problems if name in config.broken else []
    config.broken[name] = ConfigError(earlier + problems)


def _whole_project_problems(config: ProjectConfig, mapping: Mapping) -> Iterator[Problem]:
    document, extract = config.documents[mapping.source_name], mapping.extract
    if not (extract.path or extract.conn_id or extract.callable or extract.text):
        remedy = 'Under "extract:" give "path:", "callable:", or "conn_id:" with "table:" or "query:".'
        yield document.problem(("extract",), "the mapping does not say what to read.", remedy)
    for column, each in mapping.properties:
        other = config.mappings.get(each.references or "")
        if other and len(other.key_columns) != 1:
            cause = f'"{column}" cannot refer to {other.source_name}, whose key is not a single column.'
            remedy = "Give that source a one-column key, or map this column as text."
            yield reference_problem(config, mapping, column, cause, remedy)


def reference_problem(config: ProjectConfig, mapping: Mapping, column: str, cause: str, remedy: str) -> Problem:
    document = config.documents[mapping.source_name]
    written = next(name for name in document.value["predicate_mapping"] if name.strip().lower() == column)
    return document.problem(("predicate_mapping", written, "references"), cause, remedy)
