"""An erasure from start to end. Its note, which alone has the keys, is written first and removed last."""

import uuid
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from freshgraph import progress
from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql
from freshgraph.erasure.changes import purge_changes
from freshgraph.erasure.log import Erasure, list_erasures, record_erasure
from freshgraph.erasure.mentions import without_keys
from freshgraph.erasure.preview import count_rows
from freshgraph.erasure.scope import Scope, find_scope
from freshgraph.erasure.tables import erase_from_tables
from freshgraph.errors import TransientError
from freshgraph.ledger.damage import parsed
from freshgraph.ledger.draft import Draft, transact
from freshgraph.ledger.manifest import Stored
from freshgraph.ledger.storage import Storage
from freshgraph.ledger.upkeep import remove_superseded
from freshgraph.sieve.batches import sift_stored_batches
from freshgraph.sieve.hashes import erased_among
from freshgraph.sieve.references import stored_references

if TYPE_CHECKING:
    from freshgraph.runs.run import Run

_NOTES = "erasing"


class Note(Stored):
    id: str
    source: str
    keys: list[str]
    by: str
    reason: str
    scope: Scope | None = None
    cleared: list[str] = []
    """The targets that no longer hold anything of it."""

    def save(self, storage: Storage) -> None:
        storage.replace(f"{_NOTES}/{self.id}/note.json", self.model_dump_json().encode(), durable=True)


def request(storage: Storage, source: str, keys: list[str], by: str, reason: str) -> str:
    note = Note(id=uuid.uuid4().hex[:24], source=source, keys=keys, by=by, reason=without_keys(reason, keys))
    try:
        note.save(storage)
    except OSError:
        storage.delete(f"{_NOTES}/{note.id}")  # Its empty folder would pass for an open erasure.
        raise
    return note.id


def request_once(draft: Draft, source: str, keys: list[str], by: str, reason: str) -> str:
    """A retry takes up the request that a killed worker left before it had erased anything."""
    asked = (source, keys, by, without_keys(reason, keys))
    for note in _notes(draft.ledger.storage):
        if (note.source, note.keys, note.by, note.reason) == asked and not _logged(draft, note):
            return note.id
    return request(draft.ledger.storage, source, keys, by, reason)


def unfinished(storage: Storage) -> list[str]:
    return storage.children(_NOTES)


def require_notes(draft: Draft, source: str) -> None:
    """An open erasure that has lost its note has taken its records from the tables alone."""
    noted = unfinished(draft.ledger.storage)
    for each in list_erasures(draft):
        if each.source == source and not each.closed_at and each.id not in noted:
            raise draft.ledger.damaged(f"{_NOTES}/{each.id}/note.json", "is missing")


def carry_out(run: Run) -> None:
    """Takes every unfinished erasure as far as it can go. What stops one is left in `run.errors`."""
    from freshgraph.extract.documents.memory import forget_all_text

    storage = run.ledger.storage
    with storage.lock("erasure.lock"):
        notes = _notes(storage)
        for note in notes:
            with progress.step("Erasing from the ledger"):
                transact(run.ledger, run.engine, partial(_erase, note=note, run=run))
                _sweep_up(run)
                forget_all_text(storage)
        for name in run.config.settings.targets:
            if waiting := [note for note in notes if name not in note.cleared]:
                with run.going_on():
                    _clear(run, name, waiting)
        for note in notes:
            if behind := [name for name in run.config.settings.targets if name not in note.cleared]:
                run.errors.append(
                    TransientError(
                        f"Erasure {note.id} stays open until {' and '.join(behind)} can be reached. "
                        "Airflow's health check then finishes it, and so does `freshgraph erasures --resume`."
                    )
                )
            else:
                _close(run, note)


def extend_to_new_references(run: Run, mapping: Mapping) -> None:
    """A column that a mapping makes a reference may hold erased keys already. Those are erased from it first."""
    draft, source = Draft(run.ledger, run.engine), mapping.source_name
    if not (stored := draft.state(source).rendering):
        return
    known, asked = stored_references(stored.mapping, stored.stored_names), False
    for each in (each for each in stored_references(mapping, mapping.names_of) if each not in known):
        rows = draft.scan(source, "rows", "archive", cells=[each.column], everything=True)
        if keys := erased_among(draft, each.target, Sql(f"SELECT unnest({each.keys}) AS _key FROM {rows}")):
            asked = bool(request(run.ledger.storage, each.target, keys, "freshgraph", f"{source} now refers to them."))
    if asked:
        carry_out(run)


def _notes(storage: Storage) -> list[Note]:
    found = (parsed(storage, f"{_NOTES}/{name}/note.json", Note.model_validate_json) for name in unfinished(storage))
    return list(filter(None, found))


def _logged(draft: Draft, note: Note) -> Erasure | None:
    return next((each for each in list_erasures(draft) if each.id == note.id), None)


def _erase(draft: Draft, note: Note, run: Run) -> None:
    if _logged(draft, note):
        return
    note.scope = find_scope(draft, run.config.mappings, note.source, note.keys)
    versions, referrers = count_rows(draft, note.scope)
    run.result.include(erase_from_tables(draft, note.scope))
    figures = len(note.scope.records), versions, sum(referrers.values())
    record_erasure(draft, Erasure(note.id, note.source, note.by, draft.now, note.reason, *figures, draft.generation))
    note.save(draft.ledger.storage)


def _sweep_up(run: Run) -> None:
    """The files that the ledger has moved on from go at once, where upkeep would wait a week."""
    with run.ledger.storage.lock("writer.lock"):
        draft = Draft(run.ledger, run.engine)
        sift_stored_batches(draft)
        remove_superseded(run.ledger, draft.head)
        run.ledger.storage.drop_copies()


def _clear(run: Run, target: str, notes: list[Note]) -> None:
    run.load(target)
    with progress.step(f"{target}: clearing its files"), run.open_target(target, writing=True) as store:
        store.purge()
    for note in notes:
        note.cleared.append(target)
        note.save(run.ledger.storage)


def _close(run: Run, note: Note) -> None:
    storage = run.ledger.storage
    with storage.lock("writer.lock"), progress.step("Erasing from earlier generations"):
        draft = Draft(run.ledger, run.engine)
        erasure = _logged(draft, note)
        assert erasure and note.scope
        purge_changes(draft, note.scope, erasure.generation)
        storage.drop_copies()

    def close(draft: Draft) -> None:
        record_erasure(draft, replace(erasure, closed_at=erasure.closed_at or draft.now))
        draft.summary = "erasure closed"

    transact(run.ledger, run.engine, close)
    storage.delete(f"{_NOTES}/{note.id}")
