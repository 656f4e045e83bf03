"""From batches to the statements in `fresh`, by whichever step the source's mode needs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from freshgraph.commit.applied import begin_era, record_batch, snapshot_rank
from freshgraph.commit.series import Eventful, Series
from freshgraph.compiler.rendering import Rendering
from freshgraph.compiler.validity import RETIRED
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import parquet
from freshgraph.engine.sql import Sql
from freshgraph.errors import UsageError
from freshgraph.instants import epoch_seconds, start_of
from freshgraph.ledger.batches import Batch, Batches
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.ledger.manifest import ERASURES, SourceState
from freshgraph.ledger.reviews import approved_rows
from freshgraph.ledger.tables import no_rows
from freshgraph.quadify.events import take_events
from freshgraph.quadify.intake import Intake, take_nothing
from freshgraph.quadify.screen import screen
from freshgraph.quadify.snapshot import Snapshot
from freshgraph.quadify.stops import Stops
from freshgraph.quadify.undone import leave_out_rolled_back
from freshgraph.quadify.watermark import take_versions
from freshgraph.results import RunResult, SourceCounts
from freshgraph.sieve.batches import sifted_again

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Taken:
    batch: Batch | None
    """Emptied, if another run has overtaken it."""
    intake: Intake
    set_aside: int
    series: Series | None


def take_batches(
    draft: Draft,
    rendering: Rendering,
    batch: Batch | None,
    batches: Batches,
    before: Sequence[Batch],
    stops: Stops | None,
) -> Taken:
    mapping = rendering.mapping
    state = draft.state(mapping.source_name)
    if batch:
        _check_still_fits(batch, mapping)
    overtaken = bool(batch and _is_overtaken(batch, state))
    if batch and overtaken:
        log.info("%s: another run has read these changes meanwhile. The next one goes on from there.", batch.source)
        batch = batch.model_copy(update={"rows": 0, "watermark": None, "whole": False})
    others_wait = bool(batch and batches.any_before((before or [batch])[0].id))
    series = _series_of(draft, rendering, before, batches, stops, others_wait=others_wait) if before else None
    set_aside = _screen(draft, mapping, None if overtaken else batch, batches, stops)
    intake = _take(draft, rendering, batch, others_wait=others_wait) if batch else take_nothing(draft, rendering)
    if series:
        intake = series.end(intake)
    if state.rendering and state.rendering.mapping.primary_key != mapping.primary_key:
        mark_retired(draft)
    if stops and state.rendering and state.rendering.signature != rendering.signature:
        restated = stops.restated(draft, statements(draft, rendering, deep=True))
        draft.engine.table("fresh", Sql(f"FROM fresh UNION ALL BY NAME ({restated})"))
    return Taken(batch, intake, set_aside, series)


def use_no_rows(draft: Draft, mapping: Mapping) -> None:
    columns = "* EXCLUDE (_read_at, _generation, _state, _repair), CAST(NULL AS VARCHAR) AS _fault"
    columns += ", CAST(NULL AS VARCHAR) AS _op" if mapping.rows_can_end else ""
    draft.engine.view("batch", Sql(f"SELECT {columns} FROM ({no_rows('rows', mapping.columns)})"))
    screen(draft.engine, mapping, by_version=mapping.extract.has_events)


def mark_retired(draft: Draft) -> None:
    """The absences in `fresh` that the source did not state itself."""
    marked = "SELECT * REPLACE (coalesce(_place, if(_state = 'absent', $retired, NULL)) AS _place) FROM fresh"
    draft.engine.table("fresh", marked, retired=RETIRED)


def _series_of(
    draft: Draft,
    rendering: Rendering,
    before: Sequence[Batch],
    batches: Batches,
    stops: Stops | None,
    *,
    others_wait: bool,
) -> Series:
    series, mapping = Series(draft, rendering), rendering.mapping
    for each in before:
        if _screen(draft, mapping, each, batches, stops) or not (each.rows or mapping.extract.versioned):
            raise Eventful
        series.keep(intake := _take(draft, rendering, each, others_wait=others_wait))
        read = RunResult(sources={each.source: SourceCounts(each.rows)})
        record_batch(draft, each.source, each.id, intake.rank, read)
    return series


def _screen(draft: Draft, mapping: Mapping, batch: Batch | None, batches: Batches, stops: Stops | None) -> int:
    """Returns how many rows were set aside."""
    if batch:
        file = batches.rows(batch.id, draft.engine.scratch)
        if batch.erased_in < draft.state(ERASURES).erased_in:
            file = sifted_again(draft, batch, file)
        rows = Sql(f"FROM {parquet([file])}")
        draft.engine.view("batch", stops.marked(rows, can_end=mapping.rows_can_end) if stops else rows)
    else:
        use_no_rows(draft, mapping)
    approved = approved_rows(draft, mapping.source_name)
    return screen(draft.engine, mapping, by_version=mapping.extract.versioned, approved=approved)


def _check_still_fits(batch: Batch, mapping: Mapping) -> None:
    if not mapping.can_use_rows_of(batch.mapping):
        raise UsageError(
            f"The batch {batch.label} was read before the mapping's columns, key or extract settings changed. "
            "Extract it again (in Airflow, clear the whole run)."
        )


def _is_overtaken(batch: Batch, state: SourceState) -> bool:
    """A net change leaves out what was changed and changed back, so it holds only from where it began."""
    mark, reached = state.watermark, batch.watermark
    if batch.mapping.extract.format != "snowflake_changes" or not reached:
        return False
    position = mark.value if mark and mark.reading == reached.reading else None
    if batch.since:
        return position != epoch_seconds(batch.since)
    return position is not None and position > reached.value


def _take(draft: Draft, rendering: Rendering, batch: Batch, *, others_wait: bool) -> Intake:
    """`others_wait` if batches that were read earlier have yet to be applied."""
    mapping, state = rendering.mapping, draft.state(batch.source)
    previous = state.rendering.mapping if state.rendering else mapping
    follows = mapping.extract.versioned
    # With "*" for a key, a column that the source has gained is part of every key.
    widened = mapping.keyless and batch.whole and not set(mapping.columns) <= set(previous.columns)
    rekeyed = follows and (previous.primary_key != mapping.primary_key or widened)
    afresh = rekeyed or previous.version_scale != mapping.version_scale
    if follows and batch.backfill and (afresh or state.retired):
        raise UsageError(
            f"{batch.source} was retired, or its key or versions changed. Give it a regular run first, without dates."
        )
    if afresh:
        begin_era(state, batch.read_at)
    if follows:
        leave_out_rolled_back(draft, rendering)
    if mapping.extract.has_events:
        return take_events(draft, rendering, batch, end_others=rekeyed)
    if follows:
        return take_versions(draft, rendering, batch.read_at, keep_rereads=others_wait, end_others=rekeyed)
    at = start_of(batch.day) if batch.day else batch.read_at
    return Snapshot(draft, rendering, snapshot_rank(state, at, batch.read_at)).take()
