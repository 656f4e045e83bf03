"""Finding an entity, why it is as it is, and a steward's decisions on it."""

from datetime import UTC, datetime
from typing import Annotated, Literal
from urllib.parse import unquote

from fastapi import APIRouter, Form, HTTPException
from fastapi.responses import Response

from freshgraph.errors import UsageError
from freshgraph.lookup.describe import Entity, NotKnownYet, UnknownRecord
from freshgraph.web.timeline import chart
from freshgraph.web.visit import Text, Visit, Visiting, source_of

router = APIRouter(prefix="/entities")
MAX_HITS = 50


@router.get("")
def search(visit: Visiting, q: str = "", source: str = "") -> Response:
    sources = visit.chosen(source)
    hits = visit.project.search(q, sources, MAX_HITS + 1) if q.strip() else []
    return visit.page("search", q=q, source=source, hits=hits[:MAX_HITS], more=len(hits) > MAX_HITS)


@router.get("/{source}")
def entity_page(visit: Visiting, source: str, key: str, as_of: str = "", known_at: str = "") -> Response:
    """The key is spelled as in the record's IRI. It is in the query, since it can be `..` or hold slashes."""
    when, past = {"as_of": as_of, "known_at": known_at}, bool(as_of or known_at)
    asked = {"source": source, "key": key, "when": when, "past": past}
    try:
        entity = _entity(visit, source, key, as_of or None, known_at or None)
    except NotKnownYet as error:
        return visit.page("unknown", 404, message=str(error), **asked)
    # At the same generation, so that it has no record that the visitor's rights were not checked for.
    timeline = visit.project.timeline(source, *_key_parts(visit, source, key), known_at=entity.generation)
    known = visit.project.ledger.manifest(entity.generation).committed_at if known_at else None
    may_write = all(visit.visitor.may_write(source_of(member.record)) for member in entity.members)
    return visit.page(
        "entity",
        **asked,
        entity=entity,
        known=known,
        chart=chart(timeline.periods, entity.as_of or known or datetime.now(UTC)),
        left_out=timeline.left_out,
        neighbours=[each for each in entity.neighbours if visit.visitor.may_read(source_of(each.record))],
        steward=may_write and not (past or entity.withdrawn),
    )


@router.post("/{source}/value")
def decide_value(
    visit: Visiting,
    source: str,
    key: str,
    predicate: Text,
    act: Annotated[Literal["pick", "verify"], Form()],
    origin: Text = "",
    value: Text = "",
    seen: Annotated[str | None, Form()] = None,
    why: Text = "",
) -> Response:
    _writing(visit, source, key)
    if origin and value:
        raise UsageError("You chose a source's value and also typed one. Choose “Another value”, or clear it.")
    chosen = {"origin": origin or None, "value": value or None}
    visit.project.pick(
        f"{source}/{key}", predicate, **chosen, verify=act == "verify", seen=seen, by=visit.visitor.name, why=why
    )
    return _decided(visit, source, key)


@router.post("/{source}/split")
def split(
    visit: Visiting, source: str, key: str, records: Annotated[list[str] | None, Form()] = None, why: Text = ""
) -> Response:
    entity = _writing(visit, source, key)
    if not records or not set(records) <= {member.record for member in entity.members}:
        raise UsageError("Tick the records that should leave this entity.")
    visit.project.split(*records, by=visit.visitor.name, why=why)
    return _decided(visit, source, key)


@router.post("/{source}/link")
def link(
    visit: Visiting,
    source: str,
    key: str,
    other: Text,
    act: Annotated[Literal["merge", "never"], Form()],
    why: Text = "",
) -> Response:
    _writing(visit, source, key)
    other_source, _, other_key = other.strip().partition("/")
    _writing(visit, other_source, other_key)
    decide = visit.project.merge if act == "merge" else visit.project.never
    decide(f"{source}/{key}", other.strip(), by=visit.visitor.name, why=why)
    return _decided(visit, source, key)


@router.post("/{source}/undo")
def undo(visit: Visiting, source: str, key: str, decision: Text, why: Text = "") -> Response:
    if not (found := [each for each in _writing(visit, source, key).decisions if each.id == decision]):
        raise HTTPException(404, "This entity has no such decision.")
    visit.writing(map(source_of, found[0].records + found[0].others))
    visit.project.undo(decision, by=visit.visitor.name, why=why)
    return _decided(visit, source, key)


def _key_parts(visit: Visit, source: str, key: str) -> list[str]:
    ledger = visit.project.ledger
    rendering = ledger.state(ledger.head(), source).rendering
    return list(map(unquote, key.split("/") if rendering and len(rendering.mapping.key_columns) > 1 else [key]))


def _entity(visit: Visit, source: str, key: str, as_of: str | None = None, known_at: str | None = None) -> Entity:
    """Its values come from all its records, so all their sources must be readable."""
    visit.chosen(source)
    try:
        entity = visit.project.show(source, *_key_parts(visit, source, key), as_of=as_of, known_at=known_at)
    except NotKnownYet:
        raise
    except UnknownRecord:
        raise HTTPException(404, f'The graph has never had a record of {source} with the key "{key}".') from None
    for member in entity.members:
        visit.reading(source_of(member.record))
    return entity


def _writing(visit: Visit, source: str, key: str) -> Entity:
    visit.writing([source])
    entity = _entity(visit, source, key)
    visit.writing(source_of(member.record) for member in entity.members)
    return entity


def _decided(visit: Visit, source: str, key: str) -> Response:
    return visit.done(visit.path(f"/entities/{source}", key=key), "decided")
