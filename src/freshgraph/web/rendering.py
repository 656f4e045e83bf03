"""Templates to responses. The pages share Airflow's origin, so nothing but our own style and script may run."""

import base64
import hashlib
from pathlib import Path
from urllib.parse import unquote

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from freshgraph.health.findings import differences_from
from freshgraph.health.freshness import spoken
from freshgraph.ledger.reviews import STEWARD_KINDS
from freshgraph.resolve.lives import spoken_time
from freshgraph.results import DRIFT
from freshgraph.web import wording

_HERE = Path(__file__).parent
# Inline, so that the page which asks for a login needs no route that is open to all.
_STYLE, _SCRIPT = ((_HERE / name).read_text("utf-8") for name in ("style.css", "frame.js"))


def _allowed(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src {_allowed(_STYLE)}; script-src {_allowed(_SCRIPT)}; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_templates = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(
    STEWARD_KINDS=STEWARD_KINDS,
    STYLE=Markup(_STYLE),
    SCRIPT=Markup(_SCRIPT),
    DRIFT=DRIFT,
    SIDES=wording.SIDES,
    differences_from=differences_from,
)
_templates.filters.update(
    ago=wording.ago,
    counted=wording.counted,
    field_type=wording.field_type,
    instant=wording.instant,
    label=wording.label,
    number=wording.number,
    prose=wording.prose,
    short=wording.short,
    side_by_side=wording.side_by_side,
    spoken=spoken,
    spoken_time=spoken_time,
    term=wording.term,
    unquote=unquote,
)


def render(template: str, status_code: int = 200, /, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status_code, HEADERS)
