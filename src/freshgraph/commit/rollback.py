"""Undoes a load by setting its statements aside, as if it had never run. Undoing that states them again."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Context

from freshgraph.commit.applied import begin_era, record_batch
from freshgraph.commit.faults import review_faults
from freshgraph.commit.overrides import RETIREMENT
from freshgraph.commit.publish import publish
from freshgraph.commit.taking import use_no_rows
from freshgraph.compiler.eras import era_offset
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, sql
from freshgraph.errors import UsageError
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import as_mapped, statements
from freshgraph.ledger.manifest import RolledBack
from freshgraph.ledger.past import Past
from freshgraph.ledger.reviews import close_reviews
from freshgraph.quadify.intake import Intake, Rank, take_nothing
from freshgraph.quadify.snapshot import Snapshot, snapshot_ranks
from freshgraph.quadify.stops import voided
from freshgraph.quadify.undone import restate_truncates
from freshgraph.resolve.records import stored_rendering
from freshgraph.resolve.settle import settle
from freshgraph.results import RunResult, SourceCounts


def rollback(draft: Draft, generation: int, day: date | None = None) -> RunResult:
    """`day` says which snapshot, where the generation has several."""
    for source in _sources_changed_in(draft, generation):
        loads = [each for each in _loads(draft, source, generation) if not day or each.day == day]
        for load in draft.state(source).rolled_back:
            undone = load.generation == generation and any(each.read_at == load.read_at for each in loads)
            if again := load.by if undone else load.by == generation and load.restored_by:
                raise UsageError(f"Generation {again} has already undone {generation}. To reverse that, roll it back.")
            if load.by == generation:
                return replace(_restore(draft, stored_rendering(draft, source), load), generation=draft.generation)
        if loads:
            draft.summary = f"{source}: generation {generation} rolled back" + (f" for {day}" if day else "")
            result = _set_aside(draft, stored_rendering(draft, source), generation, loads[0].batch, loads[0].rank)
            return replace(result, generation=draft.generation)
    summary = draft.ledger.manifest(generation).summary
    if day:
        raise UsageError(f"Generation {generation} ({summary}) has no snapshot of {day}. See `freshgraph log`.")
    raise UsageError(
        f"Generation {generation} ({summary}) is not a load; `freshgraph log` lists them. Undo a change of config "
        "by reverting the file, and a decision with `freshgraph steward undo`. An erasure cannot be undone."
    )


def days_loaded_in(draft: Draft, generation: int) -> list[date | None]:
    """What `rollback` takes, in turn, to undo all that is left of a generation."""
    for source in _sources_changed_in(draft, generation):
        undone = {each.read_at for each in draft.state(source).rolled_back if each.generation == generation}
        if len(snapshots := [each for each in _loads(draft, source, generation) if each.rank]) > 1:
            return [each.day for each in reversed(snapshots) if each.read_at not in undone] or [None]
    return [None]


def _sources_changed_in(draft: Draft, generation: int) -> list[str]:
    if not 0 < generation <= draft.head.generation:
        raise UsageError(f"There is no generation {generation}. See `freshgraph log`.")
    then, before = draft.ledger.manifest(generation), draft.ledger.manifest(generation - 1)
    return [name for name, state in then.sources.items() if state != before.sources.get(name)]


@dataclass(frozen=True)
class _Load:
    batch: str
    rank: Rank | None
    """A snapshot's."""

    @property
    def day(self) -> date | None:
        return self.rank.at.date() if self.rank else None

    @property
    def read_at(self) -> datetime | None:
        return self.rank.read_at if self.rank else None


def _loads(draft: Draft, source: str, generation: int) -> list[_Load]:
    found = draft.engine.rows(
        "SELECT id, _version, _read_at, _at FROM $batches WHERE _generation = $generation ORDER BY _version, id",
        batches=draft.scan(source, "batches", everything=True),
        generation=generation,
    )
    return [
        _Load(batch, None if version is None else Rank(version, read_at.replace(tzinfo=UTC), at.replace(tzinfo=UTC)))
        for batch, version, read_at, at in found
    ]


