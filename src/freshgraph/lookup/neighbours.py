"""The entities that one entity refers to, and those whose records refer to it."""

from dataclasses import dataclass

from freshgraph.compiler.cells import cell_column
from freshgraph.compiler.rendering import Rendering
from freshgraph.config.rules import field_names
from freshgraph.engine.sql import Sql, any_of, literal, sql
from freshgraph.ledger.history import statements
from freshgraph.quadify.facts import Side, find_revisions, find_terms
from freshgraph.quadify.spans import spans_of
from freshgraph.resolve.claims import present
from freshgraph.resolve.kinds import Kind, entities_of

MAX_EACH_WAY = 8
MAX_CANDIDATES = 5000


@dataclass(frozen=True)
class Neighbour:
    field: str
    outgoing: bool
    record: str
    """One of its records, as source/key."""
    label: str
    """That record's first value. Empty if its source has not given it yet, or has withdrawn it."""


def neighbours(kind: Kind) -> list[Neighbour]:
    """Of the entity that was just woven and explained; up to MAX_EACH_WAY in each direction."""
    draft, engine = kind.draft, kind.engine
    names = field_names([each.mapping for each in kind.renderings.values()])
    targets = engine.rows(
        "SELECT predicate, object[9 : -2] FROM (SELECT predicate, unnest(string_split(objects, chr(10))) AS object"
        " FROM chosen) WHERE starts_with(object, '<record/') ORDER BY ALL LIMIT $limit",
        limit=MAX_EACH_WAY,
    )
    edges = [(names.get(predicate, predicate), True, record) for predicate, record in targets]
    renderings = {source: each for source in draft.sources if (each := draft.state(source).rendering)}
    incoming = [edge for each in renderings.values() for edge in _incoming(kind, each)]
    edges += incoming[:MAX_EACH_WAY]
    found: dict[tuple[str, bool, str], Neighbour] = {}
    for source in {record.partition("/")[0] for _, _, record in edges}:
        own = [edge for edge in edges if edge[2].startswith(f"{source}/")]
        known = _labels(kind, renderings[source], [edge[2] for edge in own]) if source in renderings else {}
        for field, outgoing, record in own:
            entity, label = known.get(record, (record, ""))
            found.setdefault((field, outgoing, entity), Neighbour(field, outgoing, record, label))
    return sorted(found.values(), key=lambda each: (not each.outgoing, each.field, each.record))


def _incoming(kind: Kind, rendering: Rendering) -> list[tuple[str, bool, str]]:
    source, engine, found = rendering.mapping.source_name, kind.engine, []
    for term in (each for each in rendering.terms if each.spec.references in kind.renderings):
        keys = [key for (key,) in engine.rows("SELECT _key FROM woven WHERE source = $s", s=term.spec.references)]
        if not keys:
            continue
        # A key that needs no encoding stands in its cell as it is, which is far quicker to look for than its term.
        plain = not keys[MAX_EACH_WAY:] and all(key.isascii() and "%" not in key for key in keys)
        held = any_of(sql("contains($cell.text, $key)", cell=cell_column(term.column), key=key) for key in keys)
        candidates = sql(
            "SELECT DISTINCT _key FROM $stored"
            " WHERE CASE WHEN $held THEN list_has_any(string_split($t, chr(10)), $keys) END"
            " ORDER BY 1 LIMIT $n",
            stored=statements(kind.draft, rendering, deep=bool(kind.draft.as_of or kind.draft.known is not None)),
            held=held if plain else True,
            t=term.expression,
            keys=keys,
            n=MAX_CANDIDATES,
        )
        referring = engine.table("candidates", candidates) and engine.rows(
            "SELECT DISTINCT _key FROM ($spans) WHERE predicate = $predicate"
            " AND list_has_any(string_split(objects, chr(10)), $records) ORDER BY 1 LIMIT $limit",
            spans=_standing(kind, rendering, Sql("FROM candidates")),
            predicate=term.predicate,
            records=[f"<record/{term.spec.references}/{key}>" for key in keys],
            limit=MAX_EACH_WAY,
        )
        found += [(term.spec.field or term.column, False, f"{source}/{key}") for (key,) in referring or ()]
    return found


def _labels(kind: Kind, rendering: Rendering, records: list[str]) -> dict[str, tuple[str, str]]:
    source = rendering.mapping.source_name
    keys = Sql(f"SELECT unnest({literal([record.partition('/')[2] for record in records])}) AS _key")
    labels = [each.predicate for each in rendering.terms if each.role == "fact" and not each.spec.references]
    found = kind.engine.rows(
        "SELECT _key, entity, coalesce(label, '') FROM ($entities) LEFT JOIN (SELECT _key,"
        " left(unescaped(regexp_extract(arg_min(objects, list_position($labels, predicate)), $text, 1)), 100) AS label"
        " FROM ($spans) GROUP BY _key) USING (_key)",
        entities=entities_of(kind.draft, rendering, source, keys),
        labels=labels or ["none"],
        text=r'^.(.*?)(>|"(@[\w-]+|\^\^<[^>]*>)?)(\n|$)',
        spans=_standing(kind, rendering, keys),
    )
    return {f"{source}/{key}": (entity, label) for key, entity, label in found}


def _standing(kind: Kind, rendering: Rendering, keys: Sql) -> Sql:
    """What these records say at the time that is being looked at."""
    rows = sql(
        "(FROM $all SEMI JOIN ($keys) USING (_key))", all=statements(kind.draft, rendering, deep=True), keys=keys
    )
    find_terms(kind.engine, "near_terms", rendering, rows)
    find_revisions(kind.engine, Side("near", rendering, Sql("near_terms")))
    return sql(
        "FROM ($spans) WHERE since <= $now AND coalesce($now < until, true)",
        spans=spans_of(rendering, Sql("near_revisions")),
        now=present(Kind(kind.draft, rendering.mapping.entity_name), rendering),
    )
