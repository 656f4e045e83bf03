"""Tables whose rows can be replaced: the first file has each key once, and later files override it."""

from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.ledger.draft import Draft, merge_start
from freshgraph.ledger.manifest import Segment
from freshgraph.ledger.tables import KEYS, no_rows


class Keyed:
    def __init__(self, draft: Draft, owner: str, table: str, texts: list[str] | None = None) -> None:
        """`texts` are further columns, which every file has."""
        self.draft, self.owner, self.table, self.key = draft, owner, table, Sql(KEYS[table])
        extra = (f"CAST(NULL AS VARCHAR) AS {name}" for name in texts or ())
        self._none = Sql(f"SELECT {joined(['*', *extra])} FROM ({no_rows(table)})")

    @property
    def segments(self) -> list[Segment]:
        return self.draft.segments(self.owner, self.table)

    @property
    def rows(self) -> Sql:
        if not self.segments:
            return Sql(f"({self._none})")
        first, *later = self.segments
        if not later:
            return Sql(f"(FROM {self.draft.read([first])})")
        return sql(
            "(FROM $first AS first ANTI JOIN $later AS later USING ($key)"
            " UNION ALL BY NAME SELECT * EXCLUDE (_gone) FROM ($latest) WHERE NOT _gone)",
            first=self.draft.read([first]),
            later=self.draft.read(later),
            key=self.key,
            latest=self._latest(later),
        )

    def put(self, rows: Sql, gone: Sql | None = None) -> None:
        """`gone` has the keys of rows to remove."""
        if not self.segments:
            return self.replace(rows)
        changes = f"SELECT *, false AS _gone FROM ({self._none} UNION ALL BY NAME ({rows}))"
        if gone:
            changes += f" UNION ALL BY NAME SELECT {self.key}, true AS _gone FROM ({gone})"
        self.draft.append(self.owner, self.table, Sql(changes))
        first, *later = segments = self.segments
        if (start := merge_start(segments)) == 0 or sum(each.rows for each in later) > max(first.rows // 4, 10_000):
            self.replace(Sql(f"FROM {self.rows}"))
        elif start:
            merged = self._latest(segments[start:])
            self.draft.state(self.owner).tables[self.table] = segments[:start]
            self.draft.append(self.owner, self.table, merged)

    def replace(self, rows: Sql) -> None:
        self.draft.state(self.owner).tables[self.table] = []
        # Every run scans this file several times, so it is quick to read rather than small.
        self.draft.append(self.owner, self.table, Sql(f"{self._none} UNION ALL BY NAME ({rows})"), codec="lz4")

    def _latest(self, segments: list[Segment]) -> Sql:
        last = f"QUALIFY file_index = max(file_index) OVER (PARTITION BY {self.key})" if segments[1:] else ""
        return Sql(f"FROM {self.draft.read(segments)} {last}")
