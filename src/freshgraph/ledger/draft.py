"""The next generation, while it is being worked out. Nothing reaches the ledger before `commit`."""

import hashlib
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from freshgraph.engine.duck import Engine, parquet
from freshgraph.engine.sql import Sql
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.manifest import Manifest, Segment, SourceState
from freshgraph.ledger.tables import no_rows

MAX_SEGMENTS = 8
T = TypeVar("T")


class Draft:
    """Also serves readers, as a consistent view of the ledger's head."""

    def __init__(self, ledger: Ledger, engine: Engine) -> None:
        self.ledger = ledger
        self.engine = engine
        self.head = ledger.head()
        self.generation = self.head.generation + 1
        self.now = datetime.now(UTC)
        self.summary = ""
        self.reset()

    def reset(self) -> None:
        """Forget every change made so far."""
        self.bases = list(self.head.bases)
        self.changes: list[Segment] = []
        self._states: dict[str, SourceState] = {}
        self._staged: dict[str, Path] = {}

    def state(self, source: str) -> SourceState:
        if source not in self._states:
            self._states[source] = self.ledger.state(self.head, source)
        return self._states[source]

    def segments(self, source: str, *tables: str) -> list[Segment]:
        return [segment for table in tables for segment in self.state(source).tables.get(table, ())]

    def scan(self, source: str, *tables: str, cells: list[str] | None = None) -> Sql:
        """The rows of tables with the same columns. A cell column that a file lacks is NULL."""
        query = no_rows(tables[0], cells)
        if segments := self.segments(source, *tables):
            query = Sql(f"{query} UNION ALL BY NAME SELECT * FROM {self.read(segments)}")
        return Sql(f"({query})")

    def read(self, segments: list[Segment]) -> Sql:
        paths = [self._staged.get(each.path) or self.ledger.storage.path(each.path) for each in segments]
        for segment, path in zip(segments, paths, strict=True):
            if not path.exists():
                raise self.ledger.damaged(segment.path, "is missing")
        return parquet(paths)

    def write(self, folder: str, query: Sql) -> list[Segment]:
        """The query's rows as a new segment, or none if it has no rows."""
        name = f"{self.generation:012d}-{uuid.uuid4().hex[:12]}.parquet"
        file = self.engine.scratch / name
        rows = self.engine.write_parquet(query, file)
        if not rows:
            file.unlink()
            return []
        self._staged[f"{folder}/{name}"] = file
        with file.open("rb") as content:
            sha256 = hashlib.file_digest(content, "sha256").hexdigest()
        return [Segment(path=f"{folder}/{name}", rows=rows, sha256=sha256)]

    def append(self, source: str, table: str, query: Sql) -> None:
        if written := self.write(f"sources/{source}/{table}", query):
            self.state(source).tables.setdefault(table, []).extend(written)

    def merge_small_segments(self, source: str, table: str) -> None:
        """Keeps the number of files bounded, while a row is rewritten only a logarithmic number of times."""
        segments = self.state(source).tables[table]
        if (start := merge_start(segments)) is not None:
            merged = Sql(f"SELECT * FROM {self.read(segments[start:])}")
            segments[start:] = self.write(f"sources/{source}/{table}", merged)

    def commit(self) -> bool:
        """False if another writer got there first."""
        changed = [name for name, state in self._states.items() if state != self.ledger.state(self.head, name)]
        if not changed:
            return True
        storage, sources, kept = self.ledger.storage, dict(self.head.sources), list(self.changes)
        written = []
        for source in changed:
            for table in self.state(source).tables:
                self.merge_small_segments(source, table)
                kept += self.segments(source, table)
            sources[source] = f"sources/{source}/state/{self.generation:012d}-{uuid.uuid4().hex[:12]}.json"
            storage.create(sources[source], self.state(source).model_dump_json(exclude_defaults=True).encode())
            written.append(sources[source])
        for segment in kept:
            if segment.path in self._staged:
                storage.take(self._staged[segment.path], segment.path)
                written.append(segment.path)
        manifest = Manifest(
            generation=self.generation,
            parent_hash=self.ledger.hash_of(self.head.generation),
            committed_at=datetime.now(UTC),
            summary=self.summary,
            bases=self.bases,
            sources=sources,
            changes=self.changes,
            previous_change=self.head.published,
        )
        if self.ledger.append(manifest):
            return True
        for name in written:
            storage.delete(name)
        return False

    @property
    def published(self) -> int:
        return self.generation if self.changes else self.head.published


def merge_start(segments: list[Segment]) -> int | None:
    """Where the run of small segments at the end begins, if there are too many segments."""
    if len(segments) <= MAX_SEGMENTS:
        return None
    start = len(segments) - 2
    while start > 0 and segments[start - 1].rows <= 2 * sum(segment.rows for segment in segments[start:]):
        start -= 1
    return start


def transact(ledger: Ledger, engine: Engine, change: Callable[[Draft], T]) -> T:
    """Commit a change, working it out again if it loses a race. The lock only saves that wasted work."""
    with ledger.storage.lock("writer.lock"):
        while True:
            draft = Draft(ledger, engine)
            outcome = change(draft)
            if draft.commit():
                return outcome
