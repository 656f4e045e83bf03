"""Extract, quadify and load in one process, going on past a source or target that fails."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date

from freshgraph.commit.holds import commit_batch
from freshgraph.commit.rehearsal import Rehearsal
from freshgraph.config.project import ProjectConfig
from freshgraph.config.rules import Rules
from freshgraph.engine.duck import Engine
from freshgraph.errors import BatchHeld, FreshgraphError, LoadPending, MissingFile, TransientError
from freshgraph.extract.batch import extract_batch
from freshgraph.extract.position import position_of
from freshgraph.extract.request import Window, whole_day
from freshgraph.failures import disk_failure
from freshgraph.ledger.batches import Batch, Batches
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.manifest import ENTITY
from freshgraph.results import LoadResult, RunResult
from freshgraph.runs.erasures import extend_to_new_references
from freshgraph.sieve.hashes import erased_since
from freshgraph.targets.loader import Loader
from freshgraph.targets.opening import open_target, wait_for
from freshgraph.targets.protocol import Target

log = logging.getLogger(__name__)


class Run:
    def __init__(self, config: ProjectConfig, ledger: Ledger, engine: Engine) -> None:
        self.config, self.ledger, self.engine = config, ledger, engine
        self.result = RunResult()
        self.errors: list[FreshgraphError] = []
        self.rehearsal: Rehearsal | None = None
        """Set for a dry run, whose batches and commits go there."""

    def extract(self, source: str, day: date | None, window: Window | None) -> Batch:
        mapping = self.config.mapping(source)
        draft = Draft(self.ledger, self.engine)
        batches = Batches(self.rehearsal.storage if self.rehearsal else self.ledger.storage, source)
        with self.engine.on_worker():
            batch = extract_batch(draft, self.config, mapping, batches, position_of(draft, mapping), day, window)
        if erased_since(draft):
            batches.delete(batch.id)
            raise TransientError(f"A record was erased while {source} was being read. Run again.")
        return batch

    def commit(
        self, source: str, batch_id: str | None, *, approved_by: str | None = None, before: Sequence[Batch] = ()
    ) -> RunResult:
        if self.rehearsal:
            return self.rehearsal.apply(source, batch_id)
        extend_to_new_references(self, self.config.mapping(source))
        return commit_batch(
            self.ledger, self.engine, self.config, source, batch_id, approved_by=approved_by, before=before
        )

    def load(self, name: str, *, rebuild: bool = False, wait: bool = True) -> LoadResult:
        """Without `wait`, raises LoadPending while the store loads in the background. No lease is held meanwhile."""
        while True:
            try:
                with self.open_target(name, writing=True) as target:
                    loader = self.loader(name, target)
                    if rebuild:
                        # Beside a damaged ledger, the store may be the only whole copy.
                        self.ledger.verify_head(self.engine.scratch, for_rebuild=True)
                        loader.disown()
                    return loader.catch_up()
            except LoadPending as pending:
                if not wait:
                    raise
                rebuild = False
                wait_for(pending)

    def open_target(self, name: str, *, writing: bool = False) -> AbstractContextManager[Target]:
        return open_target(self.config, name, self.ledger.storage, self.engine.scratch, writing=writing)

    def loader(self, name: str, target: Target) -> Loader:
        settings = self.config.target(name)[1]
        return Loader(self.ledger, self.engine, name, settings, target, self.config.settings.base)

    def refresh(self, source: str, day: date | None) -> None:
        extract = self.config.mapping(source).extract
        if day and extract.mode == "snapshot" and not extract.dated:
            log.warning("%s has no {ds}, so it is dated now, when it is read, and not %s.", source, day)
            day = None
        if day and not extract.has_past:
            log.warning("%s gives its changes since the last run, and not those of %s.", source, day)
            day = None
        window = whole_day(day, by_hand=True) if day else None
        with self.going_on():
            try:
                batch = self.extract(source, day, window)
            except MissingFile:
                self._apply_config_alone(source)
                raise
            self.result.include(self.commit(source, batch.id))

    def load_all(self) -> None:
        """A store that loads in the background is waited for last, so that it holds up no other."""
        waiting = {}
        for name in self.config.settings.targets:
            with self.going_on():
                try:
                    self.load(name, wait=False)
                except LoadPending as pending:
                    waiting[name] = pending
        for name in waiting:
            with self.going_on():
                wait_for(waiting[name])
                self.load(name)

    def finish(self, *, load: bool = True) -> RunResult:
        """Load every target, then raise whatever went wrong on the way."""
        if load:
            self.load_all()
        if self.rehearsal:
            self.result.preview = self.rehearsal.preview()
        self.result.generation = max(self.result.generation, self.ledger.head().published)
        if not self.errors:
            return self.result
        worst = min(self.errors, key=lambda error: error.exit_code)
        worst.args = ("\n".join(map(str, self.errors)),)
        worst.result = self.result
        raise worst

    @contextmanager
    def going_on(self) -> Iterator[None]:
        try:
            yield
        except (FreshgraphError, OSError) as raised:
            error = raised if isinstance(raised, FreshgraphError) else disk_failure(raised)
            self.errors.append(error)
            if error.result:
                self.result.include(error.result)
            (self.result.held if isinstance(error, BatchHeld) else self.result.failed).append(str(error))

    def _apply_config_alone(self, source: str) -> None:
        """An edit that needs no new column need not wait for the next file."""
        head, mapping = self.ledger.head(), self.config.mapping(source)
        stored = self.ledger.state(head, source).rendering
        rules = self.ledger.state(head, ENTITY + mapping.entity_name).rules or Rules()
        edited = stored and (stored.mapping != mapping or self.config.rules.get(mapping.entity_name, rules) != rules)
        if stored and edited and mapping.can_use_rows_of(stored.mapping):
            with self.going_on():
                self.result.include(self.commit(source, None))
