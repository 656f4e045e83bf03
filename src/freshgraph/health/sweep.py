"""One sweep of one source against one target, from the two reads to its record in the ledger."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import duckdb

from freshgraph.compiler.cells import cell_columns
from freshgraph.compiler.rendering import Rendering
from freshgraph.config.cadence import allowance
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.errors import FreshgraphError, TransientError, UsageError
from freshgraph.extract.batch import extract_batch
from freshgraph.extract.full_read import NO_FULL_READ, as_snapshot
from freshgraph.extract.places import files_of
from freshgraph.extract.position import Position
from freshgraph.health.compare import Comparison, Scope
from freshgraph.health.drift_alerts import judge_sweep
from freshgraph.health.readback import read_back
from freshgraph.health.unread import find_unread
from freshgraph.instants import start_of
from freshgraph.ledger.batches import Batch, Batches
from freshgraph.ledger.draft import Draft, transact
from freshgraph.ledger.folder import Folder
from freshgraph.ledger.health import Sweep
from freshgraph.ledger.manifest import ERASURES
from freshgraph.ledger.receipts import Receipt, Receipts
from freshgraph.ledger.reviews import approved_rows, close_reviews, latest_reviews, record_reviews
from freshgraph.ledger.tables import no_rows
from freshgraph.quadify.renderings import rendering_for
from freshgraph.quadify.screen import screen
from freshgraph.quadify.stops import Stops
from freshgraph.results import DRIFT, SweepCounts
from freshgraph.runs.run import Run
from freshgraph.targets.protocol import Marker

STEPS = steps_beside(__file__)


class _NoHistory(UsageError):
    """A slip of whoever asked, and no sign that drift is going unmeasured."""


def sweep(run: Run, source: str, target: str, day: date | None) -> Sweep:
    """A sweep that cannot read either side whole is recorded as failed, and its error raised."""
    if not run.config.mapping(source).extract.full_read:
        raise UsageError(f"{source}: {NO_FULL_READ}")
    at = _time_of(day)
    try:
        found = _compare(run, source, target, day, at)
    except _NoHistory:
        raise
    except Exception as error:
        ours = error if isinstance(error, FreshgraphError) else _failure(source, target, error)
        failed = Sweep(id=0, target=target, at=at, error=str(ours))
        transact(run.ledger, run.engine, lambda draft: _record(draft, run.config, source, failed))
        if ours is error:
            raise
        raise ours from error
    return transact(run.ledger, run.engine, lambda draft: _record(draft, run.config, source, found))


def _failure(source: str, target: str, error: Exception) -> FreshgraphError:
    """Another library's error as one of ours, so that the other sources are still swept."""
    if isinstance(error, duckdb.OutOfMemoryException):
        return FreshgraphError(f'The sweep of {source} ran out of memory. Raise "memory:" in freshgraph.yaml.')
    kind = TransientError if isinstance(error, OSError | duckdb.IOException) else FreshgraphError
    return kind(f"The sweep of {source} against {target} failed: {type(error).__name__}: {str(error)[:600]}")


def _time_of(day: date | None) -> datetime:
    now = datetime.now(UTC)
    return now if day is None else max(start_of(day), min(now, start_of(day) + timedelta(days=1, seconds=-1)))


def _compare(run: Run, source: str, target: str, day: date | None, at: datetime) -> Sweep:
    engine, config = run.engine, run.config
    # The store is read first and the source second, so the store is never the newer, whatever is loaded meanwhile.
    with run.open_target(target) as store:
        loader, receipt = run.loader(target, store), Receipts(run.ledger.storage, target).latest()
        marker, draft = loader.checked_marker(), loader.draft
        if marker and not marker.complete:
            raise TransientError(f"{target} is part way through a load, so it cannot be swept. Refresh it first.")
        if marker and marker.generation < draft.ledger.manifest(draft.state(ERASURES).erased_in).published:
            raise TransientError(f"{target} has yet to load an erasure, so it cannot be swept. Refresh it first.")
        rendering = _rendering(run, draft, source)
        day, until = _dates(run, draft, rendering, day)
        held_parts = marker.graphs.split() if marker else loader.parts
        parts = [part for part in held_parts if part == "sources" or (part == "current" and not until)]
        if not parts:
            raise _NoHistory(f"{target} keeps no history, so it cannot be compared with the snapshot of {day}.")
        links = [] if run.config.target(target)[1].type == "postgres" else rendering.links
        read_back(draft, rendering, store, parts, until, links)
        after = loader.checked_marker()
        if (after and after.epoch) != (marker and marker.epoch):
            raise TransientError(f"{target} was wiped or rebuilt while it was being read. Sweep it again.")

    batches = Batches(Folder(engine.scratch), source)
    if rendering.mapping.extract.mode == "cdc":
        batch, rows = _read_beside_stream(draft, config, rendering.mapping, batches, at, day)
    else:
        with engine.on_worker():
            batch = extract_batch(draft, config, rendering.mapping, batches, Position(), day, None)
        rows = Sql(f"FROM {batches.scan(batch.id, engine.scratch)}")
    if draft.segments(source, "reviews"):
        (stops := Stops(engine, rendering.mapping)).add_reviewed(draft)
        rows = stops.marked(rows)
    engine.view("batch", rows)
    screen(engine, rendering.mapping, by_version=False, approved=approved_rows(draft, source))
    scope = Scope(target, parts, at, until, _waiting(draft, rendering, receipt, marker), store.spelled, links)
    Comparison(draft, rendering, scope).find()

    summary = {row["kind"]: row for row in engine.records(STEPS["summary"])}
    drift = {kind: row for kind, row in summary.items() if kind in DRIFT}
    counts = SweepCounts(**{kind: row["records"] for kind, row in summary.items()})
    return Sweep(
        id=0,
        target=target,
        at=at,
        counts=replace(counts, by_policy=counts.by_policy + batch.erased),
        alerting=dict.fromkeys(DRIFT, 0) | {kind: row["alerting"] for kind, row in drift.items()},
        store_side={kind: row["store_side"] for kind, row in drift.items()},
        samples={kind: row["samples"] for kind, row in drift.items()},
        records=engine.value("SELECT count(*) FROM good"),
        day=batch.day,
        of_the_past=until is not None,
        read_at=batch.read_at,
        ledger_generation=draft.head.generation,
        rendering=rendering.signature,
    )


