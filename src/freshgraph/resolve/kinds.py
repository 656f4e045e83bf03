"""Kinds of entity, such as `company`. One that has had rules, a decision or valid times is resolved, for good.

A source of such a kind, or one that refers to it, is woven: its part of `current` is worked out entity by entity.
"""

import logging

from freshgraph.compiler.dated import iri_of
from freshgraph.compiler.names import Names, term
from freshgraph.compiler.rendering import Rendering
from freshgraph.config.project import ProjectConfig
from freshgraph.config.rules import Rules
from freshgraph.engine.sql import Sql, joined, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.keyed import Keyed
from freshgraph.ledger.manifest import ENTITY, STEWARDS, SourceState
from freshgraph.quadify.aliases import identities
from freshgraph.resolve.fates import survivors

log = logging.getLogger(__name__)
STEPS = steps_beside(__file__)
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
        """As matching placed them, but for those that their sources have merged away."""
        if not (followers := self.followers):
            return self._matched
        return sql(
            "(WITH followers AS MATERIALIZED ($followers)"
            " FROM $members ANTI JOIN followers USING (n) UNION ALL BY NAME FROM followers)",
            followers=followers,
            members=self._matched,
        )

    @property
    def followers(self) -> Sql | None:
        found = {source: survivors(self.draft, source) for source in self.renderings}
        merged = [sql("SELECT $s AS source, * FROM ($q)", s=source, q=each) for source, each in found.items() if each]
        if not merged:
            return None
        return sql(STEPS["followers"], merged=joined(merged, " UNION ALL "), members=self._matched, own_id=OWN_ID)

    @property
    def _matched(self) -> Sql:
        members, known = self.table("members").rows, self.draft.known
        moves = self.draft.segments(ENTITY + self.name, "moves")
        if known is None or all(each.generation <= known for each in moves):
            return members
        return Sql(f"({sql(STEPS['as_known'], members=members, moves=self.draft.read(moves), known=known)})")

    @property
    def names(self) -> Names:
        return Names(self.draft.bases[-1] if self.draft.bases else "")

    @property
    def replayed(self) -> list[str]:
        """The predicates whose policy looks at their past."""
        return [predicate for predicate, policy in self.rules.policies.items() if policy.needs_history]

    @property
    def decisions(self) -> Sql:
        """Those that stand, on the records of any kind."""
        return sql(
            "(FROM $all WHERE generation <= $known AND coalesce(undone_in > $known, true))",
            all=decisions_table(self.draft).rows,
            known=self.draft.generation if self.draft.known is None else self.draft.known,
        )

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


def all_kinds(draft: Draft) -> list[Kind]:
    names = {name.removeprefix(ENTITY) for name in draft.head.entities if not name.startswith(f"{ENTITY}.")}
    names |= {each.mapping.entity_name for source in draft.sources if (each := draft.state(source).rendering)}
    return [Kind(draft, name) for name in sorted(names)]


def resolved_kinds(draft: Draft) -> list[Kind]:
    return [kind for kind in all_kinds(draft) if kind.state.rules]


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
    if rendering.mapping.needs_resolving:
        kind.state.rules = kind.rules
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
    own = identities(rendering, source, keys)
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
    referred += {rendering.mapping.source_name} - {*referred} if rendering.links else ()
    each = (entities_of(draft, rendering, source, Sql(f"FROM {draft.scan(source, 'aliases')}")) for source in referred)
    every = joined(each, " UNION ALL ", "SELECT '' AS own, '' AS entity")
    return Sql(f"SELECT own, entity FROM ({every}) WHERE own <> entity")
