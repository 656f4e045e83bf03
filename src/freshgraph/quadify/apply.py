"""One batch, from screening to the generation that holds it, or to the review that stops it."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import partial

from freshgraph import progress
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.duck import parquet
from freshgraph.engine.sql import Sql, sql
from freshgraph.erasure.batches import sifted_again
from freshgraph.errors import UsageError
from freshgraph.extract.batch import epoch_seconds, start_of
from freshgraph.ledger.batches import Batch, Batches
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.ledger.manifest import ERASURES, SourceState
from freshgraph.ledger.tables import no_rows
from freshgraph.quadify.events import take_events
from freshgraph.quadify.intake import Intake, Rank, in_era, take_nothing
from freshgraph.quadify.publish import publish
from freshgraph.quadify.rendering import Rendering
from freshgraph.quadify.renderings import outdated_renderings, rendering_for
from freshgraph.quadify.screen import screen
from freshgraph.quadify.series import Eventful, Series
from freshgraph.quadify.snapshot import Snapshot
from freshgraph.quadify.stops import Stops
from freshgraph.quadify.timing import note_run
from freshgraph.quadify.undone import leave_out_rolled_back
from freshgraph.quadify.validity import RETIRED
from freshgraph.quadify.watermark import take_versions
from freshgraph.resolve import guards
from freshgraph.resolve.faults import review_faults
from freshgraph.resolve.kinds import adopt_rules
from freshgraph.resolve.reviews import approved_rows
from freshgraph.resolve.settle import settle
from freshgraph.results import RunResult, SourceCounts

log = logging.getLogger(__name__)


@dataclass
class Applied:
    result: RunResult
    objections: list[str] = field(default_factory=list)
    """Why the draft must not be committed without approval."""
    bad_rows: list[str] = field(default_factory=list)


def apply_batch(
    draft: Draft,
    config: ProjectConfig,
    source: str,
    batch: Batch | None,
    batches: Batches,
    before: Sequence[Batch] = (),
) -> Applied:
    """With no batch, only a change of config is applied. Those `before` share its generation, or raise Eventful."""
    apply = partial(_apply, draft, config, source, batch, batches, before)
    return within_shapes(draft, config, config.mapping(source), apply)


def within_shapes(
    draft: Draft, config: ProjectConfig, mapping: Mapping, apply: Callable[[Stops | None], Applied]
) -> Applied:
    if not config.shapes:
        return apply(None)
    from freshgraph.shapes.enforce import apply_within_shapes

    return apply_within_shapes(draft, config, mapping, apply)


def _apply(
    draft: Draft,
    config: ProjectConfig,
    source: str,
    batch: Batch | None,
    batches: Batches,
    before: Sequence[Batch],
    stops: Stops | None,
) -> Applied:
    mapping, state = config.mapping(source), draft.state(source)
    rendering = rendering_for(draft, config, mapping)
    objections = [
        *guards.changed_base(draft.bases, rendering.base),
        *guards.changed_identity(state.rendering, rendering),
    ]
    records_before, first = state.records, state.rendering is None or state.retired
    with progress.step(f"{source}: finding changes"):
        if batch:
            _check_still_fits(batch, mapping)
        overtaken = bool(batch and _is_overtaken(batch, state))
        if batch and overtaken:
            log.info("%s: another run has read these changes meanwhile. The next one goes on from there.", source)
            batch = batch.model_copy(update={"rows": 0, "watermark": None, "whole": False})
        others_wait = bool(batch and batches.any_before((before or [batch])[0].id))
        series = Series(draft, rendering)
        for each in before:
            if _screen(draft, mapping, each, batches, stops) or not (each.rows or mapping.extract.versioned):
                raise Eventful
            series.keep(intake := _take(draft, rendering, each, others_wait=others_wait))
            record_batch(draft, source, each.id, intake.rank, RunResult(sources={source: SourceCounts(each.rows)}))
        set_aside = _screen(draft, mapping, None if overtaken else batch, batches, stops)
        intake = _take(draft, rendering, batch, others_wait=others_wait) if batch else take_nothing(draft, rendering)
        if before:
            intake = series.end(intake)
        if state.rendering and state.rendering.mapping.primary_key != mapping.primary_key:
            mark_retired(draft)
        if stops and state.rendering and state.rendering.signature != rendering.signature:
            restated = stops.restated(draft, statements(draft, rendering, deep=True))
            draft.engine.table("fresh", Sql(f"FROM fresh UNION ALL BY NAME ({restated})"))
    adopt_rules(draft, config, rendering)
    with progress.step(f"{source}: rendering quads"):
        published = publish(draft, rendering, intake)
    if before:
        series.judge(published)
    faults = review_faults(
        draft,
        rendering,
        intake,
        published,
        read_at=batch.read_at if batch else draft.now,
        set_aside=set_aside,
        whole=bool(batch and batch.whole),
        files=list(batch.files) if batch else [],
        with_stops=bool(stops),
    )

    rows = batch.rows if batch else 0
    if batch and not rows and mapping.extract.mode == "snapshot" and not mapping.extract.text:
        objections.append("The snapshot is empty.")
    judged = max(rows - intake.reread, records_before if published.rendered_anew else 0)
    objections += guards.too_many_bad_rows(mapping.guards, faults.new_bad_rows, judged)
    objections += guards.too_much_loss(mapping.guards, published.losses + intake.losses)
    if before and (objections or faults.new_bad_rows or faults.rejected or published.rendered_anew or first):
        raise Eventful

    rows += sum(each.rows for each in before)
    counts = SourceCounts(rows, published.changed, published.withdrawn, intake.stale, faults.rejected)
    result = RunResult(added=published.added, removed=published.removed, sources={source: counts})
    if batch:
        note_run(draft, rendering, batch, intake, published, first=first)
    for other in outdated_renderings(draft, config, rendering):
        follower = publish(draft, other, take_nothing(draft, other))
        result.include(RunResult(added=follower.added, removed=follower.removed))
    draft.bases = [*(base for base in draft.bases if base != rendering.base), rendering.base]
    if intake.rank:
        draft.snapshots_at[source] = min(each.rank.at for each in (intake, *series.intakes) if each.rank)
    result.include(settle(draft))
    result.generation = draft.published
    draft.summary = batch.label if batch else f"{source}: config changed"
    if batch and before:
        draft.summary = f"{before[0].label} to {batch.day or 'later'}"
    if batch:
        _advance_watermark(state, batch)
        record_batch(draft, source, batch.id, intake.rank, result)
    return Applied(result, objections, faults.samples)


def earlier_result(draft: Draft, source: str, batch_id: str) -> RunResult | None:
    """What applying the batch gave, if it has been applied."""
    if not draft.segments(source, "batches"):
        return None
    found = draft.engine.rows("SELECT result FROM $all WHERE id = $id", all=draft.scan(source, "batches"), id=batch_id)
    if not found:
        return None
    stored = json.loads(found[0][0])
    return RunResult(**stored | {"sources": {source: SourceCounts(**stored["sources"][source])}})


def record_batch(draft: Draft, source: str, batch_id: str, rank: Rank | None, result: RunResult) -> None:
    row = sql(
        "$none UNION ALL SELECT $id, $version, $read_at, $at, $generation, $result",
        none=no_rows("batches"),
        id=batch_id,
        generation=draft.generation,
        result=json.dumps(asdict(result)),
        **(vars(rank) if rank else dict.fromkeys(("version", "read_at", "at"))),
    )
    draft.append(source, "batches", row)
    draft.merge_small_segments(source, "batches")
    draft.snapshots_at.pop(source, None)


def use_no_rows(draft: Draft, mapping: Mapping) -> None:
    columns = "* EXCLUDE (_read_at, _generation, _state, _repair), CAST(NULL AS VARCHAR) AS _fault"
    columns += ", CAST(NULL AS VARCHAR) AS _op" if mapping.rows_can_end else ""
    draft.engine.view("batch", Sql(f"SELECT {columns} FROM ({no_rows('rows', mapping.columns)})"))
    screen(draft.engine, mapping, by_version=mapping.extract.has_events)


def mark_retired(draft: Draft) -> None:
    """The absences in `fresh` that the source did not state itself."""
    marked = "SELECT * REPLACE (coalesce(_place, if(_state = 'absent', $retired, NULL)) AS _place) FROM fresh"
    draft.engine.table("fresh", marked, retired=RETIRED)


def snapshot_rank(state: SourceState, at: datetime, read_at: datetime) -> Rank:
    return Rank(in_era(epoch_seconds(at), state.era), read_at, max(at, state.era_began or at))


def begin_era(state: SourceState, at: datetime) -> None:
    state.era, state.era_began, state.watermark = state.era + 1, at, None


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


def _advance_watermark(state: SourceState, batch: Batch) -> None:
    old, new = state.watermark, batch.watermark
    if new and old and (old.reading, old.is_instant) == (new.reading, new.is_instant):
        state.watermark = max(old, new, key=lambda each: each.value)
    elif new and batch.whole:
        state.watermark = new
