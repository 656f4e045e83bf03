"""A snapshot, stored as its differences from the one before, wherever in the sequence it falls."""

from datetime import UTC

from freshgraph.compiler.cells import cell_column, cell_columns
from freshgraph.compiler.keys import unusable_in_key
from freshgraph.compiler.rendering import Rendering
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, joined, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import as_mapped, statements
from freshgraph.ledger.tables import no_rows
from freshgraph.quadify.intake import Intake, Loss, Rank, cells_differ, take_nothing

STEPS = steps_beside(__file__)
FEW_CELLS = 200_000


def snapshot_ranks(draft: Draft, source: str, after: Rank | None = None) -> list[Rank]:
    """The snapshots that rank above `after`, in order, or else only the highest."""
    rows = draft.engine.rows(
        "SELECT _version, _read_at, _at FROM $batches WHERE _version IS NOT NULL $rest",
        batches=draft.scan(source, "batches"),
        rest=Sql(
            f"AND (_version, _read_at) > {_pair(after)} ORDER BY 1, 2" if after else "ORDER BY 1 DESC, 2 DESC LIMIT 1"
        ),
    )
    return [Rank(version, read_at.replace(tzinfo=UTC), at.replace(tzinfo=UTC)) for version, read_at, at in rows]


def _pair(rank: Rank) -> Sql:
    return sql("($version, $read_at)", version=rank.version, read_at=rank.read_at)


def match_unkeyed(engine: Engine, mapping: Mapping) -> None:
    """Leaves `matches`: the statements in `timeline` that a row in `unkeyed` could be."""
    others = [
        f"if({unusable_in_key(mapping, c)}, NULL, {cell_column(c)}.text)"
        if c in mapping.key_columns
        else f"{cell_column(c)}.text"
        for c in mapping.columns
    ]
    engine.table(
        "matches",
        STEPS["matches"],
        filled=joined(f"{text} IS NOT NULL" for text in others),
        texts=joined(others),
        blanked=joined(f"CASE WHEN _filled[{n}] THEN {text} END" for n, text in enumerate(others, 1)),
    )


