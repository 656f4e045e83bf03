"""All that one partition may see. Concepts are made from this alone, so they cannot name anything else."""

from dataclasses import dataclass
from datetime import datetime

from croniter import croniter

from freshgraph.catalog.inventory import Inventory, Table, is_read_by, matches
from freshgraph.catalog.store import Description, Slice, State, Store
from freshgraph.config.mapping import Mapping
from freshgraph.config.policy import Policy
from freshgraph.config.project import ProjectConfig
from freshgraph.config.values import PRESETS
from freshgraph.ledger.draft import Draft


@dataclass(frozen=True)
class Source:
    mapping: Mapping
    slice: Slice
    tables: dict[str, Table]
    """Those that are published."""
    own: str | None
    observed: dict[str, Table]
    excluded: list[str]
    unsettled: list[str]
    descriptions: list[Description]
    last_read_at: datetime | None
    records: int
    tokens: int
    accepted: int

    @property
    def name(self) -> str:
        return self.mapping.source_name

    @property
    def stale_after(self) -> datetime | None:
        """Once two sweeps have gone by without confirming it."""
        seen = self.slice.published_at
        return seen and next_tick(self.mapping.catalog.sweep, next_tick(self.mapping.catalog.sweep, seen))


@dataclass(frozen=True)
class View:
    sources: dict[str, Source]
    policies: dict[tuple[str, str], Policy]
    """By entity and predicate."""


def next_tick(cron: str, after: datetime) -> datetime:
    tick: datetime = croniter(PRESETS.get(cron, cron), after).get_next(datetime)
    return tick


def view_of(partition: str, config: ProjectConfig, draft: Draft, store: Store, state: State) -> View:
    ours = {name: each for name, each in config.mappings.items() if each.catalog.partition == partition}
    others = [each for name, each in config.mappings.items() if name not in ours]
    sources = {name: _source(each, others, draft, store, state) for name, each in sorted(ours.items())}
    policies = {
        (entity, predicate[1:-1]): each.model_copy(
            update={"precedence": tuple(s for s in each.precedence if s in ours)}
        )
        for entity, rules in config.rules.items()
        for predicate, each in rules.policies.items()
    }
    return View(sources, policies)


def _source(mapping: Mapping, others: list[Mapping], draft: Draft, store: Store, state: State) -> Source:
    name, part = mapping.source_name, state.slices.get(mapping.source_name, Slice())
    observed, published, loaded = store.inventory(part.observed), store.inventory(part.published), draft.state(name)
    theirs = [pattern for each in others for pattern in each.catalog.include]

    def is_anothers(table: str) -> bool:
        return any(is_read_by(table, each) for each in others)

    def visible(inventory: Inventory) -> dict[str, Table]:
        """Today's config and today's privileges count at once, whatever is waiting to be published."""
        wanted = {
            table: each.without(observed.hidden.get(table, []))
            for table, each in inventory.tables.items()
            if _may_be_read(table, observed)
            and (_is_own(table, inventory, mapping) or (_is_requested(table, mapping) and not is_anothers(table)))
        }
        keys = {table: [key for key in each.foreign_keys if key.table in wanted] for table, each in wanted.items()}
        return {table: each.model_copy(update={"foreign_keys": keys[table]}) for table, each in wanted.items()}

    return Source(
        mapping=mapping,
        slice=part,
        tables=visible(published),
        own=published.own,
        observed=visible(observed),
        excluded=[each for each in observed.excluded if not (is_anothers(each) or matches(each, theirs))],
        unsettled=[each for each in observed.unsettled if each == observed.own or not is_anothers(each)],
        descriptions=[each for each in state.descriptions.values() if each.source == name],
        last_read_at=loaded.last_read_at,
        records=loaded.records,
        tokens=state.tokens.get(name, 0),
        accepted=state.accepted.get(name, 0),
    )


def _is_own(table: str, inventory: Inventory, mapping: Mapping) -> bool:
    return table == inventory.own and (inventory.tables[table].kind == table or is_read_by(table, mapping))


def _is_requested(table: str, mapping: Mapping) -> bool:
    return matches(table, mapping.catalog.include) and not matches(table, mapping.catalog.exclude)


def _may_be_read(table: str, observed: Inventory) -> bool:
    is_there = table in observed.tables or table in observed.unsettled
    return is_there or (observed.tells_revoked and table not in observed.hidden)
