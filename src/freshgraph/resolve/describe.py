"""One entity as the ledger knows it: its records, why each value won, and the history of one record."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal
from urllib.parse import unquote

from freshgraph.config.rules import field_names
from freshgraph.engine.sql import Sql, sql
from freshgraph.errors import UsageError
from freshgraph.ledger.draft import Draft
from freshgraph.quadify.facts import all_quads
from freshgraph.quadify.names import term
from freshgraph.resolve.claims import Read, gather_spans, present
from freshgraph.resolve.decisions import Decision, list_decisions
from freshgraph.resolve.kinds import Kind
from freshgraph.resolve.neighbours import Neighbour, neighbours
from freshgraph.resolve.records import Record, find_record
from freshgraph.resolve.reviews import Review, list_reviews
from freshgraph.resolve.weave import weave
from freshgraph.temporal.timeline import timeline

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
_LIVES = """
    SELECT source || '/' || _key, gone, max(since) FILTER (since <= _now),
           arg_max_null(until, since) FILTER (since <= _now), min(since) FILTER (since > _now)
    FROM (SELECT *, $times[list_position($sources, source)] AS _now FROM woven_known)
    LEFT JOIN (FROM lives WHERE predicate = '') USING (source, _key) GROUP BY source, _key, gone
"""
_RELATIONSHIPS = """
    SELECT DISTINCT c.predicate, object, c.source || '/' || c._key, about,
           if(contains(c.objects, chr(10)), '', c.objects)
    FROM (SELECT *, unnest(string_split(value, chr(10))) AS object
          FROM claims WHERE link IS NOT NULL AND until IS NULL) AS c
    SEMI JOIN chosen ON c.predicate = chosen.predicate AND list_contains(string_split(chosen.value, chr(10)), object)
    WHERE object <> '' ORDER BY ALL
"""
_PERIODS = """
    FROM (FROM periods ORDER BY valid_to DESC NULLS FIRST, what <> 'record', valid_from DESC, predicate, object
          LIMIT $limit)
    LEFT JOIN (SELECT value AS object, min(objects) FROM followed WHERE NOT contains(objects, chr(10)) GROUP BY value)
    USING (object) ORDER BY what <> 'record', predicate, valid_from, object
