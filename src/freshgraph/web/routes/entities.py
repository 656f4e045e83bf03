"""Finding an entity, and its values and history."""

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
    """The key is in the query, since it can hold anything, `..` and slashes included."""
    visit.chosen(source)
    mapping = visit.project.config.mappings.get(source)
    parts = key.split("/") if mapping and len(mapping.key_columns) > 1 else [key]
    try:
        entity = visit.project.show(source, *parts)
    except UsageError:
        raise HTTPException(404, f'The graph has never had a record of {source} with the key "{key}".') from None
    return visit.page("entity", source=source, key=key, entity=entity)
