"""One batch, from screening to the generation that holds it, or to the review that stops it."""

from collections.abc import Callable, Sequence
from functools import partial

from freshgraph import progress
from freshgraph.commit import guards
from freshgraph.commit.applied import Applied, advance_watermark, record_batch
from freshgraph.commit.faults import review_faults
from freshgraph.commit.publish import publish
from freshgraph.commit.series import Eventful
from freshgraph.commit.taking import (
    take_batches,
)
from freshgraph.commit.timing import note_run
from freshgraph.compiler.rendering import Rendering
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.sql import Sql
from freshgraph.ledger.batches import Batch, Batches
from freshgraph.ledger.draft import Draft
from freshgraph.quadify.intake import take_nothing
from freshgraph.quadify.point_zero import respelt_keys, respelt_references, warn_of_point_zero
from freshgraph.quadify.renderings import outdated_renderings, rendering_for
from freshgraph.quadify.stops import Stops
from freshgraph.resolve.kinds import adopt_rules
from freshgraph.resolve.settle import settle
from freshgraph.results import RunResult, SourceCounts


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
    from freshgraph.commit.enforce import apply_within_shapes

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
        taken = take_batches(draft, rendering, batch, batches, before, stops)
    batch, intake, series = taken.batch, taken.intake, taken.series
    adopt_rules(draft, config, rendering)
    with progress.step(f"{source}: rendering quads"):
        published = publish(draft, rendering, intake)
    if series:
        series.judge(published)
    faults = review_faults(
        draft,
        rendering,
        intake,
        published,
        read_at=batch.read_at if batch else draft.now,
        set_aside=taken.set_aside,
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
    if intake.affected:
        objections += respelt_keys(draft, mapping, one_batch=not before)
        objections += respelt_references(draft, mapping)
        if first and not (objections or before):
            warn_of_point_zero(draft.engine, mapping, Sql("fresh"))
    if before and (objections or faults.new_bad_rows or faults.rejected or published.rendered_anew or first):
        raise Eventful

    rows += sum(each.rows for each in before)
    counts = SourceCounts(rows, published.changed, published.withdrawn, intake.stale, faults.rejected)
    result = RunResult(added=published.added, removed=published.removed, sources={source: counts})
    if batch:
        note_run(draft, rendering, batch, intake, published, first=first)
    result.include(_bring_others_along(draft, config, rendering))
    if intake.rank:
        draft.snapshots_at[source] = min(each.rank.at for each in (series.intakes if series else [intake]) if each.rank)
    result.include(settle(draft))
    result.generation = draft.published
    draft.summary = batch.label if batch else f"{source}: config changed"
    if batch and before:
        draft.summary = f"{before[0].label} to {batch.day or 'later'}"
    if batch:
        advance_watermark(state, batch)
        record_batch(draft, source, batch.id, intake.rank, result)
    return Applied(result, objections, faults.samples)


def _bring_others_along(draft: Draft, config: ProjectConfig, rendering: Rendering) -> RunResult:
    """A new base or entity name changes other sources' quads in the same generation."""
    result = RunResult()
    for other in outdated_renderings(draft, config, rendering):
        follower = publish(draft, other, take_nothing(draft, other))
        result.include(RunResult(added=follower.added, removed=follower.removed))
    draft.bases = [*(base for base in draft.bases if base != rendering.base), rendering.base]
    return result