"""
_STRUCTURAL = {term(name)[1:-1] for name in ("rdf:type", "rdf:subject", "rdf:predicate", "rdf:object")}
_VALID_TIMES = [term(name)[1:-1] for name in ("fg:validFrom", "fg:validTo")]


class UnknownRecord(UsageError):
    pass


class NotKnownYet(UnknownRecord):
    """The ledger has the record, but had not at the time that was asked for."""


@dataclass(frozen=True)
class Version:
    day: str
    withdrawn: bool
    facts: Facts
    delete: str | None
    """The kind, if it is withdrawn."""
    relationships: dict[str, Facts]
    """The times and attributes of each that has any, by its column."""

    @property
    def every_fact(self) -> Facts:
        own = {f"{name} of {link}": said for link, each in self.relationships.items() for name, said in each.items()}
        return self.facts | own


@dataclass(frozen=True)
class Life:
    """Where a record stands at the time that is being looked at."""

    state: Literal["live", "not_yet", "not_valid", "withdrawn"]
    valid_from: datetime | None = None
    """With `valid_to`, the last stretch that had begun by then."""
    valid_to: datetime | None = None
    next_from: datetime | None = None
    delete: str | None = None
    survivor: str | None = None
    """As source/key, if its source merged it away."""

    @property
    def in_words(self) -> str:
        match self.state:
            case "live":
                return " ".join(["valid", *_bound("from", self.valid_from), *_bound("until", self.valid_to)])
            case "not_yet":
                return " ".join(["does not exist yet:", *_bound("it starts", self.next_from)])
            case "not_valid":
                return " ".join(["not valid", *_bound("from", self.valid_to), *_bound("until", self.next_from)])
        how = {"error": "error, never true", "merged": f"merged into {unquote(self.survivor or '')}"}
        return " ".join([f"withdrawn ({how.get(self.delete or '', self.delete)})", *_bound("from", self.valid_to)])


@dataclass(frozen=True)
class Relationship:
    """One with times or attributes of its own, as a record states it."""

    name: str
    predicate: str
    object: str
    target: str | None
    """The record that it points at, as source/key, if it names just one."""
    record: str
    attributes: Facts
    valid_from: datetime | None
    valid_to: datetime | None


@dataclass(frozen=True)
class Period:
    what: Literal["record", "fact", "relationship"]
    name: str
    predicate: str
    object: str
    record: str | None
    """The record itself, or one that the relationship points at, as source/key."""
    attributes: Facts
    valid_from: datetime
    valid_to: datetime | None


@dataclass(frozen=True)
class Timeline:
    periods: list[Period]
    left_out: int
    """How many more there are. Those that ended first are left out."""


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
    when = " ".join(_bound(", of", head.ledger.manifest(arrived).committed_at))
    raise NotKnownYet(
        f"{unquote(record.name)} was not known yet at generation {draft.known}. "
        f"It arrived in generation {arrived}{when}: ask for that or a later one."
    )


def describe(record: Record) -> Entity:
    kind, engine = record.kind, record.kind.engine
    if not (history := _history(record)):
        raise UnknownRecord(f"A later read of its day left {record.name} out, so the graph has no such record.")
    read = Read()
    weave(kind, record.with_siblings, explain=True, read=read)
    entity = engine.value("SELECT entity FROM woven")[1:-1]
    live = dict(engine.rows("SELECT source || '/' || _key, live FROM woven_records ORDER BY 1"))
    draft, lives = kind.draft, _lives(kind, read, live)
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
        relationships=_relationships(kind),
        neighbours=neighbours(kind),
        life=lives[record.name],
        as_of=draft.as_of,
        generation=generation,
    )


def timeline_of(record: Record, limit: int) -> Timeline:
    kind, names = record.kind, _field_names(record.kind)
    total = kind.engine.table(
        "periods",
        "SELECT what, predicate, object, attributes, valid_from, valid_to FROM ($all)"
        " WHERE what IN ('record', 'fact', 'relationship')",
        all=timeline(kind, record.with_siblings),
    )
    periods = []
    for what, predicate, value, attributes, start, end, target in kind.engine.rows(_PERIODS, limit=limit):
        name = _record_name(value.replace(kind.names.base, "", 1) if what == "record" else target or "")
        label, times = names.get(predicate, predicate[1:-1] or what), (start.replace(tzinfo=UTC), _utc(end))
        periods.append(Period(what, label, predicate[1:-1], value, name, _attributes(attributes or ""), *times))
    return Timeline(periods, total - len(periods))


def spoken_time(moment: datetime) -> str:
    """In UTC. Midnight is just its date."""
    return moment.replace(tzinfo=None).isoformat(" ", "seconds").removesuffix(" 00:00:00")


def _bound(word: str, moment: datetime | None) -> list[str]:
    return [word, spoken_time(moment)] if moment else []


def _utc(moment: datetime | None) -> datetime | None:
    return moment and moment.replace(tzinfo=UTC)


def _record_name(reference: str) -> str | None:
    return reference.removeprefix("<record/")[:-1] if reference.startswith("<record/") else None


def _field_names(kind: Kind) -> dict[str, str]:
    return {term("rdf:type"): "type"} | field_names([each.mapping for each in kind.renderings.values()])


def _attributes(lines: str) -> Facts:
    facts: Facts = {}
    for predicate, _, value in (line.partition(" ") for line in lines.split("\n") if line):
        if predicate[1:-1] not in _STRUCTURAL:
            facts.setdefault(predicate[1:-1], []).append(value)
    return facts


def _relationships(kind: Kind) -> list[Relationship]:
    if not any(each.links for each in kind.renderings.values()):
        return []
    names, found = _field_names(kind), []
    for predicate, entity, record, about, target in kind.engine.rows(_RELATIONSHIPS):
        attributes = _attributes(about)
        start, end = (
            datetime.fromisoformat(attributes.pop(name)[0].split('"')[1]) if name in attributes else None
            for name in _VALID_TIMES
        )
        name = names.get(predicate, predicate)
        found.append(Relationship(name, predicate[1:-1], entity, _record_name(target), record, attributes, start, end))
    return found


def _lives(kind: Kind, read: Read, live: dict[str, bool]) -> dict[str, Life]:
    gather_spans(kind, read, "lives", whole=True)
    renderings, lives = kind.renderings, {}
    times = [present(kind, each) for each in renderings.values()]
    for name, gone, *bounds in kind.engine.rows(_LIVES, sources=list(renderings), times=times):
        start, end, following = map(_utc, bounds)
        delete, _, survivor = gone.partition("/")
        if live[name]:
            lives[name] = Life("live", start, end, following)
        elif delete and not following:
            into = f"{name.partition('/')[0]}/{survivor}" if survivor else None
            lives[name] = Life("withdrawn", start, end, None, delete, into)
        else:
            lives[name] = Life("not_yet" if following and not start else "not_valid", start, end, following)
    return dict(sorted(lives.items()))


def _history(record: Record) -> list[Version]:
    quads = all_quads(record.kind.draft, record.kind.renderings[record.source], sql("SELECT $key", key=record.key))
    days: dict[str, dict[str, Facts]] = defaultdict(dict)
    dated = f"SELECT graph, subject, predicate, object FROM ({quads}) WHERE part = 'sources' ORDER BY ALL"
    for graph, subject, predicate, value in record.kind.engine.rows(dated):
        link = unquote(subject[:-1].rpartition("/")[2].partition("#")[2])
        if not (link and predicate[1:-1] in _STRUCTURAL):
            days[graph[-11:-1]].setdefault(link, {}).setdefault(predicate[1:-1], []).append(value)
    versions = []
    for day, links in days.items():
        facts = links.pop("", {})
        delete = next((each[1:-1] for each in facts.get(term("fg:withdrawn")[1:-1], ())), None)
        versions.append(Version(day, bool(delete), {} if delete else facts, delete, links))
    return versions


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
    names = _field_names(record.kind)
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
