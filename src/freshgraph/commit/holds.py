"""Commits a batch unless a guard objects, in which case it commits a review of it instead."""

import json
import logging
from collections.abc import Sequence
from datetime import datetime

from freshgraph.commit.applied import Applied, earlier_result
from freshgraph.commit.apply import apply_batch
from freshgraph.commit.gaps import check_gaps
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, sql
from freshgraph.errors import BatchHeld, UsageError
from freshgraph.hashing import digest
from freshgraph.ledger.batches import Batch, Batches
from freshgraph.ledger.draft import Draft, transact
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.reviews import Review, close_reviews, list_reviews, record_reviews
from freshgraph.results import RunResult

log = logging.getLogger(__name__)


def commit_batch(
    ledger: Ledger,
    engine: Engine,
    config: ProjectConfig,
    source: str,
    batch_id: str | None,
    *,
    approved_by: str | None = None,
    before: Sequence[Batch] = (),
) -> RunResult:
    """Raises BatchHeld. An approval covers only the config under which the batch was held."""
    batches = Batches(ledger.storage, source)
    mapping = config.mapping(source)
    settings = digest(config.settings.base + mapping.model_dump_json(exclude=_HARMLESS, exclude_defaults=True))
    review_id = hold_id(source, batch_id or settings)

    def change(draft: Draft) -> tuple[Applied, list[Review]]:
        if batch_id and (earlier := earlier_result(draft, source, batch_id)):
            return Applied(earlier), []
        batch = batches.get(batch_id) if batch_id else None
        if batch_id and not batch:
            raise UsageError(
                f"The batch {batch_id} of {source} was rejected, or a later read took its place. "
                "To read the source again in Airflow, clear the whole run."
            )
        holds = list_reviews(draft, [source], Sql("kind = 'batch' AND status = 'open'"))
        this = next((hold for hold in holds if hold.id == review_id), None)
        applied = apply_batch(draft, config, source, batch, batches, before)
        if approved_by and this and this.detail["settings"] == settings:
            applied.objections = []
        if applied.objections:
            draft.reset()
            _hold(draft, source, review_id, batch, settings, applied)
        elif this:
            close_reviews(
                draft, source, "approved" if approved_by else "resolved", sql("id = $id", id=review_id), approved_by
            )
        if replaced := [
            hold for hold in holds if hold is not this and any(_replaces(b, hold) for b in (*before, batch))
        ]:
            close_reviews(draft, source, "resolved", sql("id IN $ids", ids=[hold.id for hold in replaced]))
        if mapping.extract.mode == "cdc":
            check_gaps(draft, source)
        return applied, replaced

    applied, replaced = transact(ledger, engine, change)
    for hold in replaced:
        if hold.detail["batch"]:
            batches.delete(hold.detail["batch"])
    if applied.objections:
        raise BatchHeld(held_message(source, applied, review_id))
    for done in filter(None, [*(each.id for each in before), batch_id]):
        batches.delete(done)
    for bad_row in applied.bad_rows:
        log.warning("%s", bad_row)
    if rejected := applied.result.sources[source].rejected:
        log.warning("%s: %d bad row(s); the rest went on. See `freshgraph review list`.", source, rejected)
    return applied.result


_HARMLESS = {
    "schedule",
    "reconcile",
    "repair",
    "alerts",
    "freshness",
    "description",
    "owner",
    "tags",
    "guards",
    "catalog",
}


def hold_id(source: str, batch_id: str) -> str:
    return digest(f"{source}/{batch_id}")[:24]


def held_message(source: str, applied: Applied, review_id: str | None) -> str:
    lines = [
        f"{source}: the batch is held, and the graph is unchanged.",
        *applied.objections,
        *applied.bad_rows,
    ]
    if review_id:
        lines.append(
            f"If the source is wrong, mend it and run again. If it is right: freshgraph review approve {review_id}"
        )
    return "\n  ".join(lines)


def _hold(draft: Draft, source: str, review_id: str, batch: Batch | None, settings: str, applied: Applied) -> None:
    detail = {
        "batch": batch and batch.id,
        "covers": _covers(batch),
        "read_at": batch and batch.read_at.isoformat(),
        "settings": settings,
        # Backfills and first loads page nobody.
        "alerting": bool(draft.state(source).rendering) and not (batch and batch.backfill and not batch.by_hand),
        "would_add": applied.result.added,
        "would_remove": applied.result.removed,
        "counts": vars(applied.result.sources[source]),
        "bad_rows": applied.bad_rows,
    }
    row = sql(
        "SELECT $id AS id, 'batch' AS kind, 'open' AS status, $place AS place, $cause AS cause, $detail AS detail",
        id=review_id,
        place=batch.label if batch else f"{source} mapping",
        cause=" ".join(applied.objections),
        detail=json.dumps(detail),
    )
    record_reviews(draft, source, row)
    draft.summary = f"{source}: batch held"


def _covers(batch: Batch | None) -> str | None:
    """Equal for two batches when the later one makes the earlier one needless."""
    if batch is None:
        return "mapping"
    if batch.mapping.extract.mode == "snapshot":
        return str(batch.day or batch.read_at.date())
    return None if batch.backfill else "since the watermark"


def _replaces(batch: Batch | None, hold: Review) -> bool:
    if hold.detail["covers"] == "mapping":
        return True
    if batch is None or hold.detail["covers"] is None or hold.detail["covers"] != _covers(batch):
        return False
    return datetime.fromisoformat(hold.detail["read_at"]) < batch.read_at
