"""What a record says in its dated graph."""

from dataclasses import dataclass

from freshgraph.compiler.names import term
from freshgraph.compiler.rendering import Rendering
from freshgraph.compiler.terms import TermColumn
from freshgraph.engine.sql import Sql, joined, literal, sql

KEY = Sql("_key")


@dataclass(frozen=True)
class Objects:
    """A predicate, and SQL for its N-Triples objects, one to a line."""

    predicate: str
    terms: Sql
    are_records: bool = False
    link: str = ""
    """The relationship that it states or describes."""
    on_node: bool = False
    """Whether its subject is that relationship's own node."""


def iri_of(prefix: str, rest: Sql) -> Sql:
    return sql("($start || $rest || '>')", start=f"<{prefix}", rest=rest)


def record_iri(rendering: Rendering, link: str = "") -> Sql:
    """With `link`, that of one of its relationships. No key holds a `#`."""
    rest = sql("_key || $fragment", fragment=f"#{link}") if link else KEY
    return iri_of(rendering.names.records(rendering.mapping.source_name), rest)


def node_iris(links: list[str]) -> Sql:
    """A list of those of the record whose IRI is `record`."""
    each = (sql("record[: -2] || $end", end=f"#{link}>") for link in links)
    return Sql(f"CAST([{joined(each)}] AS VARCHAR[])")


def record_objects(rendering: Rendering) -> list[Objects]:
    """A record's facts, in terms of a relation with the rendering's term columns."""
    types = [Objects(term("rdf:type"), literal(f"<{iri}>")) for iri in rendering.mapping.type]
    return types + [_objects(rendering, each) for each in rendering.terms if each.role == "fact"]


def node_objects(rendering: Rendering) -> list[Objects]:
    """Each relationship with times or attributes, as an rdf:Statement."""
    found = []
    for edge in (each for each in record_objects(rendering) if each.link):
        own = (each for each in rendering.terms if each.link == edge.link and each.role != "fact")
        for predicate, terms, are_records in (
            (term("rdf:type"), literal(term("rdf:Statement")), False),
            (term("rdf:subject"), record_iri(rendering), True),
            (term("rdf:predicate"), literal(edge.predicate), False),
            (term("rdf:object"), edge.terms, True),
            *((each.predicate, each.name, False) for each in own),
        ):
            stated = Sql(f"CASE WHEN {edge.terms} <> '' THEN {terms} ELSE '' END")
            found.append(Objects(predicate, stated, are_records, edge.link, on_node=True))
    return found


def dated_objects(rendering: Rendering) -> list[Objects]:
    bounds = filter(None, (rendering.term_for("valid_from"), rendering.term_for("valid_to")))
    return [*record_objects(rendering), *(_objects(rendering, each) for each in bounds), *node_objects(rendering)]


def by_subject(rendering: Rendering, objects: list[Objects], own: Sql) -> dict[Sql, list[Objects]]:
    """`own` is the subject of those that are on no node."""
    grouped: dict[Sql, list[Objects]] = {}
    for each in objects:
        grouped.setdefault(record_iri(rendering, each.link) if each.on_node else own, []).append(each)
    return grouped


def _objects(rendering: Rendering, column: TermColumn) -> Objects:
    if not column.spec.references:
        return Objects(column.predicate, column.name)
    prefix = rendering.names.records(column.spec.references)
    keys = sql("replace($keys, chr(10), $between)", keys=column.name, between=f">\n<{prefix}")
    iris = Sql(f"CASE WHEN {column.name} <> '' THEN {iri_of(prefix, keys)} ELSE '' END")
    return Objects(column.predicate, iris, are_records=True, link=column.link)
