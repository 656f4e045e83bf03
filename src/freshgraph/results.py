"""What runs report. `dataclasses.asdict` of each is the command line's JSON."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Syntax = Literal["nquads", "trig", "turtle", "jsonld"]


@dataclass
class SourceCounts:
    read: int = 0
    """Rows in the batch, empty ones aside."""
    changed: int = 0
    """Records that appeared, changed or returned in `current`; after a change of mapping, all live ones."""
    withdrawn: int = 0
    stale: int = 0
    """Late versions, which filled in history only."""
    rejected: int = 0
    """Rows set aside, and rows with a cell that does not fit its datatype."""


@dataclass(frozen=True)
class Change:
    """Of one field of an entity, or of the entity that a record belongs to. All are N-Triples terms."""

    subject: str
    predicate: str
    removed: list[str]
    added: list[str]


@dataclass
class RunResult:
    generation: int = 0
    """The newest generation that changed the graph."""
    added: int = 0
    removed: int = 0
    sources: dict[str, SourceCounts] = field(default_factory=dict)
    held: list[str] = field(default_factory=list)
    """A message for each batch that waits for review."""
    failed: list[str] = field(default_factory=list)
    """A message for each source or target that failed while the others went on."""
    skipped: list[str] = field(default_factory=list)
    """Dates for which a backfill found no file."""
    repaired: int = 0
    """Findings of a sweep that were mended."""
    lapsed: int = 0
    """Findings that were not, since their records had changed in the meantime."""
    moved: int = 0
    """Records that joined or left an entity."""
    asked: int = 0
    """Reviews opened for stewards, and for entities that break a shape."""
    decisions: list[str] = field(default_factory=list)
    """The ids of the stewards' decisions that it recorded."""
    erasures: list[str] = field(default_factory=list)
    """The ids of the erasures that it began."""
    preview: list[Change] = field(default_factory=list)
    """In a dry run, some of what would change."""

    def include(self, other: RunResult) -> None:
        self.generation = max(self.generation, other.generation)
        self.added += other.added
        self.removed += other.removed
        self.repaired += other.repaired
        self.lapsed += other.lapsed
        self.moved += other.moved
        self.asked += other.asked
        self.decisions += other.decisions
        for name, counts in other.sources.items():
            total = self.sources.setdefault(name, SourceCounts())
            for count, amount in vars(counts).items():
                setattr(total, count, getattr(total, count) + amount)


@dataclass(frozen=True)
class LoadResult:
    target: str
    generation: int
    added: int
    removed: int
    rebuilt: bool


@dataclass(frozen=True)
class Generation:
    generation: int
    committed_at: datetime | None
    summary: str
    changes: int
    """Quads added or removed."""


@dataclass(frozen=True)
class FileResult:
    records: int
    rejected: int


@dataclass(frozen=True)
class Added:
    source: str
    file: str
    mapping: str
    """The file's text."""
    unsure: list[str]
    quads: list[str]
    """Those of its first rows."""


@dataclass(frozen=True)
class Imported:
    files: dict[str, str]
    """Each with its text."""
    not_carried_over: list[str]


@dataclass(frozen=True)
class BundleResult:
    concepts: int
    regenerated: list[str]
    dirty: list[str]
    removed: list[str]


@dataclass
class CatalogResult:
    generation: int = 0
    partitions: dict[str, BundleResult] = field(default_factory=dict)
    sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each one's entry in the coverage manifest."""
    drift: dict[str, list[str]] = field(default_factory=dict)
    asked: int = 0
    failed: list[str] = field(default_factory=list)


def describe_fault(place: str, row: int, column: str | None, value: str | None, cause: str) -> str:
    cell = f", column {column} ({value[:60]!r})" if column and value else ""
    return f"{place}, row {row}{cell}: {cause}"


DRIFT = ("missing_in_graph", "missing_in_source", "different")


@dataclass(frozen=True)
class SweepCounts:
    """Records. The first three are drift; the last two are explained."""

    missing_in_graph: int = 0
    missing_in_source: int = 0
    different: int = 0
    by_policy: int = 0
    pending: int = 0