def _set_aside(draft: Draft, rendering: Rendering, generation: int, batch: str, rank: Rank | None) -> RunResult:
    engine, source = draft.engine, rendering.mapping.source_name
    state, stored = draft.state(source), statements(draft, rendering, deep=True)
    was, then = (Past(draft.ledger, engine, draft.head, known=n).state(source) for n in (generation - 1, generation))
    mapping = (then.rendering or rendering).mapping
    if was.rendering and was.rendering.mapping.primary_key != mapping.primary_key:
        raise UsageError(
            f"Generation {generation} changed the key of {source}. Revert its mapping and refresh instead."
        )
    own = sql("_read_at = $at", at=rank.read_at) if rank else sql("_generation = $n", n=generation)
    use_no_rows(draft, rendering.mapping)
    take_nothing(draft, rendering)
    engine.table("undone", "SELECT _key, _version, _at FROM $stored WHERE $own", stored=stored, own=own)
    if not rank:
        _move_watermark_back(draft, rendering)
        engine.table(
            "fresh", Sql(f"FROM fresh UNION ALL BY NAME ({voided(draft, rendering.mapping, stored, generation)})")
        )
    elif pins := Snapshot(draft, rendering, rank).relied_on(Sql(f"(FROM {stored} SEMI JOIN undone USING (_key))")):
        engine.table("fresh", pins)
    if batch.startswith(RETIREMENT) and state.retired:
        # No regular run has used the era that it began.
        state.retired, state.era = False, state.era - (not rank)
        state.era_began = state.era_began if state.era else None
    read_at = rank.read_at if rank else None
    state.rolled_back.append(
        RolledBack(generation=generation, read_at=read_at, by=draft.generation, columns=mapping.columns)
    )
    restate_truncates(draft, rendering)
    affected = _find_affected(draft, rendering, "SELECT _key FROM undone UNION SELECT _key FROM fresh")
    engine.table("with_undone", "FROM $stored SEMI JOIN affected USING (_key)", stored=stored)
    if rank:
        state.last_snapshot_at = next((each.at for each in snapshot_ranks(draft, source)), None)
    if state.open_reviews:
        unread = "kind = 'row' OR kind = 'cell' AND _key NOT IN (SELECT _key FROM known UNION SELECT _key FROM fresh)"
        close_reviews(draft, source, "resolved", Sql(f"_generation = {generation} AND ({unread})"))
    return _publish(draft, rendering, Intake(affected, rank=rank), was=Sql("with_undone"))


def _find_affected(draft: Draft, rendering: Rendering, keys: str) -> int:
    affected = draft.engine.table("affected", keys)
    stored = statements(draft, rendering, deep=True)
    draft.engine.table("known", "FROM $stored SEMI JOIN affected USING (_key)", stored=stored)
    return affected


def _move_watermark_back(draft: Draft, rendering: Rendering) -> None:
    """So that a row which the source mends without a new stamp is read again."""
    state = draft.state(rendering.mapping.source_name)
    if not (rendering.mapping.extract.watermark_column and (mark := state.watermark)):
        return
    [(instant, version)] = draft.engine.rows("SELECT seconds_of(min(_at)), min(_version) FROM undone")
    if version is not None:
        oldest = instant if mark.is_instant else Context(prec=40).subtract(version, era_offset(state.era))
        mark.value = min(mark.value, oldest)


def _restore(draft: Draft, rendering: Rendering, load: RolledBack) -> RunResult:
    engine, source = draft.engine, rendering.mapping.source_name
    before = Past(draft.ledger, engine, draft.head, known=load.by - 1)
    undone = next(each for each in _loads(draft, source, load.generation) if each.read_at == load.read_at)
    batch, rank = undone.batch, undone.rank
    use_no_rows(draft, rendering.mapping)
    if rank:
        engine.table("restored", Snapshot(before, rendering, rank).as_stored())
        # What was set aside stays so. This is another read of the same snapshot.
        rank = replace(rank, read_at=rank.read_at + timedelta(microseconds=1))
        intake = Snapshot(draft, rendering, rank).take(Sql("FROM restored"))
        draft.state(source).last_snapshot_at = max([rank.at, *(each.at for each in snapshot_ranks(draft, source))])
    else:
        again = f"SELECT * REPLACE ({draft.generation}::BIGINT AS _generation) FROM $rows WHERE _generation = $load"
        engine.table("fresh", again, rows=as_mapped(before, rendering, "rows", "archive"), load=load.generation)
        draft.append(source, "truncates", sql(again, rows=before.scan(source, "truncates"), load=load.generation))
        restate_truncates(draft, rendering)
        intake = Intake(_find_affected(draft, rendering, "SELECT DISTINCT _key FROM fresh"))
    if (retires := batch.startswith(RETIREMENT)) and not (state := draft.state(source)).retired:
        state.retired = True
        if not rank:
            begin_era(state, draft.now)
    load.restored_by, draft.summary = draft.generation, f"{source}: generation {load.generation} restored"
    result = _publish(draft, rendering, intake, restoring=True)
    record_batch(draft, source, f"{RETIREMENT if retires else 'restore-'}{draft.generation}", rank, result)
    return result


def _publish(
    draft: Draft, rendering: Rendering, intake: Intake, *, was: Sql | None = None, restoring: bool = False
) -> RunResult:
    source = rendering.mapping.source_name
    published = publish(draft, rendering, intake, was=was)
    review_faults(draft, rendering, intake, published, read_at=draft.now, set_aside=0, whole=False)
    counts = SourceCounts(changed=published.changed, withdrawn=published.withdrawn)
    result = RunResult(draft.published, published.added, published.removed, {source: counts})
    if intake.rank:
        (draft.snapshots_at if restoring else draft.snapshots_gone)[source] = intake.rank.at
    result.include(settle(draft))
    return result
