"""The quads that speak of entities: `current`, each record's entity, and where retired ids lead."""

from collections import defaultdict
from collections.abc import Iterator

from freshgraph.engine.sql import Sql, sql
from freshgraph.ledger.draft import Draft
from freshgraph.quadify.dated import iri_of
from freshgraph.quadify.facts import all_quads
from freshgraph.quadify.names import Names, term
from freshgraph.quadify.rendering import Rendering
from freshgraph.resolve.claims import find_claims
from freshgraph.resolve.kinds import OWN_ID, Kind, is_woven, resolved_kinds, without_entities
from freshgraph.resolve.policy import choose_values

FACTS_PER_LOT = 2_000_000
_QUADS = """
    SELECT 'current' AS part, $current AS graph, entity AS subject, predicate,
           unnest(string_split(value, chr(10))) AS object
    FROM ($fields) WHERE value <> ''
    UNION ALL SELECT 'meta', $meta, $record, $specialization, entity FROM woven_records
    UNION ALL SELECT 'meta', $meta, own, $same_as, entity FROM woven WHERE own <> entity
"""


def weave(kind: Kind, records: Sql, *, explain: bool = False, read: dict[str, object] | None = None) -> Sql:
    """(part, graph, subject, predicate, object) for whole entities, given as each record's (source, _key)."""
    names = Names(kind.draft.bases[-1] if kind.draft.bases else "")
    kind.engine.table(
        "woven",
        "SELECT source, _key, $own AS own, coalesce($entity, own) AS entity FROM ($records)"
        " LEFT JOIN (SELECT source, _key, own_id, entity_id FROM $members) USING (source, _key)",
        own=iri_of(names.entities(kind.name), OWN_ID),
        entity=iri_of(names.entities(kind.name), Sql("entity_id")),
        records=records,
        members=kind.members,
    )
    find_claims(kind, {} if read is None else read)
    return sql(
        _QUADS,
        fields=choose_values(kind, explain=explain),
        current=f"<{names.current}>",
        meta=f"<{names.meta}>",
        record=iri_of(f"{names.base}record/", Sql("source || '/' || _key")),
        specialization=term("prov:specializationOf"),
        same_as=term("owl:sameAs"),
    )


def lots_for(kind: Kind, records: int) -> int:
    """Sorting and joined text do not spill to disk well, so entities are woven a bounded number at a time."""
    width = max((len(each.terms) for each in kind.renderings.values()), default=0) + 1
    return records * width // FACTS_PER_LOT + 1


def published_quads(draft: Draft, rendering: Rendering, keys: Sql) -> Sql:
    """All that a store should hold of these records and their entities."""
    own = all_quads(draft, rendering, keys)
    if not is_woven(draft, rendering):
        return own
    kind = Kind(draft, rendering.mapping.entity_name)
    records = sql("(SELECT $source AS source, _key FROM ($keys))", source=rendering.mapping.source_name, keys=keys)
    return Sql(f"{without_entities(own)} UNION ALL SELECT true, * FROM ({weave(kind, kind.with_siblings(records))})")


def projection(draft: Draft) -> Iterator[Sql]:
    """Every quad that the ledger's head implies, a part at a time. Use each query before asking for the next."""
    woven: dict[str, list[str]] = defaultdict(list, {kind.name: [] for kind in resolved_kinds(draft)})
    for source in draft.sources:
        if (rendering := draft.state(source).rendering) and is_woven(draft, rendering):
            woven[rendering.mapping.entity_name].append(source)
            yield without_entities(all_quads(draft, rendering))
        elif rendering:
            yield all_quads(draft, rendering)
    for name, sources in woven.items():
        kind = Kind(draft, name)
        count = draft.engine.table(
            "projected",
            "SELECT source, _key, coalesce(entity, hash(_key) >> 1) AS lot FROM ($everyone)"
            " LEFT JOIN $members USING (source, _key)",
            everyone=kind.everyone(sources),
            members=kind.members,
        )
        for lot in range(lots := lots_for(kind, count)):
            records = Sql(f"SELECT source, _key FROM projected WHERE lot % {lots} = {lot}")
            yield Sql(f"SELECT true AS added, * FROM ({weave(kind, records)})")
