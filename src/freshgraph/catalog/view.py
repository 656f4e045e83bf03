"""All that one partition may see. Concepts are made from this alone, so they cannot name anything else."""

from dataclasses import dataclass
from datetime import datetime

from croniter import croniter

from freshgraph.catalog.drift import inputs_of
from freshgraph.catalog.inventory import Inventory, Table, is_called, matches, place_of
from freshgraph.catalog.partitions import Partitions
from freshgraph.catalog.store import Description, Slice, State, Store
from freshgraph.config.mapping import Mapping
from freshgraph.config.policy import Policy
from freshgraph.config.project import ProjectConfig
from freshgraph.config.values import PRESETS, fold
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
    ruled: set[str]
    """The entities whose rules no broken mapping leaves in doubt."""


def next_tick(cron: str, after: datetime) -> datetime:
    tick: datetime = croniter(PRESETS.get(cron, cron), after).get_next(datetime)
    return tick


def view_of(
    partition: str, partitions: Partitions, config: ProjectConfig, draft: Draft, store: Store, state: State
) -> View:
    ours = {name: each for name, each in partitions.mappings.items() if each.catalog.partition == partition}
    sources = {name: _source(each, partitions, draft, store, state) for name, each in sorted(ours.items())}
    policies = {
        (entity, predicate[1:-1]): each.model_copy(
            update={"precedence": tuple(s for s in each.precedence if s in ours)}
        )
        for entity, rules in config.rules.items()
        for predicate, each in rules.policies.items()
    }
    return View(sources, policies, set(config.rules))


def _source(mapping: Mapping, partitions: Partitions, draft: Draft, store: Store, state: State) -> Source:
    name, part = mapping.source_name, state.slices.get(mapping.source_name, Slice())
    observed, published = (
        found if (found := store.inventory(each)).place == place_of(mapping) and not part.denied else Inventory()
        for each in (part.observed, part.published)
    )
    others = [each for each in partitions.claims if each.partition != mapping.catalog.partition]
    theirs = [pattern for each in others for pattern in each.include]
    loaded, foreign = draft.state(name), _foreign_columns(mapping, partitions, draft)

    def is_anothers(table: str) -> bool:
        return any(each.takes(table, mapping) for each in others)

    def is_shown(table: str, inventory: Inventory) -> bool:
        is_there = table in observed.tables or table in observed.unsettled
        if _is_own(table, inventory, mapping):
            return is_there
        was_dropped = observed.tells_revoked and table not in observed.hidden
        return (is_there or was_dropped) and _is_requested(table, mapping) and not is_anothers(table)

    def hidden(table: Table, inventory: Inventory) -> list[str]:
        names = [each.name for each in table.columns]
        found = [each for each in names if table.name == inventory.own and fold(each) in foreign]
        if not observed.tells_revoked and table.kind in ("table", "view") and (now := observed.tables.get(table.name)):
            found += set(names) - {each.name for each in now.columns}
        return found + observed.hidden.get(table.name, [])

    def visible(inventory: Inventory) -> dict[str, Table]:
        """Today's config and today's privileges count at once, whatever is waiting to be published."""
        shown = (each for table, each in inventory.tables.items() if is_shown(table, inventory))
        wanted = {each.name: each.without(hidden(each, inventory)) for each in shown}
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


def _foreign_columns(mapping: Mapping, partitions: Partitions, draft: Draft) -> set[str]:
    """Those of a shared table or file that only other partitions map."""
    if len(partitions.names) == 1 or mapping.extract.text:
        return set()
    table, ours, theirs = mapping.extract.table, set[str](), set[str]()
    sharing = [
        each
        for each in partitions.mappings.values()
        if (is_called(table.replace('"', ""), each.extract.table) if table else place_of(each) == place_of(mapping))
    ]
    if len({each.catalog.partition for each in sharing}) > 1:
        for each in sharing:
            inputs = inputs_of(draft, each)
            names = ours if each.catalog.partition == mapping.catalog.partition else theirs
            names.update(name for column in inputs.columns for name in inputs.names_of(column))
    return theirs - ours


def _is_own(table: str, inventory: Inventory, mapping: Mapping) -> bool:
    return table == inventory.own and (inventory.tables[table].kind == table or is_called(table, mapping.extract.table))


def _is_requested(table: str, mapping: Mapping) -> bool:
    return matches(table, mapping.catalog.include) and not matches(table, mapping.catalog.exclude)
