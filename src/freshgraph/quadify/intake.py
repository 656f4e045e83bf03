"""What the snapshot, watermark and event steps have in common.

Each leaves three relations: `fresh`, the statements to store; `affected`, the keys whose quads may change; and
`known`, the stored statements of at least those keys.
"""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from freshgraph.compiler.cells import STOPPED, cell_column
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, any_of
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.tables import no_rows


@dataclass(frozen=True)
class Loss:
    """How much of something would go."""

    what: str
    going: int
    of: int


@dataclass(frozen=True)
class Rank:
    """A snapshot's place among the others. A second read of one date ranks just above the first."""

    version: Decimal
    read_at: datetime
    at: datetime


@dataclass(frozen=True)
class Intake:
    affected: int = 0
    stale: int = 0
    reread: int = 0
    late: bool = False
    """Whether a snapshot that ranks higher was already applied."""
    rank: Rank | None = None
    losses: list[Loss] = field(default_factory=list)
    """What a late snapshot takes out of history. The losses of `current` are measured on its quads."""


def cells_differ(columns: list[str], left: str, right: str) -> Sql:
    pairs = ((f"{left}.{cell_column(column)}", f"{right}.{cell_column(column)}") for column in columns)
    return any_of(
        f"{a}.text IS DISTINCT FROM {b}.text OR {a}.kind <> {b}.kind"
        f" AND ({a}.text IS NOT NULL OR {a}.kind >= {STOPPED} OR {b}.kind >= {STOPPED})"
        for a, b in pairs
    )


def take_nothing(draft: Draft, rendering: Rendering) -> Intake:
    for name in ("fresh", "known", "affected"):
        draft.engine.table(name, no_rows("rows", rendering.mapping.columns))
    return Intake()
