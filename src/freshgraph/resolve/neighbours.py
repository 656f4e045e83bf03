"""The entities that one entity refers to, and those whose records refer to it."""

from dataclasses import dataclass

from freshgraph.config.rules import field_names
from freshgraph.engine.sql import Sql, joined, literal, sql
from freshgraph.extract.cells import cell_column
from freshgraph.ledger.history import latest_statements, statements
from freshgraph.quadify.rendering import Rendering
from freshgraph.resolve.kinds import Kind, entities_of

MAX_EACH_WAY = 8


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
    source, found = rendering.mapping.source_name, []
    for term in (each for each in rendering.terms if each.spec.references in kind.renderings):
        keys = kind.engine.rows("SELECT _key FROM woven WHERE source = $source", source=term.spec.references)
        refers = sql("list_has_any(string_split($t, chr(10)), $keys)", t=term.expression, keys=[key for (key,) in keys])
        stored = statements(kind.draft, rendering, deep=False)
        once = Sql(f"(FROM {stored} SEMI JOIN (SELECT _key FROM {stored} WHERE {refers}) USING (_key))")
        now = f"SELECT _key FROM ({latest_statements(once)}) WHERE {refers} ORDER BY _key LIMIT {MAX_EACH_WAY}"
        found += [
            (term.spec.field or term.column, False, f"{source}/{key}") for (key,) in keys and kind.engine.rows(now)
        ]
    return found


def _labels(kind: Kind, rendering: Rendering, records: list[str]) -> dict[str, tuple[str, str]]:
    source = rendering.mapping.source_name
    keys = [record.partition("/")[2] for record in records]
    texts = (f"{cell_column(column)}.text" for column, spec in rendering.mapping.properties if not spec.references)
    rows = sql("(FROM $stored WHERE _key IN $keys)", stored=statements(kind.draft, rendering, deep=False), keys=keys)
    entities = entities_of(kind.draft, rendering, source, Sql(f"SELECT unnest({literal(keys)}) AS _key"))
    found = kind.engine.rows(
        f"SELECT _key, entity, left(coalesce({joined([*texts, literal('')])}), 100)"
        f" FROM ({latest_statements(rows)}) JOIN ({entities}) USING (_key)"
    )
    return {f"{source}/{key}": (entity, label) for key, entity, label in found}
