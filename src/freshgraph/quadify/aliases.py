"""Each record's own id, which is its entity's until it is matched."""

from freshgraph.compiler.dated import iri_of
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.ledger.draft import Draft


def _own_id(source: str) -> Sql:
    """The id that a record founds. An edge to a record not seen yet uses it too, so the record takes it over."""
    return sql("fingerprint($prefix || _key)", prefix=f"{source}/")


def entity_iris(rendering: Rendering, records: Sql) -> Sql:
    """(record, entity) IRIs for these records and for all that they refer to."""
    keys = {rendering.mapping.source_name: [f"SELECT _key FROM {records}"]}
    for each in rendering.terms:
        if each.spec.references:
            referred = (
                f"SELECT unnest(string_split({each.name}, chr(10))) AS _key FROM {records} WHERE {each.name} <> ''"
            )
            keys.setdefault(each.spec.references, []).append(referred)
    each_source = (identities(rendering, source, joined(found, " UNION ALL ")) for source, found in keys.items())
    return Sql(f"SELECT record, entity FROM ({joined(each_source, ' UNION ALL ')})")


def identities(rendering: Rendering, source: str, keys: Sql) -> Sql:
    """(_key, record, entity) for keys of the rendering's own source, or of one that it refers to."""
    entity = rendering.entities.get(source, rendering.mapping.entity_name)
    return sql(
        "SELECT _key, $record AS record, $entity AS entity FROM (SELECT DISTINCT _key FROM ($keys))",
        record=iri_of(rendering.names.records(source), Sql("_key")),
        entity=iri_of(rendering.names.entities(entity), _own_id(source)),
        keys=keys,
    )


def register_new_records(draft: Draft, source: str, keys: Sql) -> None:
    new = sql(
        "SELECT _key, CAST($generation AS BIGINT) AS _generation"
        " FROM ($keys) ANTI JOIN (FROM $aliases SEMI JOIN ($keys) USING (_key)) USING (_key)",
        generation=draft.generation,
        keys=keys,
        aliases=draft.scan(source, "aliases"),
    )
    draft.append(source, "aliases", new)