class Snapshot:
    """Takes in `good` and `set_aside` as the whole of a source at one rank."""

    def __init__(self, draft: Draft, rendering: Rendering, rank: Rank) -> None:
        self.draft, self.engine, self.rendering, self.rank = draft, draft.engine, rendering, rank
        self.mapping = rendering.mapping
        self.source = self.mapping.source_name
        self.later = snapshot_ranks(draft, self.source, after=rank)

    def take(self, said: Sql | None = None) -> Intake:
        """`said` gives the snapshot's statements, in place of the screened batch."""
        engine, columns = self.engine, self.mapping.columns
        horizon = self.draft.state(self.source).horizon
        deep = bool(self.later or (horizon and self.rank.at.date() < horizon))
        stored = statements(self.draft, self.rendering, deep=deep)
        if sum(each.rows for each in self.draft.segments(self.source, "rows", "archive")) * len(columns) < FEW_CELLS:
            # Opening the files takes longer than reading them, so that is done once.
            engine.table("few_stored", f"FROM {stored}")
            stored = Sql("few_stored")
        if self.later:
            engine.table("fresh", no_rows("rows", columns))
        up_to_here = f"WHERE (_version, _read_at) <= {_pair(self.rank)}" if self.later else ""
        engine.view("earlier", Sql(f"SELECT * FROM {stored} {up_to_here}"))
        engine.table("superseded", STEPS["superseded"])
        engine.view("before", STEPS["before"])
        engine.view("said", said or sql(STEPS["said"], cells=cell_columns(columns)))
        affected = engine.table(
            "corrections" if self.later else "fresh",
            STEPS["differences"],
            rank=self._columns_of(self.rank),
            said_cells=cell_columns(columns, "s"),
            cells_differ=cells_differ(columns, "s", "b"),
        )
        self._store_unkeyed_rows()
        if not affected:
            take_nothing(self.draft, self.rendering)
            return Intake(late=bool(self.later), rank=self.rank)

        engine.table("affected", "SELECT _key FROM $table", table=Sql("corrections" if self.later else "fresh"))
        engine.table("known", "SELECT * FROM $stored SEMI JOIN affected USING (_key)", stored=stored)
        engine.view("timeline", STEPS["timeline"])
        stale = 0
        if self.later:
            if self.later[-1].version > self.rank.version:
                stale = engine.value("SELECT count(*) FROM corrections WHERE _state = 'row'")
            self._restate(self.rank)
        self._protect_matched_records()
        losses = self._losses() if self.later else []
        return Intake(affected, stale, late=bool(self.later), rank=self.rank, losses=losses)

    def as_stored(self) -> Sql:
        """What this snapshot said, once it has been applied."""
        stored = statements(self.draft, self.rendering, deep=True)
        return sql("FROM ($last) WHERE _state <> 'absent'", last=self._last_words(stored, self.rank))

    def relied_on(self, stored: Sql) -> Sql | None:
        """Statements of this snapshot that the next one left as they were, as that one's own."""
        if not self.later:
            return None
        return sql(
            "SELECT _key, $rank, _state, _place, _row, $cells FROM ($last) WHERE (_version, _read_at) = $this",
            rank=self._columns_of(self.later[0]),
            cells=cell_columns(self.mapping.columns),
            last=self._last_words(stored, self.later[0]),
            this=_pair(self.rank),
        )

    def _last_words(self, stored: Sql, rank: Rank) -> Sql:
        return sql(STEPS["last_words"], stored=stored, this=_pair(rank))

    def _columns_of(self, rank: Rank) -> Sql:
        return sql(
            "$version AS _version, $read_at AS _read_at, CAST($generation AS BIGINT) AS _generation, $at AS _at",
            generation=self.draft.generation,
            **vars(rank),
        )

    def _restate(self, rank: Rank) -> None:
        """Make `corrections` part of one snapshot, leaving all later ones saying what they said."""
        order = (rank.version, rank.read_at)
        if following := next((each for each in self.later if (each.version, each.read_at) > order), None):
            pins = sql(
                STEPS["pins"],
                this=_pair(rank),
                next=_pair(following),
                rank=self._columns_of(following),
                cells=cell_columns(self.mapping.columns, "r"),
            )
            self.engine.table("corrections", Sql(f"SELECT * FROM corrections UNION ALL BY NAME ({pins})"))
        self.engine.table("fresh", STEPS["restated"])

    def _store_unkeyed_rows(self) -> None:
        if self.engine.value("SELECT count(*) FROM set_aside WHERE _key IS NULL"):
            rows = sql(
                "SELECT DISTINCT $version AS _version, $read_at AS _read_at, $cells FROM set_aside WHERE _key IS NULL",
                cells=cell_columns(self.mapping.columns),
                **vars(self.rank),
            )
            self.draft.append(self.source, "unkeyed", rows)

    def _protect_matched_records(self) -> None:
        """What a row with no key protects depends on the snapshot before it, so later ones are judged again."""
        if not self.draft.segments(self.source, "unkeyed"):
            return
        self.engine.view(
            "unkeyed",
            "SELECT * FROM $rows WHERE (_version, _read_at) >= $this",
            rows=as_mapped(self.draft, self.rendering, "unkeyed"),
            this=_pair(self.rank),
        )
        match_unkeyed(self.engine, self.mapping)
        concerned = set(self.engine.rows("SELECT DISTINCT _in_version, _in_read_at FROM matches"))
        for rank in [self.rank, *self.later]:
            if (rank.version, rank.read_at.replace(tzinfo=None)) in concerned and self.engine.table(
                "corrections", STEPS["protection"], this=_pair(rank), rank=self._columns_of(rank)
            ):
                self._restate(rank)

    def _losses(self) -> list[Loss]:
        columns = list(self.mapping.predicate_mapping)
        per_column = joined(
            f"count(b.{cell}.text) FILTER (f._state IN ('row', 'absent') AND f.{cell}.text IS NULL),"
            f" count(b.{cell}.text)"
            for cell in map(cell_column, columns)
        )
        [counts] = self.engine.rows(STEPS["losses"], this=_pair(self.rank), per_column=per_column)
        names = ["records", *(f"values of {column}" for column in columns)]
        return [Loss(*each) for each in zip(names, counts[::2], counts[1::2], strict=True)]
