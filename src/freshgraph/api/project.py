"""A project: loading its sources, with reading, reviews, stewardship and monitoring mixed in."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from freshgraph.api.adding import Adding
from freshgraph.api.arguments import Day, as_date
from freshgraph.api.cataloguing import Cataloguing
from freshgraph.api.health import Monitoring
from freshgraph.api.reading import Reading
from freshgraph.api.reviews import Reviews
from freshgraph.api.stewards import Stewards
from freshgraph.commit import overrides
from freshgraph.commit.rehearsal import Rehearsal
from freshgraph.commit.rollback import days_loaded_in, rollback
from freshgraph.errors import UsageError
from freshgraph.extract.request import Window
from freshgraph.ledger.draft import Draft, transact
from freshgraph.results import Generation, LoadResult, RunResult
from freshgraph.runs.backfill import Backfill
from freshgraph.runs.check import Finding, check_project

log = logging.getLogger(__name__)


class Project(Reading, Reviews, Stewards, Monitoring, Adding, Cataloguing):
    """A project folder, by default the one that FRESHGRAPH_PROJECT names, else the working directory.

    Its config is read once, here. A method that runs several sources or targets finishes those it can and then
    raises, with what it did in the error's `result`.
    """

    def check(self) -> list[Finding]:
        """Try the config against the real sources and targets."""
        with self._run() as run:
            return list(check_project(run))

    def refresh(self, sources: Iterable[str] | str = (), date: Day | None = None, dry_run: bool = False) -> RunResult:
        """Extract, quadify and load these sources, or all of them."""
        names = self._named(sources)
        day = as_date(date) if date else None
        with self._run() as run:
            if dry_run:
                run.rehearsal = Rehearsal(self.ledger, run.engine, self.config)
            for name in names:
                run.refresh(name, day)
            return run.finish(load=not dry_run)

    def backfill(self, source: str, first: Day, last: Day) -> RunResult:
        """Refresh each date from `first` to `last`, both included, skipping those with no file."""
        names = self._named(source)
        with self._run() as run:
            for name in names:
                Backfill(run, name).fill(as_date(first), as_date(last))
            return run.finish()

    def reread(self, source: str) -> RunResult:
        """Have the model read all of a source's documents again, as after a new release of it."""
        from freshgraph.extract.documents.memory import Findings, Memory, Tags

        mapping = self.config.mapping(source)
        if not mapping.extract.text:
            raise UsageError(f"{source} is not a source of documents. A refresh reads all that is new in it.")
        Memory(self.ledger.storage, whole := mapping.part_of or source).forget(Tags, Findings)
        return self.refresh(whole)

    def extract(self, source: str, date: Day | None = None, *, window: Window | None = None) -> str:
        """Read a source into a batch and return its id. A `window` makes it a backfill."""
        with self._run() as run:
            return run.extract(source, as_date(date) if date else None, window).id

    def quadify(self, source: str, batch: str) -> RunResult:
        """Commit a batch to the ledger. Doing so again changes nothing."""
        with self._run() as run:
            return run.commit(source, batch)

    def load(self, target: str | None = None, *, wait: bool = True) -> LoadResult:
        """Bring a target up to the ledger's generation. Without `wait`, a bulk load under way raises LoadPending."""
        with self._run() as run:
            return run.load(self.config.target(target)[0], wait=wait)

    def rebuild(self, target: str | None = None) -> LoadResult:
        """Replace this project's graphs in a target with a fresh projection of the ledger."""
        with self._run() as run:
            return run.load(self.config.target(target)[0], rebuild=True)

    def log(self, limit: int = 50) -> list[Generation]:
        """The last generations, newest first."""
        last = self.ledger.head().generation
        manifests = map(self.ledger.manifest, range(last, max(last - limit, 0), -1))
        return [Generation(m.generation, m.committed_at, m.summary, sum(s.rows for s in m.changes)) for m in manifests]

    def rollback(self, generation: int, dry_run: bool = False, date: Day | None = None) -> RunResult:
        """Undo a load, or an earlier rollback, by a new generation. A `date` picks one of a backfill's snapshots."""
        with self._run() as run:
            draft = Draft(self.ledger, run.engine)
            for day in [as_date(date)] if date else days_loaded_in(draft, generation):
                undo = partial(rollback, generation=generation, day=day)
                run.result.include(undo(draft) if dry_run else transact(self.ledger, run.engine, undo))
            return replace(run.result, generation=0) if dry_run else run.finish()

    def retire(self, source: str) -> RunResult:
        """Withdraw all of a source's records. Its history stays."""
        with self._run() as run:
            run.result.include(transact(self.ledger, run.engine, lambda draft: overrides.retire(draft, source)))
            if source in self.config.mappings:
                log.warning("%s still has a mapping, so a run from today on brings its records back.", source)
            return run.finish()
