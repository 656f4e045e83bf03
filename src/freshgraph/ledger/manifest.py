"""The ledger's JSON documents. A change to these, or to a table's columns, needs a new FORMAT and a migration."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, ConfigDict

from freshgraph.compiler.rendering import Rendering
from freshgraph.config.rules import Rules

FORMAT = 1
ENTITY = "entity."
STEWARDS = ENTITY + ".stewards"
ERASURES = ENTITY + ".erasures"
ERASURE_SECRET = "erasure.key"


class Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Segment(Stored):
    """One Parquet file, named from the ledger's root."""

    path: str
    rows: int
    sha256: str

    @property
    def generation(self) -> int:
        """The one that wrote it."""
        return int(self.path.rpartition("/")[2][:12])


class Watermark(Stored):
    value: Decimal
    """A number, or an instant in epoch seconds."""
    is_instant: bool
    reading: str
    """The signature of what was read. Under any other, the source is read again from the start."""


class Learning(Stored):
    model: dict[str, Any] | None
    records: list[int]
    """How many each side had to learn from."""


class RolledBack(Stored):
    """A load whose statements no longer count."""

    generation: int
    read_at: datetime | None
    """A snapshot's, which all that it says carries, whichever generation stored that."""
    by: int
    """The generation that rolled it back."""
    columns: list[str]
    """Those that it stored."""
    restored_by: int | None = None


class SourceState(Stored):
    rendering: Rendering | None = None
    tables: dict[str, list[Segment]] = {}
    horizon: date | None = None
    """Versions from this day on, and the one before them, are in `rows`; older ones may be in `archive`."""
    era: int = 0
    """Goes up when versions start afresh, as after `retire`. Every version of a later era ranks higher."""
    era_began: datetime | None = None
    watermark: Watermark | None = None
    records: int = 0
    values: dict[str, int] = {}
    """How many quads each predicate has in `current`."""
    retired: bool = False
    open_reviews: dict[str, int] = {}
    """How many of each kind."""
    last_read_at: datetime | None = None
    """When the last batch that was applied, other than a backfill's, was read."""
    last_snapshot_at: datetime | None = None
    """The time or date that the newest snapshot stands for."""
    daily: dict[date, tuple[int, int]] = {}
    """For recent days, how many new versions regular runs brought, and how many of those were stale."""
    rules: Rules | None = None
    """In the state of an entity, which is kept like a source's."""
    learned: dict[str, Learning] = {}
    """By the digest of each `learn:` rule."""
    numbered: int = 0
    """How many members an entity's table has."""
    clock: datetime | None = None
    """The valid time that an entity's part of `current` stands at."""
    configs: list[int] = []
    """The generations that changed the rendering or the rules. Their states are kept for good."""
    rolled_back: list[RolledBack] = []
    erased_in: int = 0
    """In the state of ERASURES, the generation of the last one."""
    erased_from: list[str] = []
    """There too, the sources that have had any."""
    secret_digest: str = ""
    """There too, what tells this ledger's ERASURE_SECRET from any other."""

    @property
    def config(self) -> object:
        rendering = self.rendering
        return rendering and (rendering.signature, rendering.mapping.primary_key, rendering.mapping.columns), self.rules


class Manifest(Stored):
    format: int = FORMAT
    generation: int = 0
    parent_hash: str = ""
    committed_at: datetime | None = None
    summary: str = ""
    bases: list[str] = []
    """Every base that the project has had, the present one last."""
    sources: dict[str, str] = {}
    """The path of each source's state."""
    entities: dict[str, str] = {}
    """The path of the state of each entity that has had rules or decisions, under `entity.NAME`, of STEWARDS
    and of ERASURES."""
    health: dict[str, str] = {}
    """The path of each source's sweeps and alerts."""
    commit_times: dict[str, list[tuple[float, int]]] = {}
    """For a regular run's source, (when it committed them in epoch seconds, number of facts)."""
    changes: list[Segment] = []
    """The quads that this generation adds and removes."""
    touched: list[Segment] = []
    """(source, _key, restate) for the records whose timelines it may change. `restate` asks to write them afresh."""
    purged: bool = False
    """It erased something, and its changes no longer say what, so a store that is further behind is rebuilt."""
    previous_change: int = 0
    """The last generation before this one that had any."""

    @property
    def published(self) -> int:
        """The generation that a store holds when it is up to date."""
        return self.generation if self.changes else self.previous_change
