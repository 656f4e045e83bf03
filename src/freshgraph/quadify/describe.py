"""One entity as the ledger knows it: its record, present values and history."""

from collections import defaultdict
from dataclasses import dataclass

from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.errors import UsageError
from freshgraph.extract.cells import Kind, cell, cell_column
from freshgraph.ledger.draft import Draft
from freshgraph.quadify.facts import all_quads
from freshgraph.quadify.keys import key_of
from freshgraph.quadify.names import term
from freshgraph.quadify.rendering import Rendering
from freshgraph.resolve.reviews import Review, list_reviews

Facts = dict[str, list[str]]


@dataclass(frozen=True)
class Version:
    day: str
    withdrawn: bool
    facts: Facts


@dataclass(frozen=True)
class Entity:
    """Facts are N-Triples objects by predicate IRI."""

    entity: str
    records: list[str]
    withdrawn: bool
    facts: Facts
    history: list[Version]
    reviews: list[Review]


def describe(draft: Draft, rendering: Rendering, key: list[str]) -> Entity:
    source = rendering.mapping.source_name
    candidates = [_encoded(draft, rendering, key), "/".join(key)]
    quads = all_quads(draft, rendering, keys=sql("SELECT unnest($keys)", keys=candidates))
    rows = draft.engine.rows(f"SELECT part, graph, subject, predicate, object FROM ({quads}) ORDER BY ALL")
    found = {s[1:-1]: o[1:-1] for _, _, s, p, o in rows if p == term("prov:specializationOf")}
    prefix = rendering.names.records(source)
    if not (stored := next((each for each in candidates if each and prefix + each in found), None)):
        raise UsageError(
            f'{source} has never had a record with the key "{"/".join(key)}". '
            f"Give the value of {', then '.join(rendering.mapping.primary_key)}."
        )
    record, entity = prefix + stored, found[prefix + stored]
    graphs: dict[str, Facts] = defaultdict(lambda: defaultdict(list))
    for part, graph, subject, predicate, value in rows:
        if subject[1:-1] in (record, entity):
            graphs[graph[-11:-1] if part == "sources" else part][predicate[1:-1]].append(value)
    withdrawn = term("fg:withdrawn")[1:-1]
    meta, current = graphs.pop("meta"), graphs.pop("current", {})
    history = [
        Version(day, withdrawn in facts, {} if withdrawn in facts else dict(facts))
        for day, facts in sorted(graphs.items())
    ]
    reviews = list_reviews(draft, [source], sql("status = 'open' AND _key = $key", key=stored))
    return Entity(entity, [record], withdrawn in meta, dict(current), history, reviews)


def _encoded(draft: Draft, rendering: Rendering, key: list[str]) -> str | None:
    """People give a key as the source has it; one copied from an IRI is found as it stands."""
    columns = rendering.mapping.key_columns
    if len(columns) != len(key):
        return None
    cells = joined(
        f"{cell(sql('$part', part=part), Kind.TEXT)} AS {cell_column(c)}" for c, part in zip(columns, key, strict=True)
    )
    encoded: str | None = draft.engine.value(Sql(f"SELECT {key_of(rendering.mapping)} FROM (SELECT {cells})"))
    return encoded
