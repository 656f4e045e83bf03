"""Which entity each record belongs to."""

from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.ledger.draft import Draft
from freshgraph.quadify.dated import iri_of
from freshgraph.quadify.rendering import Rendering


def _own_id(source: str) -> Sql:
    """The id that a record founds. An edge to a record not seen yet uses it too, so the record takes it over."""
    return sql("fingerprint($prefix || _key)", prefix=f"{source}/")


def entity_iris(draft: Draft, rendering: Rendering, records: Sql) -> Sql:
    """(record, entity) IRIs for these records and for all that they refer to."""
    mapping, names = rendering.mapping, rendering.names
    keys = {mapping.source_name: [f"SELECT _key FROM {records}"]}
    for each in rendering.terms:
        if each.spec.references:
            referred = (
                f"SELECT unnest(string_split({each.name}, chr(10))) AS _key FROM {records} WHERE {each.name} <> ''"
            )
            keys.setdefault(each.spec.references, []).append(referred)
    entity_names = rendering.entities | {mapping.source_name: mapping.entity_name}
    return joined(
        (
            sql(
                "SELECT $record AS record, $entity AS entity"
                " FROM (SELECT DISTINCT _key FROM ($keys)) LEFT JOIN $aliases USING (_key)",
                record=iri_of(names.records(source), Sql("_key")),
                entity=iri_of(names.entities(entity_names[source]), Sql(f"coalesce(entity_id, {_own_id(source)})")),
                keys=joined(queries, " UNION ALL "),
                aliases=draft.scan(source, "aliases"),
            )
            for source, queries in keys.items()
        ),
        " UNION ALL ",
    )


def register_new_records(draft: Draft, source: str, keys: Sql) -> None:
    new = sql(
        "SELECT _key, $id AS entity_id, CAST($generation AS BIGINT) AS _generation"
        " FROM ($keys) ANTI JOIN $aliases USING (_key) ORDER BY _key",
        id=_own_id(source),
        generation=draft.generation,
        keys=keys,
        aliases=draft.scan(source, "aliases"),
    )
    draft.append(source, "aliases", new)
