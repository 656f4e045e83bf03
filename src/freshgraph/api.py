"""The Python API. The command line and the Airflow tasks call nothing else."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from freshgraph import progress
from freshgraph.check import Finding, check_project
from freshgraph.config.project import load_project
from freshgraph.engine.duck import open_engine
from freshgraph.engine.sql import Sql, sql
from freshgraph.errors import ConfigError, TransientError, UsageError
from freshgraph.extract.request import Window
from freshgraph.files import Day, Location, Output, as_date, opened
from freshgraph.ledger.batches import Batches
from freshgraph.ledger.draft import Draft, transact
from freshgraph.ledger.log import Ledger
from freshgraph.quadify.describe import Entity, describe
from freshgraph.quadify.nquads import nquads, projection
from freshgraph.resolve import decisions
from freshgraph.resolve.reviews import Review, close_reviews, find_review, list_reviews
from freshgraph.results import LoadResult, RunResult
from freshgraph.runs import Run
from freshgraph.targets.query import Answer, run_query

log = logging.getLogger(__name__)


class Project:
    """A project folder, by default the one that FRESHGRAPH_PROJECT names, else the working directory.

    Its config is read once, here. A method that runs several sources or targets finishes those it can and then
    raises, with what it did in the error's `result`.
    """

    def __init__(self, directory: Location | None = None) -> None:
        self.config = load_project(directory)
        self.ledger = Ledger(self.config.root / self.config.settings.ledger)

    def check(self) -> list[Finding]:
        """Try the config against the real sources and targets."""
        with self._run() as run:
            return list(check_project(run))

    def refresh(self, sources: Iterable[str] | str = (), date: Day | None = None, dry_run: bool = False) -> RunResult:
        """Extract, quadify and load these sources, or all of them."""
        names = [sources] if isinstance(sources, str) else list(dict.fromkeys(sources))
        if not names and self.config.broken:
            raise ConfigError(self.config.problems)
        for name in names:
            self.config.mapping(name)
        day = as_date(date) if date else None
        with self._run() as run:
            for name in names or self.config.mappings:
                run.refresh(name, day, dry_run=dry_run)
            return run.finish(load=not dry_run)

    def backfill(self, source: str, first: Day, last: Day) -> RunResult:
        """Refresh each date from `first` to `last`, both included, skipping those with no file."""
        self.config.mapping(source)
        with self._run() as run:
            run.backfill(source, as_date(first), as_date(last))
            return run.finish()

    def extract(self, source: str, date: Day | None = None, *, window: Window | None = None) -> str:
        """Read a source into a batch and return its id. A `window` makes it a backfill."""
        with self._run() as run:
            return run.extract(source, as_date(date) if date else None, window).id

    def quadify(self, source: str, batch: str) -> RunResult:
        """Commit a batch to the ledger. Doing so again changes nothing."""
        with self._run() as run:
            return run.commit(source, batch)

    def load(self, target: str | None = None) -> LoadResult:
        """Bring a target up to the ledger's generation."""
        with self._run() as run:
            return run.load(self.config.target(target)[0])

    def rebuild(self, target: str | None = None) -> LoadResult:
        """Replace this project's graphs in a target with a fresh projection of the ledger."""
        with self._run() as run:
            return run.load(self.config.target(target)[0], rebuild=True)

    def retire(self, source: str) -> RunResult:
        """Withdraw all of a source's records. Its history stays."""
        with self._run() as run:
            run.result.include(transact(self.ledger, run.engine, lambda draft: decisions.retire(draft, source)))
            if source in self.config.mappings:
                log.warning("%s still has a mapping, so its next run will bring its records back.", source)
            return run.finish()

    def query(self, sparql: str, target: str | None = None) -> Answer:
        """Ask a target, with `current` as the default graph."""
        name = self.config.target(target)[0]
        with self._run() as run, run.open_target(name) as store:
            loader = run.loader(name, store)
            marker = loader.checked_marker()
            if marker and not marker.complete:
                raise TransientError(f"The load of {name} was interrupted. Finish it with `freshgraph rebuild {name}`.")
            if (held := marker.generation if marker else 0) != loader.goal.generation:
                log.warning(
                    "%s is at generation %d of %d; a refresh will catch it up.",
                    name,
                    held,
                    loader.goal.generation,
                )
            return run_query(store.store, sparql, loader.names.current, self.config.settings.prefixes)

    def export(self, out: Output) -> int:
        """Write every graph as N-Quads, from the ledger alone, and return the number of quads."""
        with self._view() as draft, opened(out) as stream, progress.counted("Exporting quads") as count:
            for quads in projection(draft):
                for buffer in nquads(draft.engine, quads, count):
                    stream.write(buffer)
            return count.done

    def show(self, source: str, *key: str | int) -> Entity:
        """One record's entity, with its values and history. A composite key is given part by part."""
        with self._view() as draft:
            return describe(draft, decisions.stored_rendering(draft, source), list(map(str, key)))

    def reviews(
        self, source: str | None = None, include_closed: bool = False, limit: int | None = None
    ) -> list[Review]:
        with self._view() as draft:
            if source and source not in draft.head.sources:
                self.config.mapping(source)
            where = Sql("true" if include_closed else "status = 'open'")
            return list_reviews(draft, [source] if source else list(draft.head.sources), where, limit)

    def review(self, review_id: str) -> Review:
        with self._view() as draft:
            return find_review(draft, review_id)

    def approve(self, review_id: str) -> RunResult:
        """Apply a held batch, or a row that was set aside, and load the result."""
        with self._run() as run:
            review = _open_review(Draft(self.ledger, run.engine), review_id)
            if review.kind == "batch":
                result = run.commit(review.source, review.detail["batch"], approve=True)
            else:
                result = transact(
                    self.ledger,
                    run.engine,
                    lambda draft: decisions.approve_row(draft, _open_review(draft, review_id)),
                )
            run.result.include(result)
            return run.finish()

    def reject(self, review_id: str) -> None:
        """Drop a held batch, or dismiss a bad row or cell so that it is not raised again."""

        def change(draft: Draft) -> Review:
            review = _open_review(draft, review_id)
            close_reviews(draft, review.source, "rejected", sql("id = $id", id=review.id))
            draft.summary = f"{review.source}: review rejected"
            return review

        with self._run() as run:
            review = transact(self.ledger, run.engine, change)
        if batch := review.detail.get("batch"):
            Batches(self.ledger.storage, review.source).delete(batch)

    @contextmanager
    def _run(self) -> Iterator[Run]:
        with open_engine(self.config.settings.memory) as engine:
            yield Run(self.config, self.ledger, engine)

    @contextmanager
    def _view(self) -> Iterator[Draft]:
        with self._run() as run:
            yield Draft(self.ledger, run.engine)


def _open_review(draft: Draft, review_id: str) -> Review:
    review = find_review(draft, review_id)
    if review.status != "open":
        raise UsageError(f"Review {review.id} is already {review.status}.")
    return review
