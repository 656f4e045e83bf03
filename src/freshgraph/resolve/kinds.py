"""Kinds of entity, such as `company`. One that has had rules or a decision is resolved, for good.

A source of such a kind, or one that refers to it, is woven: its part of `current` is worked out entity by entity.
"""

import logging

from freshgraph.config.project import ProjectConfig
from freshgraph.config.rules import Rules
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.keyed import Keyed
from freshgraph.ledger.manifest import ENTITY, STEWARDS, SourceState
from freshgraph.quadify.dated import iri_of
from freshgraph.quadify.names import term
from freshgraph.quadify.rendering import Rendering
from freshgraph.resolve.aliases import identities

log = logging.getLogger(__name__)
OWN_ID = Sql("coalesce(own_id, fingerprint(source || '/' || _key))")


class Kind:
    def __init__(self, draft: Draft, name: str) -> None:
        self.draft, self.engine, self.name = draft, draft.engine, name

    @property
    def state(self) -> SourceState:
        return self.draft.state(ENTITY + self.name)

    @property
    def rules(self) -> Rules:
        return self.state.rules or Rules()

    @property
    def renderings(self) -> dict[str, Rendering]:
        """Of the sources that it has."""
        every = {source: self.draft.state(source).rendering for source in self.draft.sources}
        return {source: each for source, each in every.items() if each and each.mapping.entity_name == self.name}

    def table(self, name: str, texts: list[str] | None = None) -> Keyed:
        return Keyed(self.draft, ENTITY + self.name, name, texts)

    @property
    def members(self) -> Sql:
        return self.table("members").rows

    @property
    def decisions(self) -> Sql:
        """Those that stand, on the records of any kind."""
        return Sql(f"(FROM {decisions_table(self.draft).rows} WHERE undone_at IS NULL)")

    def everyone(self, sources: list[str] | None = None) -> Sql:
        """(source, _key) for all its members, and all the records of these sources or else of its own."""
        records = (
            sql("SELECT $source, _key FROM $all", source=source, all=self.draft.scan(source, "aliases"))
            for source in (self.renderings if sources is None else sources)
        )
        return joined([f"SELECT source, _key FROM {self.members}", *records], " UNION ")

    def with_siblings(self, records: Sql) -> Sql:
        """(source, _key) for these records, and the others of their entities."""
        return sql(
            "SELECT source, _key FROM $records UNION SELECT source, _key FROM $members"
            " WHERE entity IN (SELECT entity FROM $members SEMI JOIN $records USING (source, _key))",
            records=records,
            members=self.members,
        )


def decisions_table(draft: Draft) -> Keyed:
    return Keyed(draft, STEWARDS, "decisions")


def resolved_kinds(draft: Draft) -> list[Kind]:
    names = {name.removeprefix(ENTITY) for name in draft.head.entities}
    names |= {each.mapping.entity_name for source in draft.sources if (each := draft.state(source).rendering)}
    return [kind for name in sorted(names) if (kind := Kind(draft, name)).state.rules]


def is_woven(draft: Draft, rendering: Rendering) -> bool:
    return any(Kind(draft, name).state.rules for name in (rendering.mapping.entity_name, *rendering.entities.values()))


def without_entities(quads: Sql) -> Sql:
    return sql(
        "FROM ($quads) WHERE part = 'sources' OR part = 'meta' AND predicate <> $of",
        quads=quads,
        of=term("prov:specializationOf"),
    )


def touch(draft: Draft, source: str, keys: Sql) -> None:
    draft.touched.setdefault(source, []).extend(draft.write("touched", keys))


def adopt_rules(draft: Draft, config: ProjectConfig, rendering: Rendering) -> None:
    """New matching rules wait for their columns: with only some of them, entities would split and merge again."""
    kind, before = Kind(draft, rendering.mapping.entity_name), draft.state(rendering.mapping.source_name).rendering
    if before and Kind(draft, before.mapping.entity_name).state.rules:
        # Decisions on its records go along to an entity of another name.
        kind.state.rules = kind.rules
    if (wanted := config.rules.get(kind.name, kind.rules)) == kind.rules:
        return
    if lacking := sources_lacking(wanted, kind.renderings | {rendering.mapping.source_name: rendering}):
        log.info("The new matching rules of %s apply once %s has been read again.", kind.name, " and ".join(lacking))
        wanted = wanted.model_copy(update={"matching": kind.rules.matching})
    kind.state.rules = wanted


def sources_lacking(rules: Rules, renderings: dict[str, Rendering]) -> list[str]:
    """Those that do not store a column that the rules compare."""
    return [name for name, r in renderings.items() if not all(map(r.mapping.column_called, rules.columns_of(name)))]


def entities_of(draft: Draft, rendering: Rendering, source: str, keys: Sql) -> Sql:
    """(_key, record, own, entity) for keys of the rendering's source, or of one that it refers to."""
    kind = Kind(draft, rendering.entities.get(source, rendering.mapping.entity_name))
    own = identities(draft, rendering, source, keys)
    if not kind.state.rules:
        return Sql(f"SELECT *, entity AS own FROM ({own})")
    return sql(
        "SELECT _key, record, entity AS own, coalesce($matched, entity) AS entity FROM ($own)"
        " LEFT JOIN (SELECT _key, entity_id FROM $members WHERE source = $source) USING (_key)",
        matched=iri_of(rendering.names.entities(kind.name), Sql("entity_id")),
        own=own,
        members=kind.members,
        source=source,
    )


def redirects(draft: Draft, rendering: Rendering) -> Sql:
    """(own, entity) for the records that the source could refer to, where the two differ."""
    referred = sorted({spec.references for _, spec in rendering.mapping.properties if spec.references})
    each = (entities_of(draft, rendering, source, Sql(f"FROM {draft.scan(source, 'aliases')}")) for source in referred)
    every = joined(each, " UNION ALL ", "SELECT '' AS own, '' AS entity")
    return Sql(f"SELECT own, entity FROM ({every}) WHERE own <> entity")
