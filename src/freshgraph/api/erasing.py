"""Hard deletes."""

import logging

from freshgraph.api.base import Base, who
from freshgraph.engine.sql import sql
from freshgraph.erasure.log import Erasure, list_erasures
from freshgraph.erasure.preview import Preview, preview
from freshgraph.erasure.scope import find_scope
from freshgraph.errors import UsageError
from freshgraph.ledger.draft import Draft
from freshgraph.resolve.decisions import check_reason
from freshgraph.resolve.records import spellings
from freshgraph.results import RunResult
from freshgraph.runs import erasures as procedure
from freshgraph.runs.run import Run
from freshgraph.sieve.hashes import erased_among
from freshgraph.sieve.parts import parts_of

log = logging.getLogger(__name__)
KEYS_AT_ONCE = 5000


class Erasing(Base):
    def preview_erasure(self, source: str, *key: str | int) -> Preview:
        """What `erase` would take. A composite key is given part by part."""
        with self._view() as draft:
            spelling, found = self._erasable(draft, source, key)
            for part, keys in parts_of(draft, source, [spelling]):
                log.warning("%s: the %d record(s) made from the same row would be erased too.", part, len(keys))
            return found

    def erase(self, source: str, *key: str | int, reason: str, by: str | None = None) -> RunResult:
        """Remove a record and all that came of it, for good. Raises TransientError while a target has not got that."""
        if not reason.strip():
            raise UsageError("An erasure needs a reason for its log, such as a ticket's number.")
        with self._run() as run:
            spelling, found = self._erasable(Draft(self.ledger, run.engine), source, key)
            self._erase(run, source, [spelling] if found.finds_anything else [], who(by), reason)
            return run.finish(load=False)

    def erasures(self) -> list[Erasure]:
        """The newest first."""
        with self._view() as draft:
            return list_erasures(draft)

    def resume_erasures(self) -> RunResult:
        """Finish those that a crash or a target that was down left open."""
        if not procedure.unfinished(self.ledger.storage):
            return RunResult(self.ledger.head().published)
        with self._run() as run:
            procedure.carry_out(run)
            return run.finish(load=False)

    def _erase(self, run: Run, source: str, keys: list[str], by: str, reason: str) -> None:
        check_reason(reason)
        draft = Draft(self.ledger, run.engine)
        for name, own in [*parts_of(draft, source, keys), (source, keys)]:
            for start in range(0, len(own), KEYS_AT_ONCE):
                some = own[start : start + KEYS_AT_ONCE]
                run.result.erasures.append(procedure.request_once(draft, name, some, by, reason))
        procedure.carry_out(run)

    def _erasable(self, draft: Draft, source: str, key: tuple[str | int, ...]) -> tuple[str, Preview]:
        """The key as in an IRI, and what is left of it to erase."""
        stored = draft.state(source).rendering
        mapping = stored.mapping if stored else self.config.mapping(source)
        for spelling in spellings(draft, mapping, list(map(str, key))):
            found = preview(draft, find_scope(draft, self.config.mappings, source, [spelling]))
            if found.finds_anything:
                return spelling, found
            if erased_among(draft, source, sql("SELECT $key AS _key", key=spelling)):
                procedure.require_notes(draft, source)
                return spelling, found
        wanted = f"the value of {', then '.join(mapping.primary_key)}, as the source spells it"
        raise UsageError(
            f"The ledger holds nothing of that key in {source}, so nothing was erased. "
            f"Give {'the fingerprint that ends its IRI' if mapping.keyless else wanted}."
        )
