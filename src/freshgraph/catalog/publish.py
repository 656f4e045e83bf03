"""One run of the catalog: inventory, decide what is published, build each partition's bundle, and switch."""

from functools import partial
from pathlib import Path

from freshgraph.catalog import descriptions
from freshgraph.catalog.bundle import build
from freshgraph.catalog.coverage import coverage_of
from freshgraph.catalog.drift import alert_on, find_drift
from freshgraph.catalog.failures import Failure, failure_of
from freshgraph.catalog.inventory import Inventory, still_hidden
from freshgraph.catalog.ladder import Ladder
from freshgraph.catalog.observe import HUNG, observe
from freshgraph.catalog.partitions import Partitions
from freshgraph.catalog.reviews import Queue
from freshgraph.catalog.store import Remembered, Slice, State, Store
from freshgraph.catalog.view import View, next_tick, view_of
from freshgraph.config.mapping import Mapping
from freshgraph.errors import FreshgraphError, UsageError
from freshgraph.hashing import digest
from freshgraph.ledger.draft import Draft, transact
from freshgraph.results import BundleResult, CatalogResult
from freshgraph.runs.run import Run

NAMED_CHANGES = 10


class Publishing:
    def __init__(self, run: Run) -> None:
        self.run, self.config, self.store = run, run.config, Store(run.ledger.storage)
        self.draft, self.before = Draft(run.ledger, run.engine), self.store.state()
        self.now, self.result = self.draft.now, CatalogResult()
        self.state = self.before.model_copy(deep=True)
        unparsed = self.config.broken.keys() - self.config.documents.keys()
        lost = (name for name, part in self.state.slices.items() if part.file in unparsed)
        names = [*self.config.mappings, *self.config.broken, *lost]
        self.state.slices = {name: self.state.slices.get(name, Slice()) for name in names}
        for name, part in self.state.slices.items():
            if mapping := self.config.mappings.get(name):
                part.mapping = self.store.put(Remembered(mapping=mapping))
                part.file = Path(self.config.documents[name].name).stem
            else:
                part.error = "Its mapping is broken."
        self.partitions = Partitions(self.config, self.store, self.state)
        self.result.failed = [f"{name}: its mapping is broken; see `freshgraph check`." for name in self.config.broken]
        self.queues = {name: Queue.of(self.draft, name) for name in self.config.mappings}
        self.drift: dict[str, list[str]] = {}

    def refresh(self, sources: list[str], *, only_due: bool) -> CatalogResult:
        mappings = self.config.mappings
        chosen = [name for name in sources if not only_due or self._is_due(mappings[name])]
        self._observe(chosen)
        for name, mapping in mappings.items():
            self._release(mapping, asked=name in chosen and not only_due)
        self._describe(chosen)
        return self._switch(f"{len(chosen)} source(s) inventoried", set(chosen))

    def roll_back(self, generation: int) -> CatalogResult:
        """The inventories and descriptions of then, under today's partitions and privileges."""
        if generation not in self.store.generations():
            raise UsageError(f"The catalog has no generation {generation}. Its latest is {self.before.generation}.")
        then = self.store.state(generation)
        self._observe(list(self.config.mappings))
        for name, part in self.state.slices.items():
            old = then.slices.get(name, Slice())
            part.published, part.published_at, part.review = old.published, old.published_at, None
            part.rolled_back = part.observed if part.observed != old.published else None
        restored = {review: each for review, each in then.descriptions.items() if each.verified_by}
        # The others lapse, so their tables are drafted again.
        now, kept = (
            {descriptions.subject(e.source, e.covers) for e in some.values()}
            for some in (self.state.descriptions, restored)
        )
        self.state.drafted = [each for each in self.state.drafted if each in kept or each not in now]
        self.state.descriptions = restored
        return self._switch(f"rolled back to generation {generation}", set())

    def _is_due(self, mapping: Mapping) -> bool:
        part, wanted = self.state.slices[mapping.source_name], mapping.catalog
        if part.tried_at is None or part.error or part.mapping != self.before.slices[mapping.source_name].mapping:
            return True
        crons = [wanted.sweep, *([wanted.schedule] if wanted.trigger == "schedule" else [])]
        has_run = wanted.trigger == "event" and self._last_batch(mapping) != part.last_batch
        return has_run or any(next_tick(cron, part.tried_at) <= self.now for cron in crons)

    def _last_batch(self, mapping: Mapping) -> str | None:
        return next((each.path for each in reversed(self.draft.segments(mapping.source_name, "batches"))), None)

    def _observe(self, sources: list[str]) -> None:
        hung_last = sorted(sources, key=lambda name: self.state.slices[name].error == HUNG)
        for name, found in observe(self.config, hung_last).items():
            try:
                self._note(self.config.mappings[name], found)
            except UsageError as error:
                self._note(self.config.mappings[name], failure_of(error))

    def _note(self, mapping: Mapping, found: Inventory | Failure) -> None:
        name, part = mapping.source_name, self.state.slices[mapping.source_name]
        if part.last_batch != (last_batch := self._last_batch(mapping)):
            part.last_batch, part.retyped = last_batch, []
        before = self.store.inventory(part.observed)
        drift = find_drift(self.draft, mapping, part, before, found)
        if isinstance(found, Failure):
            # The time is left alone, so that failing again makes no generation.
            part.error, part.denied = found.reason, part.denied or found.denied
            self.result.failed.append(f"{name}: {found.cause}")
            self.drift |= {name: drift} if drift else {}
            return
        part.tried_at, part.error, part.denied = self.now, None, False
        if not (found.own or mapping.extract.table) and before.place == found.place:
            # An empty file says nothing of its columns.
            found = before
        else:
            self.drift[name] = drift
        kept = {table: before.tables[table] for table in found.unsettled if table in before.tables}
        settled = {"tables": dict(sorted((found.tables | kept).items())), "hidden": still_hidden(before, found)}
        part.observed, part.observed_at = self.store.put(found.model_copy(update=settled)), self.now

    def _release(self, mapping: Mapping, *, asked: bool) -> None:
        """`asked` if someone ran the catalog by hand, which stands in for a schedule but not for an approval."""
        name, wanted = mapping.source_name, mapping.catalog
        part, queue = self.state.slices[name], self.queues[name]
        observed, published = self.store.inventory(part.observed), self.store.inventory(part.published)
        part.review = None
        if not part.observed_at or part.observed == part.rolled_back:
            return
        differs = observed.digest != published.digest
        if differs and wanted.trigger == "approval":
            review = digest(f"{name}/{published.digest}/{observed.digest}/{part.published_at}")[:24]
            if queue.status(review) != "approved":
                part.review = None if queue.status(review) == "rejected" else review
                queue.ask(review, "catalog", f"{name} catalog", _changes(published, observed))
                return
        is_early = part.published_at and next_tick(wanted.schedule, part.published_at) > part.observed_at
        if differs and wanted.trigger == "schedule" and is_early and not asked:
            return
        part.published, part.published_at, part.rolled_back = part.observed, part.observed_at, None

    def _views(self) -> dict[str, View]:
        partitions = self.partitions
        return {
            name: view_of(name, partitions, self.config, self.draft, self.store, self.state)
            for name in partitions.names
        }

    def _describe(self, inventoried: list[str]) -> None:
        settings, state = self.config.settings.catalog, self.state
        tables = {name: each.tables for view in self._views().values() for name, each in view.sources.items()}
        # A wrong password or a slip in a mapping must not cost a source its verified descriptions.
        away = {name for name, part in state.slices.items() if part.denied or name not in self.config.mappings}
        for name in tables.keys() - away:
            descriptions.follow_verdicts(state, self.queues[name], tables[name])
        present = {descriptions.subject(name, each.digest) for name, own in tables.items() for each in own.values()}
        present.update(state.drafted if away else ())
        state.drafted = [each for each in state.drafted if each in present]
        wanting = [(name, each) for name in inventoried for each in descriptions.undescribed(state, name, tables[name])]
        ladder = Ladder(settings.describe)
        try:
            for name, table in wanting[: settings.max_drafts] if settings.describe else ():
                descriptions.describe(state, self.queues[name], ladder, table)
        except FreshgraphError as error:
            self.result.failed.append(f"descriptions: {error}")

    def _switch(self, summary: str, inventoried: set[str]) -> CatalogResult:
        state, result = self.state, self.result
        state.bundles = {}
        for partition, view in self._views().items():
            bundle = build(view, self.store.pages(self.before, partition), inventoried, self.now)
            state.bundles[partition] = list(map(self.store.put, bundle.folders))
            concepts = [path for path, each in bundle.pages.items() if each.digest]
            dirty = sorted(path for path in concepts if bundle.pages[path].dirty)
            result.partitions[partition] = BundleResult(len(concepts), bundle.regenerated, dirty, bundle.removed)
            result.sources |= {name: coverage_of(each) for name, each in view.sources.items()}
        # Reviews first: one that a crash leaves without its generation is resolved by the next run.
        transact(self.run.ledger, self.run.engine, partial(self._tell, state))
        if state != self.before:
            state.generation, state.at, state.summary = state.generation + 1, self.now, summary
            self.store.commit(state)
        result.generation, result.asked = state.generation, sum(len(each.asked) for each in self.queues.values())
        result.drift = {name: each for name, each in self.drift.items() if each}
        return result

    def _tell(self, state: State, draft: Draft) -> None:
        standing = {*state.descriptions, *filter(None, (part.review for part in state.slices.values()))}
        for queue in self.queues.values():
            queue.record(draft, standing)
        for name, drift in self.drift.items():
            alert_on(draft, name, drift, self.now)
        draft.summary = "catalog's reviews and alerts"


def _changes(published: Inventory, observed: Inventory) -> str:
    changes = []
    for name in {**observed.tables, **published.tables}:
        if (now := observed.tables.get(name)) != (was := published.tables.get(name)):
            changes.append(f"{name} {'has changed' if was and now else 'is gone' if was else 'is new'}")
    more = f", and {len(changes) - NAMED_CHANGES:,} more" * (len(changes) > NAMED_CHANGES)
    return f"The catalog waits to publish this: {', '.join(changes[:NAMED_CHANGES])}{more}."
