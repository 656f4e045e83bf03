"""One entity as the ledger knows it: its records, why each value won, and the history of one record."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from freshgraph.config.rules import field_names
from freshgraph.engine.sql import Sql, sql
from freshgraph.errors import UsageError
from freshgraph.quadify.facts import all_quads
from freshgraph.quadify.names import term
from freshgraph.resolve.decisions import Decision, list_decisions
from freshgraph.resolve.neighbours import Neighbour, neighbours
from freshgraph.resolve.records import Record
from freshgraph.resolve.reviews import Review, list_reviews
from freshgraph.resolve.weave import weave

Facts = dict[str, list[str]]
LINKS_SHOWN = 3
_WHY = {
    "agreed": "From {sources}.",
    "united": "The sets of {sources}, united.",
    "precedence": "{winner} has precedence.",
    "most_recent": "{winner} changed it most recently.",
    "conflict": "Kept while the sources disagree.",
    "jump": "Kept, since the value from {winner} would move too fast.",
    "picked": "Picked by {by}.",
    "verified": "Verified by {by}, and so never overwritten.",
}
_LINKS = """
    WITH own AS (SELECT n, source || '/' || _key AS record FROM $members SEMI JOIN woven USING (source, _key))
    SELECT unnest([x.record, y.record]), unnest([y.record, x.record]), rule, score
    FROM $pairs JOIN own AS x ON a = x.n JOIN own AS y ON b = y.n WHERE NOT near ORDER BY rule, score DESC, 2
"""


@dataclass(frozen=True)
class Version:
    day: str
    withdrawn: bool
    facts: Facts


@dataclass(frozen=True)
class Member:
    record: str
    """As source/key."""
    iri: str
    withdrawn: bool
    links: list[str]
    """Which rules and decisions join it to the others."""


@dataclass(frozen=True)
class Claim:
    record: str
    values: list[str]
    since: datetime
    won: bool


@dataclass(frozen=True)
class Field:
    name: str
    predicate: str
    values: list[str]
    reason: str
    """agreed, united, precedence, most_recent, conflict, jump, picked or verified."""
    why: str
    claims: list[Claim]
    basis: str
    """Changes when the values to choose from do."""


@dataclass(frozen=True)
class Entity:
    """Facts are N-Triples objects by predicate IRI. The history is that of the record that was asked for."""

    entity: str
    records: list[str]
    withdrawn: bool
    facts: Facts
    history: list[Version]
    reviews: list[Review]
    members: list[Member]
    fields: list[Field]
    decisions: list[Decision]
    neighbours: list[Neighbour]


def describe(record: Record) -> Entity:
    kind, engine = record.kind, record.kind.engine
    if not (history := _history(record)):
        raise UsageError(f"A later read of its day left {record.name} out, so the graph has no such record.")
    weave(kind, record.with_siblings, explain=True)
    entity = engine.value("SELECT entity FROM woven")[1:-1]
    live = dict(engine.rows("SELECT source || '/' || _key, live FROM woven_records ORDER BY 1"))
    decisions = list_decisions(kind.draft, sql("list_has_any(records || others, $names)", names=list(live)))
    members, fields = _members(record, live, decisions), _fields(record, decisions)
    concerned = sql(
        "status = 'open' AND (source || '/' || _key IN $names"
        " OR kind IN ('match', 'cluster') AND list_has_any(CAST(detail -> 'records' AS VARCHAR[]), $names))",
        names=list(live),
    )
    return Entity(
        entity=entity,
        records=[member.iri for member in members],
        withdrawn=not any(live.values()),
        facts={field.predicate: field.values for field in fields if field.values},
        history=history,
        reviews=list_reviews(kind.draft, list(kind.renderings), concerned),
        members=members,
        fields=fields,
        decisions=decisions,
        neighbours=neighbours(kind),
    )


def _history(record: Record) -> list[Version]:
    quads = all_quads(record.kind.draft, record.kind.renderings[record.source], sql("SELECT $key", key=record.key))
    days: dict[str, Facts] = defaultdict(dict)
    dated = f"SELECT graph, predicate, object FROM ({quads}) WHERE part = 'sources' ORDER BY ALL"
    for graph, predicate, value in record.kind.engine.rows(dated):
        days[graph[-11:-1]].setdefault(predicate[1:-1], []).append(value)
    withdrawn = term("fg:withdrawn")[1:-1]
    return [Version(day, withdrawn in facts, {} if withdrawn in facts else facts) for day, facts in days.items()]


def _members(record: Record, live: dict[str, bool], decisions: list[Decision]) -> list[Member]:
    kind, links = record.kind, defaultdict(list)
    for each in (each for each in decisions if each.kind == "merge" and not each.undone_at):
        for one, other in ((each.records[0], other) for other in each.others if other in live):
            links[one].append(f"merged with {other} by {each.decided_by}")
            links[other].append(f"merged with {one} by {each.decided_by}")
    for one, other, rule, score in kind.engine.rows(_LINKS, members=kind.members, pairs=kind.table("pairs").rows):
        scored = f", score {score:.2f}" if score < 1 else ""
        links[one].append(f"{kind.rules.matching.rules[rule].label(rule)} with {other}{scored}")
    base = kind.renderings[record.source].base
    return [Member(name, f"{base}record/{name}", not live[name], links[name][:LINKS_SHOWN]) for name in live]


def _fields(record: Record, decisions: list[Decision]) -> list[Field]:
    engine, deciders = record.kind.engine, {each.id: each.decided_by for each in decisions}
    names = {term("rdf:type"): "type"} | field_names([each.mapping for each in record.kind.renderings.values()])
    claimed = defaultdict(list)
    every = "SELECT predicate, source || '/' || _key, value, since FROM ranked WHERE until IS NULL ORDER BY standing"
    for predicate, *claim in engine.rows(Sql(every)):
        claimed[predicate].append(claim)
    fields = []
    chosen = "SELECT predicate, value, reason, winner.source, decision, basis FROM chosen ORDER BY predicate"
    for predicate, value, reason, winner, decision, basis in engine.rows(chosen):
        values = value.split("\n") if value else []
        claims = [
            Claim(name, text.split("\n"), since.replace(tzinfo=UTC), reason == "united" or text == value)
            for name, text, since in claimed[predicate]
        ]
        sources = ", ".join(sorted({claim.record.partition("/")[0] for claim in claims}))
        why = _WHY[reason].format(sources=sources, winner=winner, by=deciders.get(decision))
        fields.append(Field(names.get(predicate, predicate), predicate[1:-1], values, reason, why, claims, basis))
    return fields
