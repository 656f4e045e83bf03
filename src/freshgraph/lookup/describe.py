"""One entity as the ledger knows it: its records, why each value won, and the history of one record."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from urllib.parse import unquote

from freshgraph.engine.sql import Sql, sql
from freshgraph.errors import UsageError
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.reviews import Review, list_reviews
from freshgraph.lookup.neighbours import Neighbour, neighbours
from freshgraph.lookup.periods import Relationship, names_of_fields, relationships_of
from freshgraph.lookup.versions import Facts, Version, versions_of
from freshgraph.resolve.claims import Read
from freshgraph.resolve.decisions import Decision, list_decisions
from freshgraph.resolve.lives import Life, find_lives, spoken_bound
from freshgraph.resolve.records import Record, find_record
from freshgraph.resolve.weave import weave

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


class UnknownRecord(UsageError):
    pass


class NotKnownYet(UnknownRecord):
    """The ledger has the record, but had not at the time that was asked for."""


@dataclass(frozen=True)
class Member:
    record: str
    """As source/key."""
    iri: str
    withdrawn: bool
    """Whether it is out of `current`, for whichever reason `life` gives."""
    links: list[str]
    """Which rules and decisions join it to the others."""
    life: Life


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
    relationships: list[Relationship]
    life: Life
    """That of the record that was asked for."""
    as_of: datetime | None
    generation: int
    """The last one that counts."""


def known_record(draft: Draft, source: str, key: list[str]) -> Record:
    try:
        return find_record(draft, source, key)
    except UsageError as error:
        if draft.known is None:
            raise UnknownRecord(str(error)) from None
    head = Draft(draft.ledger, draft.engine, draft.head)
    record = known_record(head, source, key)
    arrived = head.engine.value(
        "SELECT min(_generation) FROM $all WHERE _key = $key", all=head.scan(source, "aliases"), key=record.key
    )
    when = " ".join(spoken_bound(", of", head.ledger.manifest(arrived).committed_at))
    raise NotKnownYet(
        f"{unquote(record.name)} was not known yet at generation {draft.known}. "
        f"It arrived in generation {arrived}{when}: ask for that or a later one."
    )


def describe(record: Record) -> Entity:
    kind, engine = record.kind, record.kind.engine
    if not (history := versions_of(record)):
        raise UnknownRecord(f"A later read of its day left {record.name} out, so the graph has no such record.")
    read = Read()
    weave(kind, record.with_siblings, explain=True, read=read)
    entity = engine.value("SELECT entity FROM woven")[1:-1]
    live = dict(engine.rows("SELECT source || '/' || _key, live FROM woven_records ORDER BY 1"))
    draft, lives = kind.draft, find_lives(kind, read, live)
    generation = draft.head.generation if draft.known is None else draft.known
    decisions = [
        replace(each, undone_by=None, undone_at=None, undone_why=None, undone_in=None)
        if (each.undone_in or 0) > generation
        else each
        for each in list_decisions(draft, sql("list_has_any(records || others, $names)", names=list(live)))
    ]
    members, fields = _members(record, lives, decisions), _fields(record, decisions)
    is_present = draft.as_of is None and draft.known is None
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
        reviews=list_reviews(draft, list(kind.renderings), concerned) if is_present else [],
        members=members,
        fields=fields,
        decisions=decisions,
        relationships=relationships_of(kind),
        neighbours=neighbours(kind),
        life=lives[record.name],
        as_of=draft.as_of,
        generation=generation,
    )


def _members(record: Record, lives: dict[str, Life], decisions: list[Decision]) -> list[Member]:
    kind, links = record.kind, defaultdict(list)
    for each in (each for each in decisions if each.kind == "merge" and not each.undone_at):
        for one, other in ((each.records[0], other) for other in each.others if other in lives):
            links[one].append(f"merged with {other} by {each.decided_by}")
            links[other].append(f"merged with {one} by {each.decided_by}")
    for one, other, rule, score in kind.engine.rows(_LINKS, members=kind.members, pairs=kind.table("pairs").rows):
        scored = f", score {score:.2f}" if score < 1 else ""
        links[one].append(f"{kind.rules.matching.rules[rule].label(rule)} with {other}{scored}")
    base = kind.renderings[record.source].base
    return [
        Member(name, f"{base}record/{name}", life.state != "live", links[name][:LINKS_SHOWN], life)
        for name, life in lives.items()
    ]


def _fields(record: Record, decisions: list[Decision]) -> list[Field]:
    engine, deciders = record.kind.engine, {each.id: each.decided_by for each in decisions}
    names = names_of_fields(record.kind)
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
