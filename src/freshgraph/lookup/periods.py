"""One entity's timeline and relationships, as Python values."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from freshgraph.compiler.names import term
from freshgraph.config.rules import field_names
from freshgraph.lookup.versions import STRUCTURAL, Facts
from freshgraph.resolve.kinds import Kind
from freshgraph.resolve.lives import in_utc
from freshgraph.resolve.records import Record
from freshgraph.temporal.timeline import timeline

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
_VALID_TIMES = [term(name)[1:-1] for name in ("fg:validFrom", "fg:validTo")]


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


def timeline_of(record: Record, limit: int) -> Timeline:
    kind, names = record.kind, names_of_fields(record.kind)
    total = kind.engine.table(
        "periods",
        "SELECT what, predicate, object, attributes, valid_from, valid_to FROM ($all)"
        " WHERE what IN ('record', 'fact', 'relationship')",
        all=timeline(kind, record.with_siblings),
    )
    periods = []
    for what, predicate, value, attributes, start, end, target in kind.engine.rows(_PERIODS, limit=limit):
        name = _record_name(value.replace(kind.names.base, "", 1) if what == "record" else target or "")
        label, times = names.get(predicate, predicate[1:-1] or what), (start.replace(tzinfo=UTC), in_utc(end))
        periods.append(Period(what, label, predicate[1:-1], value, name, _attributes(attributes or ""), *times))
    return Timeline(periods, total - len(periods))


def _record_name(reference: str) -> str | None:
    return reference.removeprefix("<record/")[:-1] if reference.startswith("<record/") else None


def names_of_fields(kind: Kind) -> dict[str, str]:
    return {term("rdf:type"): "type"} | field_names([each.mapping for each in kind.renderings.values()])


def _attributes(lines: str) -> Facts:
    facts: Facts = {}
    for predicate, _, value in (line.partition(" ") for line in lines.split("\n") if line):
        if predicate[1:-1] not in STRUCTURAL:
            facts.setdefault(predicate[1:-1], []).append(value)
    return facts


def relationships_of(kind: Kind) -> list[Relationship]:
    if not any(each.links for each in kind.renderings.values()):
        return []
    names, found = names_of_fields(kind), []
    for predicate, entity, record, about, target in kind.engine.rows(_RELATIONSHIPS):
        attributes = _attributes(about)
        start, end = (
            datetime.fromisoformat(attributes.pop(name)[0].split('"')[1]) if name in attributes else None
            for name in _VALID_TIMES
        )
        name = names.get(predicate, predicate)
        found.append(Relationship(name, predicate[1:-1], entity, _record_name(target), record, attributes, start, end))
    return found
