"""Finding an entity, and its values and history."""

from urllib.parse import unquote

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response

from freshgraph.errors import UsageError
from freshgraph.web.visit import Visiting

router = APIRouter(prefix="/entities")
MAX_HITS = 50


@router.get("")
def search(visit: Visiting, q: str = "", source: str = "") -> Response:
    sources = visit.chosen(source)
    hits = visit.project.search(q, sources, MAX_HITS + 1) if q.strip() else []
    return visit.page("search", q=q, source=source, hits=hits[:MAX_HITS], more=len(hits) > MAX_HITS)


@router.get("/{source}")
def entity_page(visit: Visiting, source: str, key: str) -> Response:
    """The key is spelled as in the record's IRI. It is in the query, since it can be `..` or hold slashes."""
    visit.chosen(source)
    ledger = visit.project.ledger
    rendering = ledger.state(ledger.head(), source).rendering
    parts = key.split("/") if rendering and len(rendering.mapping.key_columns) > 1 else [key]
    try:
        entity = visit.project.show(source, *map(unquote, parts))
    except UsageError:
        raise HTTPException(404, f'The graph has never had a record of {source} with the key "{key}".') from None
    return visit.page("entity", source=source, key=key, entity=entity)
