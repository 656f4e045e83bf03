"""What a record says in its dated graph."""

from dataclasses import dataclass

from freshgraph.engine.sql import Sql, literal, sql
from freshgraph.quadify.names import term
from freshgraph.quadify.rendering import Rendering


@dataclass(frozen=True)
class Objects:
    """A predicate, and SQL for its N-Triples objects, one to a line."""

    predicate: str
    terms: Sql
    are_records: bool = False


def iri_of(prefix: str, rest: Sql) -> Sql:
    return sql("($start || $rest || '>')", start=f"<{prefix}", rest=rest)


def record_objects(rendering: Rendering) -> list[Objects]:
    """In terms of a relation with the rendering's term columns."""
    objects = [Objects(term("rdf:type"), literal(f"<{iri}>")) for iri in rendering.mapping.type]
    for each in rendering.terms:
        if each.spec.references:
            prefix = rendering.names.records(each.spec.references)
            keys = sql("replace($keys, chr(10), $between)", keys=each.name, between=f">\n<{prefix}")
            iris = Sql(f"CASE WHEN {each.name} <> '' THEN {iri_of(prefix, keys)} ELSE '' END")
            objects.append(Objects(each.predicate, iris, are_records=True))
        else:
            objects.append(Objects(each.predicate, each.name))
    return objects
