"""What a person can do to a source's records, other than let a batch through."""

import json

from freshgraph.commit.applied import begin_era, record_batch, snapshot_rank
from freshgraph.commit.faults import review_faults
from freshgraph.commit.publish import publish
from freshgraph.commit.taking import mark_retired, use_no_rows
from freshgraph.compiler.cells import CELL, CELLS_WITHHELD, cell_column
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.errors import UsageError
from freshgraph.instants import start_of
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.ledger.reviews import BY_A_SHAPE, NOTED_KINDS, STEWARD_KINDS, Review, close_reviews, latest_reviews
from freshgraph.quadify.intake import Intake
from freshgraph.quadify.snapshot import Snapshot, snapshot_ranks
from freshgraph.quadify.stops import released
from freshgraph.quadify.watermark import take_versions
from freshgraph.resolve.records import stored_rendering
from freshgraph.resolve.settle import settle
from freshgraph.results import RunResult, SourceCounts

RETIREMENT = "retire-"
"""How the id starts under which one is recorded among the batches."""


def retire(draft: Draft, source: str) -> RunResult:
    """Withdraw every record. History stays, and a later run brings back what the source then has."""
    rendering, state = stored_rendering(draft, source), draft.state(source)
    use_no_rows(draft, rendering.mapping)
    if rendering.mapping.extract.versioned:
        begin_era(state, draft.now)
        intake = take_versions(draft, rendering, draft.now, end_others=True)
    else:
        today = start_of(draft.now.date()) if rendering.mapping.extract.dated else draft.now
        at = max([today, *(rank.at for rank in snapshot_ranks(draft, source))])
        intake = Snapshot(draft, rendering, snapshot_rank(state, at, draft.now)).take()
    mark_retired(draft)
    published = publish(draft, rendering, intake)
    if intake.rank:
        draft.snapshots_at[source] = intake.rank.at
    close_reviews(draft, source, "resolved", sql("kind NOT IN $settled", settled=("erasure", *STEWARD_KINDS)))
    counts = SourceCounts(withdrawn=published.withdrawn)
    result = RunResult(draft.published, published.added, published.removed, {source: counts})
    result.include(settle(draft))
    record_batch(draft, source, f"{RETIREMENT}{draft.generation}", intake.rank, result)
    state.retired, draft.summary = True, f"{source}: retired"
    return result


def approve_row(draft: Draft, review: Review, by: str | None) -> RunResult:
    """Apply a row as it was read, in place of its twins, or let in a value that a shape stopped."""
    engine, source = draft.engine, review.source
    if review.kind in NOTED_KINDS:
        close_reviews(draft, source, "approved", sql("id = $id", id=review.id), by)
        draft.summary = f"{source}: {review.kind} review approved"
        return RunResult()
    rendering = stored_rendering(draft, source)
    if review.is_stopped_cell and review.column in rendering.mapping.columns:
        _find_known(draft, rendering, review)
        engine.table("fresh", released(Sql("known"), review.column or "", review.value, draft.generation))
        close_reviews(draft, source, "approved", sql("id = $id", id=review.id), by)
        return _publish_approved(draft, rendering)
    follows = rendering.mapping.extract.versioned
    this = sql("(FROM $reviews WHERE id = $id)", reviews=latest_reviews(draft, source), id=review.id)
    [(version, read_at, at)] = engine.rows("SELECT _version, _read_at, _at FROM $this", this=this)
    whole = review.kind == "row" and review.detail["readings"] == 1 and CELLS_WITHHELD not in review.cause
    has_events = rendering.mapping.extract.has_events
    # Of a stream's events, only one that a shape stopped is known to be a row.
    unknown = has_events and not review.cause.startswith(BY_A_SHAPE)
    if not whole or not review.key or (follows and version is None) or unknown:
        raise UsageError(
            f"Review {review.id} has nothing that could be applied. {review.cause} Mend the source or the mapping "
            f"and run again, or dismiss it with `freshgraph review reject {review.id}`."
        )
    if rendering.mapping.extract.text and not review.detail["cells"]["since"]["text"]:
        raise UsageError(
            f"Review {review.id} has no date from which it would hold. Give {review.place} one, in its name or its "
            "first line, and run again."
        )
    if missing := [column for column in rendering.mapping.columns if column not in review.detail["cells"]]:
        raise UsageError(f"This row was read before the mapping had {', '.join(missing)}. Refresh {source} first.")
    _find_known(draft, rendering, review)
    if has_events:
        # After the other events of its version, in a slot of its own.
        after = "SELECT max(_read_at) + INTERVAL 1 MICROSECOND FROM known WHERE _version = $version"
        read_at = engine.value(after, version=version) or read_at
    if follows:
        rank = sql(
            "$version AS _version, CAST($read_at AS TIMESTAMP) AS _read_at,"
            " greatest(CAST($at AS TIMESTAMP), $era_began) AS _at",
            version=version,
            read_at=str(read_at),
            at=str(at or read_at),
            era_began=draft.state(source).era_began,
        )
    else:
        rank = sql("$version AS _version, $read_at AS _read_at, $at AS _at", **vars(snapshot_ranks(draft, source)[0]))
    engine.table(
        "fresh",
        "SELECT $key AS _key, $rank, CAST($generation AS BIGINT) AS _generation, 'row' AS _state,"
        " $place AS _place, CAST($row AS BIGINT) AS _row, $cells",
        key=review.key,
        rank=rank,
        generation=draft.generation,
        place=review.place,
        row=review.row,
        cells=joined(
            sql(
                "CAST(CAST($json AS JSON) AS $cell) AS $name",
                json=json.dumps(review.detail["cells"][column]),
                cell=CELL,
                name=cell_column(column),
            )
            for column in rendering.mapping.columns
        ),
    )
    twins = sql(
        "kind = 'row' AND _key = $key AND (_version = $version OR NOT $follows)",
        key=review.key,
        version=version,
        follows=follows,
    )
    close_reviews(draft, source, "approved", sql("id = $id", id=review.id), by)
    close_reviews(draft, source, "rejected", twins, by)
    return _publish_approved(draft, rendering)


def _find_known(draft: Draft, rendering: Rendering, review: Review) -> None:
    use_no_rows(draft, rendering.mapping)
    draft.engine.table("affected", "SELECT $key AS _key", key=review.key)
    stored = statements(draft, rendering, deep=True)
    draft.engine.table("known", "FROM $stored WHERE _key = $key", stored=stored, key=review.key)


def _publish_approved(draft: Draft, rendering: Rendering) -> RunResult:
    source = rendering.mapping.source_name
    published = publish(draft, rendering, Intake(affected=1))
    review_faults(draft, rendering, Intake(affected=1), published, read_at=draft.now, set_aside=0, whole=False)
    draft.summary = f"{source}: row approved"
    result = settle(draft)
    result.include(RunResult(0, published.added, published.removed, {source: SourceCounts(changed=published.changed)}))
    return result
