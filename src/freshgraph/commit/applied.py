"""What a source's state keeps of the batches that have been applied to it."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime

from freshgraph.compiler.eras import in_era
from freshgraph.engine.sql import sql
from freshgraph.instants import epoch_seconds
from freshgraph.ledger.batches import Batch
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import SourceState
from freshgraph.ledger.tables import no_rows
from freshgraph.quadify.intake import Rank
from freshgraph.results import RunResult, SourceCounts


@dataclass
class Applied:
    result: RunResult
    objections: list[str] = field(default_factory=list)
    """Why the draft must not be committed without approval."""
    bad_rows: list[str] = field(default_factory=list)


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


def snapshot_rank(state: SourceState, at: datetime, read_at: datetime) -> Rank:
    return Rank(in_era(epoch_seconds(at), state.era), read_at, max(at, state.era_began or at))


def begin_era(state: SourceState, at: datetime) -> None:
    state.era, state.era_began, state.watermark = state.era + 1, at, None


def advance_watermark(state: SourceState, batch: Batch) -> None:
    old, new = state.watermark, batch.watermark
    if new and old and (old.reading, old.is_instant) == (new.reading, new.is_instant):
        state.watermark = max(old, new, key=lambda each: each.value)
    elif new and batch.whole:
        state.watermark = new