def _read_beside_stream(
    draft: Draft, config: ProjectConfig, mapping: Mapping, batches: Batches, at: datetime, day: date | None
) -> tuple[Batch, Sql]:
    """The stream is read second, so that it has every change that the full read saw."""
    engine = draft.engine
    with engine.on_worker():
        batch = extract_batch(draft, config, as_snapshot(mapping), batches, Position(), day, None)
    find_unread(draft, config, mapping, batches, at, batch.day)
    # The stream's own columns, such as its operation, are not in the full read.
    return batch, sql(
        "FROM $rows UNION ALL BY NAME SELECT $cells FROM ($none)",
        rows=batches.scan(batch.id, engine.scratch),
        cells=cell_columns(mapping.columns),
        none=no_rows("rows", mapping.columns),
    )


def _rendering(run: Run, draft: Draft, source: str) -> Rendering:
    """The graph is held to the mapping that it was loaded under; only where to read is taken from today's."""
    mapping, stored = run.config.mapping(source), draft.state(source).rendering
    if stored is None:
        return rendering_for(draft, run.config, mapping)
    now = {"extract": mapping.extract, "schedule": mapping.schedule, "freshness": mapping.freshness}
    loaded = stored.mapping.model_validate(stored.mapping.model_dump(exclude_defaults=True) | now)
    return Rendering(base=stored.base, mapping=loaded, entities=stored.entities, former_columns=stored.former_columns)


def _dates(run: Run, draft: Draft, rendering: Rendering, day: date | None) -> tuple[date | None, date | None]:
    """The date for `{ds}`, and the same again if a newer snapshot has been loaded."""
    extract, last = rendering.mapping.extract, draft.state(rendering.mapping.source_name).last_snapshot_at
    if extract.mode == "cdc":
        extract, last = extract.full_read or extract, None
    if extract.dated and extract.mode == "snapshot" and last:
        # Repairs from a later snapshot bring the graph up to that one, loaded or not.
        sweeps = draft.health(rendering.mapping.source_name).sweeps
        newest = max([last.date(), *(each.day for each in sweeps if each.day and each.repaired)])
        return day or newest, day if day and day < newest else None
    if extract.dated and extract.path:
        # A watermark source's full read is all its files so far; a first snapshot's is the newest.
        if day and extract.mode == "watermark" and _has_rows_after(draft, rendering.mapping.source_name, day):
            day = None
        files = [each for each in files_of(run.config.root, extract).dates() if each <= (day or draft.now.date())]
        return (files[-1] if files and (extract.mode == "watermark" or not day) else day), None
    return day, None


def _has_rows_after(draft: Draft, source: str, day: date) -> bool:
    later = "SELECT count(*) FROM $rows WHERE _at >= $day + 1 AND _repair IS NOT TRUE"
    return bool(draft.engine.value(later, rows=draft.scan(source, "rows"), day=day))


def _waiting(draft: Draft, rendering: Rendering, receipt: Receipt | None, marker: Marker | None) -> list[int]:
    """A store that once had a generation and lost it is not merely waiting for it."""
    loaded = max(marker.generation if marker else 0, receipt.generation if receipt else 0)
    oldest = draft.now - allowance(rendering.mapping)
    waiting = list(draft.ledger.changes_since(loaded, draft.head))
    in_time = all(each.committed_at and each.committed_at >= oldest for each in waiting)
    return [each.generation for each in waiting] if in_time else []


def _record(draft: Draft, config: ProjectConfig, source: str, found: Sweep) -> Sweep:
    if found.counts and draft.state(ERASURES).erased_in > found.ledger_generation:
        raise TransientError(f"A record was erased while {source} was being swept. Sweep it again.")
    recorded = found.model_copy(update={"id": draft.generation})
    if recorded.counts:
        kept = sql("FROM findings WHERE kind IN $drift ORDER BY kind, _key", drift=DRIFT)
        recorded.findings = draft.write(f"sources/{source}/findings", kept)
        if not recorded.of_the_past:
            _review_drift(draft, source, recorded)
    draft.health(source).sweeps.append(recorded)
    mapping = config.mapping(source)
    judge_sweep(draft.health(source), mapping, config.settings.alerts.overridden_by(mapping.alerts), recorded)
    draft.summary = f"{source}: swept"
    return recorded


def _review_drift(draft: Draft, source: str, recorded: Sweep) -> None:
    if not (recorded.findings or draft.state(source).open_reviews):
        return
    gone = sql(STEPS["gone"], target=recorded.target)
    close_reviews(draft, source, "resolved", gone)
    record_reviews(draft, source, sql(STEPS["opened"], reviews=latest_reviews(draft, source), target=recorded.target))
