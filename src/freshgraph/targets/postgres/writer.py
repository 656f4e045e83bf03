"""Writes the timeline, or what has changed in it, into Postgres. A load is one transaction, marker and all."""

import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

from freshgraph import progress
from freshgraph.engine.sql import Sql, all_of, joined, steps_beside
from freshgraph.resolve.kinds import all_kinds
from freshgraph.results import LoadResult
from freshgraph.targets.postgres.layout import TABLES, Table, create_indexes, create_missing, existing
from freshgraph.targets.postgres.store import PostgresTarget
from freshgraph.targets.protocol import Load, Marker
from freshgraph.targets.standing import Standing
from freshgraph.temporal.plain import TABLE_OF, plain_rows
from freshgraph.temporal.timeline import erases_midway, timeline_changes, whole_timeline

STEPS = steps_beside(__file__)
FILES_AHEAD = 8
Statement = Callable[[], None]
"""Its rows are already in a file, so it needs nothing more of the engine."""


class TimelineWriter:
    def __init__(self, standing: Standing, target: PostgresTarget) -> None:
        self.standing, self.target, self.session = standing, target, target.session
        self.draft, self.engine, self.ledger = standing.draft, standing.draft.engine, standing.ledger
        self.disowned = False
        self.new_tables: list[Table] = []
        self.added = self.removed = 0

    def disown(self) -> None:
        """Readers keep what is there until the load that replaces it commits."""
        self.disowned = True

    def resume(self) -> Load | None:
        return None

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self.session.transaction():
            with progress.step(f"Waiting for {self.standing.name}"):
                self.session.run(STEPS["take_turn"], lock=f"freshgraph {self.session.schema}")
            yield

    def write(self) -> Load | Marker:
        """Goes by every generation, since one that changes no quad can still change a timeline."""
        standing, head = self.standing, self.draft.head
        marker = None if self.disowned else standing.checked_marker()
        self.new_tables = create_missing(self.session, existing(self.session))
        if marker is None or self.new_tables:
            rebuilt = True
        elif marker.generation >= head.generation:
            return marker
        else:
            later = [self.ledger.manifest(number) for number in range(marker.generation + 1, head.generation + 1)]
            if not (rebuilt := standing.needs_rebuild(marker, later) or erases_midway(self.draft, later)):
                self._write(self._changes(marker.generation))
        if rebuilt:
            self._rebuild()
        result = LoadResult(standing.name, head.published, self.added, self.removed, rebuilt)
        return Load(standing.marker_at(head.generation), result)

    def finish(self, load: Load) -> None:
        self.target.mark(load.goal, self._clocks())

    def _rebuild(self) -> None:
        # TRUNCATE would be quicker, but locks readers out until the commit.
        for table in TABLES:
            self.session.run("DELETE FROM $schema.$table", table=Sql(table.name))
        self._write(self._everything())
        with progress.step(f"{self.standing.name}: indexing"):
            self.session.run(STEPS["room_to_sort"])
            for table in self.new_tables:
                create_indexes(self.session, table)
            for table in TABLES:
                self.session.run("ANALYZE $schema.$table", table=Sql(table.name))

    def _write(self, statements: Iterator[Statement]) -> None:
        """Postgres runs them in order, while the rows of the next are worked out."""
        with ThreadPoolExecutor(1) as pool, progress.counted(f"{self.standing.name}: writing rows") as count:
            queued: deque[Future[None]] = deque()
            try:
                for statement in statements:
                    queued.append(pool.submit(statement))
                    while queued and (queued[0].done() or len(queued) > FILES_AHEAD):
                        queued.popleft().result()
                    count(self.added + self.removed - count.done)
                for each in queued:
                    each.result()
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self.session.cancel()
                raise

    def _everything(self) -> Iterator[Statement]:
        for rows in whole_timeline(self.draft):
            self.engine.table("new_rows", rows)
            yield from self._insertions(Sql("FROM new_rows"))

    def _changes(self, since: int) -> Iterator[Statement]:
        self.session.run(STEPS["by_index"])
        self.engine.table("cleared", "SELECT '' AS entity WHERE false")
        for was, now in timeline_changes(self.draft, since):
            changed = self.engine.table("row_changes", STEPS["difference"], was=was, now=now)
            yield from self._clearings()
            if changed:
                yield from self._amendments("gone")
                yield from self._amendments("ends")
                yield from self._insertions(Sql("FROM row_changes WHERE change = 'new'"))
        yield from self._clearings()
        yield from self._unlinkings()

    def _insertions(self, rows: Sql) -> Iterator[Statement]:
        for table in self._tables_of(rows):
            if file := self._file(plain_rows(table.name, rows), joined(table.columns)):
                yield partial(self._insert, table, file)

    def _amendments(self, change: str) -> Iterator[Statement]:
        """`change` names the rows of `row_changes`, and the step that applies them."""
        rows = Sql(f"FROM row_changes WHERE change = '{change}'")
        for table in self._tables_of(rows):
            columns = joined(["entity", *table.identity, "valid_from", "valid_to"])
            if file := self._file(plain_rows(table.name, rows), columns):
                # Only `=` can use an index, which keeps the planner to the one on the entity.
                indexed = ["entity", "valid_from"] if table.always_dated else ["entity"]
                same = all_of(
                    f"t.{each} {'=' if each in indexed else 'IS NOT DISTINCT FROM'} s.{each}"
                    for each in ("entity", "valid_from", *table.identity)
                )
                yield partial(self._amend, table, file, columns, [(STEPS[change], table.name, same)])

    def _clearings(self) -> Iterator[Statement]:
        """Of the entities that are written afresh, and have not been cleared yet."""
        if file := self._file(Sql(STEPS["uncleared"]), Sql("entity")):
            self.engine.table("cleared", "SELECT DISTINCT entity FROM restated")
            steps = [(STEPS["gone"], table.name, Sql("t.entity = s.entity")) for table in TABLES]
            yield partial(self._amend, TABLES[0], file, Sql("entity"), steps)

    def _unlinkings(self) -> Iterator[Statement]:
        """An id that an erasure has left with no entity goes from other entities' rows too."""
        if file := self._file(Sql("SELECT entity[2 : -2] AS entity FROM erased"), Sql("entity")):
            ends = {"relationships": "object", "aliases": "alias"}
            steps = [(STEPS["unlink"], table, Sql(f"t.{column} = s.entity")) for table, column in ends.items()]
            yield partial(self._amend, TABLES[0], file, Sql("entity"), steps)

    def _tables_of(self, rows: Sql) -> list[Table]:
        with self.engine.on_worker():
            names = {TABLE_OF[what] for (what,) in self.engine.rows(f"SELECT DISTINCT what FROM ({rows})")}
        return [table for table in TABLES if table.name in names]

    def _file(self, rows: Sql, columns: Sql) -> Path | None:
        """In order of entity, so that an entity's rows share a page and an index is walked once."""
        file = self.engine.scratch / f"{uuid.uuid4().hex}.csv"
        with self.engine.on_worker():
            if self.engine.value(STEPS["to_file"], rows=rows, columns=columns, file=file):
                return file
        file.unlink(missing_ok=True)
        return None

    def _insert(self, table: Table, file: Path) -> None:
        # Rows of a table that nobody can see yet can be frozen now, which spares rewriting every page later.
        freeze = table in self.new_tables
        self.added += self.session.copy(
            file, STEPS["insert"], table=Sql(table.name), columns=joined(table.columns), freeze=freeze
        )
        file.unlink()

    def _amend(self, like: Table, file: Path, columns: Sql, steps: list[tuple[str, str, Sql]]) -> None:
        """Each step is a statement, its table, and how that joins the file's rows."""
        self.session.run(STEPS["stage"], table=Sql(like.name), columns=columns)
        self.session.copy(file, "COPY pg_temp.staged FROM STDIN (FORMAT csv)")
        for statement, table, same in steps:
            self.removed += self.session.run(statement, table=Sql(table), same=same).rowcount
        self.session.run("DROP TABLE pg_temp.staged")
        file.unlink()

    def _clocks(self) -> dict[str, datetime]:
        return {
            self.standing.names.entities(kind.name): kind.state.clock
            for kind in all_kinds(self.draft)
            if kind.state.clock and any(each.mapping.time_columns for each in kind.renderings.values())
        }
