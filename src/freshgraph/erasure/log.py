"""Who erased how much, when and why. It holds nothing of the records."""

from dataclasses import dataclass
from datetime import datetime

from freshgraph.engine.sql import Sql, joined, literal
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.keyed import Keyed
from freshgraph.ledger.manifest import ERASURES


@dataclass(frozen=True)
class Erasure:
    id: str
    source: str
    erased_by: str
    erased_at: datetime
    reason: str
    records: int
    """With those of any source whose keys held an erased key."""
    versions: int
    referrers: int
    """Other records that lost a reference."""
    generation: int
    closed_at: datetime | None = None
    """When the last trace went. Until then a target has yet to be reached."""

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "open"


def list_erasures(draft: Draft) -> list[Erasure]:
    """The newest first."""
    rows = draft.engine.records(f"FROM {_table(draft).rows} ORDER BY generation DESC")
    return [Erasure(**row) for row in rows]


def record_erasure(draft: Draft, erasure: Erasure) -> None:
    _table(draft).put(Sql("SELECT " + joined(f"{literal(value)} AS {name}" for name, value in vars(erasure).items())))


def _table(draft: Draft) -> Keyed:
    return Keyed(draft, ERASURES, "erasures")
