"""The next generation, while it is being worked out. Nothing reaches the ledger before `commit`."""

import copy
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from freshgraph.engine.duck import Engine, parquet
from freshgraph.engine.sql import Sql, all_of, sql
from freshgraph.hashing import checksum
from freshgraph.ledger.health import Health
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.manifest import ENTITY, Manifest, Segment, SourceState, Stored
from freshgraph.ledger.tables import BY_KEY, COLUMNS, STATED, no_rows

MAX_SEGMENTS = 8


class Draft:
    """Also serves readers, as a consistent view of the ledger's head."""

    as_of: datetime | None = None
    """The valid time that is being looked at, if not the present."""
    known: int | None = None
    """The last generation that counts, if not all do."""

    def __init__(self, ledger: Ledger, engine: Engine, head: Manifest | None = None) -> None:
        self.ledger = ledger
        self.engine = engine
        self.head = head or ledger.head()
        self.generation = self.head.generation + 1
        self.now = datetime.now(UTC)
        self.summary = ""
        self.reset()

    def reset(self) -> None:
        """Forget every change made so far."""
        self.bases = list(self.head.bases)
        self.changes: list[Segment] = []
        self.concerned: list[Segment] = []
        """What becomes the manifest's `touched`."""
        self._states: dict[str, SourceState] = {}
        self._healths: dict[str, Health] = {}
        self.commit_times: dict[str, list[tuple[float, int]]] = {}
        self._staged: dict[str, Path] = {}
        self.touched: dict[str, list[Segment]] = {}
        """By source, the keys whose entities `settle` has yet to work out."""
        self.snapshots_at: dict[str, datetime] = {}
        """The time of a snapshot that is being applied, until it is in the source's `batches`."""
        self.snapshots_gone: dict[str, datetime] = {}
        """The time of one that is being rolled back."""
        self.settled: Draft | None = None
        """What `settle` compares with, if not the head."""

    def fork(self) -> Draft:
        """A copy that later changes to this one leave alone."""
        twin = copy.copy(self)
        for name in ("bases", "changes", "concerned", "_states", "_healths", "commit_times", "touched", "snapshots_at"):
            setattr(twin, name, copy.deepcopy(getattr(self, name)))
        return twin

    def return_to(self, fork: Draft) -> None:
        vars(self).update(vars(fork.fork()))

    @property
    def sources(self) -> list[str]:
        """Those that have been run, in this draft too."""
        new = (name for name, state in self._states.items() if state.rendering)
        return sorted({*self.head.sources, *new})

    def state(self, source: str) -> SourceState:
        if source not in self._states:
            self._states[source] = self.ledger.state(self.head, source)
        return self._states[source]

    def health(self, source: str) -> Health:
        if source not in self._healths:
            self._healths[source] = self.ledger.health(self.head, source)
        return self._healths[source]

    def segments(self, source: str, *tables: str) -> list[Segment]:
        return [segment for table in tables for segment in self.state(source).tables.get(table, ())]

    def scan(self, source: str, *tables: str, cells: list[str] | None = None, everything: bool = False) -> Sql:
        """The rows of tables with the same columns. A cell column that a file lacks is NULL.

        With `everything`, also those that were rolled back or are not known yet.
        """
        query = no_rows(tables[0], cells)
        if segments := self.segments(source, *tables):
            counting = [] if everything else list(self._counting(source, tables[0]))
            where = f"WHERE {all_of(counting)}" if counting else ""
            query = Sql(f"{query} UNION ALL BY NAME SELECT * FROM {self.read(segments)} {where}")
        return Sql(f"({query})")

    def _counting(self, source: str, table: str) -> Iterator[str]:
        numbered = "_generation" in COLUMNS[table]
        if numbered and self.known is not None:
            yield f"_generation <= {self.known}"
        loads = self.state(source).rolled_back if table in STATED else []
        if snapshots := [each.read_at for each in loads if each.read_at]:
            yield sql("coalesce(_read_at NOT IN $snapshots, true)", snapshots=snapshots)
        if numbered and (others := [each.generation for each in loads if not each.read_at]):
            yield sql("_generation NOT IN $others", others=others)

    def concern(self, records: Sql, *, restate: bool = False) -> None:
        """Note (source, _key) for the targets that keep timelines."""
        noted = sql("SELECT DISTINCT source, _key, $restate AS restate FROM ($all)", all=records, restate=restate)
        self.concerned += self.write("touched", noted)

    def read(self, segments: list[Segment]) -> Sql:
        unstaged = [each for each in segments if each.path not in self._staged]
        stored = self.ledger.local(unstaged, self.engine.scratch) if unstaged else {}
        return parquet([self._staged.get(each.path) or stored[each.path] for each in segments])

    def write(self, folder: str, query: Sql, codec: str = "zstd", *, indexed: bool = False) -> list[Segment]:
        """The query's rows as a new segment, or none if it has no rows."""
        name = f"{self._new_name()}.parquet"
        file = self.engine.scratch / name
        rows = self.engine.write_parquet(query, file, codec, indexed=indexed)
        if not rows:
            file.unlink()
            return []
        self._staged[f"{folder}/{name}"] = file
        return [Segment(path=f"{folder}/{name}", rows=rows, sha256=checksum(file))]

    def append(self, source: str, table: str, query: Sql, codec: str = "zstd") -> None:
        if written := self._write_table(source, table, query, codec):
            self.state(source).tables.setdefault(table, []).extend(written)

    def _write_table(self, source: str, table: str, query: Sql, codec: str = "zstd") -> list[Segment]:
        if table not in BY_KEY:
            return self.write(f"sources/{source}/{table}", query, codec)
        # Every snapshot is compared with all the rows, while a version is looked up.
        rendering = self.state(source).rendering
        indexed = table != "rows" or bool(rendering and rendering.mapping.extract.versioned)
        return self.write(f"sources/{source}/{table}", Sql(f"FROM ({query}) ORDER BY _key"), codec, indexed=indexed)

    def rewrite(self, source: str, table: str, holds: Callable[[Sql], Sql], without: Callable[[Sql], Sql]) -> None:
        """Replace each of a table's files that `holds` finds any row in. Both take the file's rows."""
        if table in (tables := self.state(source).tables):
            tables[table] = self.rewritten(tables[table], holds, without, partial(self._write_table, source, table))

    def rewritten(
        self,
        segments: list[Segment],
        holds: Callable[[Sql], Sql],
        without: Callable[[Sql], Sql],
        write: Callable[[Sql], list[Segment]],
    ) -> list[Segment]:
        kept = []
        for segment in segments:
            rows = self.read([segment])
            found = self.engine.rows(f"SELECT 1 FROM ({holds(rows)}) LIMIT 1")
            kept += write(without(rows)) if found else [segment]
        return kept

    def count(self, changes: list[Segment]) -> tuple[int, int]:
        """How many quads they add, and remove."""
        counts = "SELECT count(*) FILTER (added), count(*) FILTER (NOT added) FROM $changes"
        return self.engine.rows(counts, changes=self.read(changes))[0] if changes else (0, 0)

    def merge_small_segments(self, source: str, table: str) -> None:
        """Keeps the number of files bounded, while a row is rewritten only a logarithmic number of times."""
        segments = self.state(source).tables[table]
        if (start := merge_start(segments)) is not None:
            merged = Sql(f"SELECT * FROM {self.read(segments[start:])}")
            segments[start:] = self._write_table(source, table, merged)

    def commit(self) -> bool:
        """False if another writer got there first."""
        assert not self.touched, "entities must be settled first"
        ledger, head, storage = self.ledger, self.head, self.ledger.storage
        states = {name: state for name, state in self._states.items() if state != ledger.state(head, name)}
        healths = {name: health for name, health in self._healths.items() if health != ledger.health(head, name)}
        if not (states or healths or self.changes):
            return True
        kept = [*self.changes, *self.concerned]
        kept += [each for health in healths.values() for s in health.sweeps for each in s.findings]
        for source, state in states.items():
            if state.config != ledger.state(head, source).config:
                state.configs.append(self.generation)
            for table in state.tables:
                self.merge_small_segments(source, table)
                kept += self.segments(source, table)
        written = [segment.path for segment in kept if segment.path in self._staged]

        def stored(folder: str, source: str, document: Stored) -> str:
            written.append(name := f"sources/{source}/{folder}/{self._new_name()}.json")
            storage.create(name, document.model_dump_json(exclude_defaults=True, exclude_computed_fields=True).encode())
            return name

        try:
            for name in written:
                storage.take(self._staged[name], name)
            new_states = {name: stored("state", name, state) for name, state in states.items()}
            new_healths = {name: stored("health", name, health) for name, health in healths.items()}
        except OSError:
            # On a full disk, what was written in vain would take the room that the next run needs.
            self._discard(written)
            raise
        paths = head.sources | head.entities | new_states
        manifest = Manifest(
            generation=self.generation,
            parent_hash=self.ledger.hash_of(self.head.generation),
            committed_at=datetime.now(UTC),
            summary=self.summary,
            bases=self.bases,
            sources={name: path for name, path in paths.items() if not name.startswith(ENTITY)},
            entities={name: path for name, path in paths.items() if name.startswith(ENTITY)},
            health=head.health | new_healths,
            commit_times=self.commit_times,
            changes=self.changes,
            touched=self.concerned,
            previous_change=self.head.published,
        )
        if self.ledger.append(manifest):
            return True
        self._discard(written)
        return False

    def _discard(self, names: list[str]) -> None:
        for name in names:
            self.ledger.storage.delete(name)

    @property
    def published(self) -> int:
        return self.generation if self.changes else self.head.published

    def _new_name(self) -> str:
        """It starts with the generation, which tells a file's age and orders changes."""
        return f"{self.generation:012d}-{uuid.uuid4().hex[:12]}"


def merge_start(segments: list[Segment]) -> int | None:
    """Where the run of small segments at the end begins, if there are too many segments."""
    if len(segments) <= MAX_SEGMENTS:
        return None
    start = len(segments) - 2
    while start > 0 and segments[start - 1].rows <= 2 * sum(segment.rows for segment in segments[start:]):
        start -= 1
    return start


def transact[T](ledger: Ledger, engine: Engine, change: Callable[[Draft], T]) -> T:
    """Commit a change, working it out again if it loses a race. The lock only saves that wasted work."""
    with ledger.storage.lock("writer.lock"):
        while True:
            draft = Draft(ledger, engine)
            outcome = change(draft)
            if draft.commit():
                return outcome
