"""Checkpoints, and the removal of files that nothing needs. No statement, review or finding is ever removed."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql
from freshgraph.ledger.batches import Batches
from freshgraph.ledger.draft import Draft, transact
from freshgraph.ledger.history import checkpoint
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.manifest import Manifest
from freshgraph.ledger.reviews import list_reviews

GRACE = timedelta(days=7)


@dataclass(frozen=True)
class Upkeep:
    checkpointed: list[str]
    batches_expired: int
    files_removed: int


def maintain(ledger: Ledger, engine: Engine, grace: timedelta = GRACE) -> Upkeep:
    """`grace` is how long a reader or a paused run may go on using a file that the ledger has moved on from."""
    sources = list(ledger.head().sources)
    checkpointed = [name for name in sources if transact(ledger, engine, lambda d, s=name: _checkpoint(d, s))]  # type: ignore[misc]
    cutoff = datetime.now(UTC) - grace
    with ledger.storage.lock("writer.lock"):
        expired = _expire_batches(Draft(ledger, engine), cutoff)
    then = ledger.manifest(ledger.generation_at(cutoff, ledger.head()))
    return Upkeep(checkpointed, expired, remove_superseded(ledger, then) + _expire_receipts(ledger, cutoff))


def _checkpoint(draft: Draft, source: str) -> bool:
    """Only once a tenth of the rows are new, so that rewriting them is paid for by the changes."""
    state = draft.state(source)
    base, *tail = [segment.rows for segment in state.tables.get("rows", ())] or [0]
    if not state.rendering or not tail or sum(tail) * 10 < base:
        return False
    checkpoint(draft, state.rendering)
    draft.summary = f"{source}: checkpoint"
    return True


def _expire_batches(draft: Draft, cutoff: datetime) -> int:
    """Those that a killed or abandoned run left. Its rows come again, since no watermark moved for them."""
    storage, expired = draft.ledger.storage, 0
    for source in storage.children("batches"):
        batches = Batches(storage, source)
        holds = list_reviews(draft, [source], Sql("kind = 'batch' AND status = 'open'"))
        for batch_id in set(batches.begun_before(cutoff)) - {hold.detail["batch"] for hold in holds}:
            batches.delete(batch_id)
            expired += 1
    return expired


def remove_superseded(ledger: Ledger, then: Manifest) -> int:
    """A file that is no newer than this manifest, and that it does not name, no later one names."""
    storage, removed = ledger.storage, 0
    for source in storage.children("sources"):
        segments = [each for table in ledger.state(then, source).tables.values() for each in table]
        segments += [each for sweep in ledger.health(then, source).sweeps for each in sweep.findings]
        needed = {*(each.get(source) for each in (then.sources, then.entities, then.health))}
        for manifest in map(ledger.manifest, ledger.state(then, source).configs):
            needed.add(manifest.sources.get(source) or manifest.entities.get(source))
        needed |= {segment.path for segment in segments}
        for folder in storage.children(f"sources/{source}"):
            for name in storage.children(f"sources/{source}/{folder}"):
                path = f"sources/{source}/{folder}/{name}"
                if name[:12].isdigit() and int(name[:12]) <= then.generation and path not in needed:
                    storage.delete(path)
                    removed += 1
    return removed


def _expire_receipts(ledger: Ledger, cutoff: datetime) -> int:
    storage, removed = ledger.storage, 0
    for target in storage.children("loads"):
        for day in storage.children(f"loads/{target}"):
            if day < str(cutoff.date() - timedelta(days=1)):
                removed += len(storage.children(f"loads/{target}/{day}"))
                storage.delete(f"loads/{target}/{day}")
    return removed
