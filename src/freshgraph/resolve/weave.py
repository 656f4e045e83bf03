"""The quads that speak of entities: `current`, each record's entity, and where retired ids lead."""

from collections import defaultdict
from collections.abc import Iterator

from freshgraph.compiler.dated import iri_of
from freshgraph.compiler.names import term
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.quadify.facts import all_quads, quads_of
from freshgraph.resolve.claims import Read, find_claims
from freshgraph.resolve.fates import errors
from freshgraph.resolve.kinds import OWN_ID, Kind, is_woven, resolved_kinds, without_entities
from freshgraph.resolve.lots import in_lots
from freshgraph.resolve.policy import choose_values

STEPS = steps_beside(__file__)


def weave(kind: Kind, records: Sql, *, explain: bool = False, read: Read | None = None) -> Sql:
    """(part, graph, subject, predicate, object) for whole entities, given as each record's (source, _key)."""
    names, as_of = kind.names, kind.draft.as_of
    find_entities(kind, records)
    find_claims(kind, read or Read())
    facts = sql(STEPS["current"], fields=choose_values(kind, explain=explain))
    if any(each.links for each in kind.renderings.values()):
        node = iri_of(f"{names.base}record/", Sql("source || '/' || _key || '#' || link"))
        ends = {"from": term("rdf:subject"), "to": term("rdf:object")}
        facts = sql(STEPS["with_nodes"], current=facts, links=Sql(STEPS["links"]), node=node, **ends)
    existed = sql("(live OR first <= $as_of AND gone <> 'error')", as_of=as_of) if as_of else Sql("true")
    return sql(
        STEPS["quads"],
        facts=facts,
        current=f"<{names.current}>",
        meta=f"<{names.meta}>",
        record=iri_of(f"{names.base}record/", Sql("source || '/' || _key")),
        specialization=term("prov:specializationOf"),
        same_as=term("owl:sameAs"),
        existed=existed,
        has_existed=Sql(f"entity IN (SELECT entity FROM woven_records WHERE {existed})") if as_of else True,
    )


def find_entities(kind: Kind, records: Sql) -> None:
    """Leaves `woven`: the records, each with its own id and its entity's."""
    kind.engine.table(
        "woven",
        "SELECT source, _key, $own AS own, coalesce($entity, own) AS entity FROM ($records)"
        " LEFT JOIN (SELECT source, _key, own_id, entity_id FROM $members) USING (source, _key)",
        own=iri_of(kind.names.entities(kind.name), OWN_ID),
        entity=iri_of(kind.names.entities(kind.name), Sql("entity_id")),
        records=records,
        members=kind.members,
    )


def published_quads(draft: Draft, rendering: Rendering, keys: Sql) -> Sql:
    """All that a store should hold of these records and their entities."""
    own = all_quads(draft, rendering, keys)
    if not is_woven(draft, rendering):
        return own
    kind = Kind(draft, rendering.mapping.entity_name)
    records = sql("(SELECT $source AS source, _key FROM ($keys))", source=rendering.mapping.source_name, keys=keys)
    return Sql(f"{without_entities(own)} UNION ALL SELECT true, * FROM ({weave(kind, kind.with_siblings(records))})")


def projection(draft: Draft, *, only_current: bool = False) -> Iterator[Sql]:
    """Every quad that the draft implies, a part at a time. Use each query before asking for the next."""
    woven: dict[str, list[str]] = defaultdict(list, {kind.name: [] for kind in resolved_kinds(draft)})
    for source in draft.sources:
        if not (rendering := draft.state(source).rendering):
            continue
        if not (draft.as_of or is_woven(draft, rendering)):
            yield all_quads(draft, rendering)
            continue
        woven[rendering.mapping.entity_name].append(source)
        if not only_current:
            yield without_entities(_history(draft, rendering))
    for name, sources in woven.items():
        kind = Kind(draft, name)
        for records in in_lots(kind, kind.everyone(sources)):
            yield Sql(f"SELECT true AS added, * FROM ({weave(kind, records)})")


def _history(draft: Draft, rendering: Rendering) -> Sql:
    if not draft.as_of:
        return all_quads(draft, rendering)
    rows = sql(
        "(FROM $rows ANTI JOIN ($errors) USING (_key) WHERE _at <= $as_of)",
        rows=statements(draft, rendering, deep=True),
        errors=errors(draft, rendering.mapping.source_name),
        as_of=draft.as_of,
    )
    return quads_of(draft, rendering, rows)
