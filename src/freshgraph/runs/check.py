"""Tries a project's config against its real sources, ledger and targets, and changes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from freshgraph.compiler.keys import keyed_rows
from freshgraph.compiler.names import Names
from freshgraph.compiler.terms import compile_terms
from freshgraph.config.mapping import Mapping
from freshgraph.config.targets import OxigraphSettings
from freshgraph.engine.sql import Sql
from freshgraph.errors import FreshgraphError, MissingFile, TransientError, UsageError
from freshgraph.extract.full_read import NO_FULL_READ, as_snapshot
from freshgraph.extract.source import read_source, sample_request, scanning
from freshgraph.ledger.manifest import Manifest
from freshgraph.quadify.renderings import unknown_references
from freshgraph.quadify.screen import faults_query, screen
from freshgraph.results import describe_fault
from freshgraph.runs.run import Run

SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["ok", "warning", "invalid", "failed"]
    """`invalid` is a fault in the config; `failed` is a source or target that could not be used."""
    message: str


def check_project(run: Run) -> Iterator[Finding]:
    config = run.config
    for name, error in config.broken.items():
        yield from (Finding(name, "invalid", str(problem)) for problem in error.problems)
    try:
        run.ledger.storage.probe()
        head, readable = run.ledger.head(), True
    except FreshgraphError as error:
        yield Finding("ledger", "failed", str(error))
        head, readable = Manifest(), False
    for name, mapping in config.mappings.items():
        for problem in unknown_references(config, mapping, list(head.sources)):
            yield Finding(name, "invalid", str(problem))
        yield from _check_source(run, mapping)
        if mapping.extract.snapshot:
            yield from _check_source(run, as_snapshot(mapping), "snapshot")
        elif not mapping.extract.full_read and mapping.reconcile != "off":
            yield Finding(name, "warning", f'{NO_FULL_READ} Or set "reconcile: off".')
    if config.shapes:
        yield from _check_shapes(config.shapes)
    for name in head.sources:
        state = run.ledger.state(head, name)
        if name not in config.mappings and name not in config.broken and state.records:
            message = f"It has no mapping, but its records stay in the graph until `freshgraph retire {name}`."
            yield Finding(name, "warning", message)
    for name in config.settings.targets:
        try:
            yield from _check_target(run, name, readable=readable)
        except FreshgraphError as error:
            yield Finding(name, "failed", str(error))


def _check_shapes(files: list[Path]) -> Iterator[Finding]:
    try:
        from freshgraph.shapes.library import Shapes

        shapes = Shapes(files)
        shapes.try_out()
    except UsageError as error:
        yield Finding("shapes", "invalid", str(error))
        return
    yield Finding("shapes", "ok", f"Read {len(files)} file(s).")
    yield from (Finding("shapes", "warning", sentence) for sentence in shapes.skipped)


def _check_target(run: Run, name: str, *, readable: bool) -> Iterator[Finding]:
    """`readable` is said of the ledger."""
    settings, marker, faults = run.config.target(name)[1], None, []
    if not isinstance(settings, OxigraphSettings) or (run.config.root / settings.path).exists():
        with run.open_target(name) as target:
            faults = list(dict.fromkeys(target.probe(Names(run.config.settings.base))))
            yield from (Finding(name, "failed", fault) for fault in faults)
            marker = run.loader(name, target).checked_marker() if readable and not faults else None
    if readable and not faults:
        reached = f"{marker.generation if marker else 0} of {run.ledger.head().published}"
        yield Finding(name, "ok", f"The target is at generation {reached}.")


def _check_source(run: Run, mapping: Mapping, *block: str) -> Iterator[Finding]:
    """`block` is the part of `extract:` that says what to read, if not all of it."""
    name, extract, engine = mapping.source_name, mapping.extract, run.engine
    try:
        with scanning(request := sample_request(mapping, run.config.root, SAMPLE_ROWS)), engine.on_worker():
            reading = read_source(engine, request)
            rows = engine.table("batch", Sql(f"FROM ({keyed_rows(mapping)}) LIMIT {SAMPLE_ROWS}"))
    except FreshgraphError as error:
        passing = isinstance(error, TransientError) and not isinstance(error, MissingFile)
        problem = run.config.documents[name].problem(("extract", *block), str(error), "")
        yield Finding(name, "failed" if passing else "invalid", str(problem).rstrip())
        return
    unmapped = f" Not mapped: {', '.join(reading.unmapped)}." if reading.unmapped else ""
    yield Finding(name, "ok", f"Read a sample of {rows:,} rows{' of the snapshot' if block else ''}.{unmapped}")
    screen(engine, mapping, by_version=extract.versioned)
    for fault in engine.rows(faults_query(compile_terms(mapping), limit=5)):
        yield Finding(name, "warning", describe_fault(*fault))
