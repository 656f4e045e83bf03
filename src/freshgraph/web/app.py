"""The site: every route behind one login check, and every failure as a page."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from freshgraph.errors import FreshgraphError, TransientError, UsageError
from freshgraph.results import RunResult
from freshgraph.web.access import Visitor, refuse_cross_site
from freshgraph.web.rendering import HEADERS, render
from freshgraph.web.routes import alerts, entities, reviews, sources
from freshgraph.web.visit import Visit


def create_app(project: Path, identify: Callable[..., Any], base_url: str = "") -> FastAPI:
    """`identify` is a dependency that returns the Visitor or raises a 401. `base_url` is Airflow's."""

    def admit(request: Request, visitor: Annotated[Visitor, Depends(identify)]) -> None:
        request.state.visit = Visit(request, visitor, project)
        refuse_cross_site(request, base_url)

    def explain(request: Request, error: Exception) -> Response:
        status, message = _in_words(error)
        done = error.result if isinstance(error, FreshgraphError) else None
        if isinstance(done, RunResult) and (done.repaired or done.sources or done.decisions):
            message = f"Part of this was applied, and stays so. This part failed:\n{message}"
        if "text/html" not in request.headers.get("accept", ""):
            return JSONResponse({"detail": message}, status, HEADERS)
        home, login = f"{request.scope['root_path']}/", None
        if status in (401, 403) and not hasattr(request.state, "visit"):
            wanted = f"{request.url.path}?{request.url.query}".rstrip("?") if request.method == "GET" else home
            login = f"{base_url}/api/v2/auth/login?{urlencode({'next': wanted})}"
        return render("error", status, status=status, message=message, home=home, login=login)

    # The routes that FastAPI adds for its documentation would skip the check.
    app = FastAPI(dependencies=[Depends(admit)], openapi_url=None, docs_url=None, redoc_url=None)
    for part in (sources, alerts, reviews, entities):
        app.include_router(part.router)
    for failure in (HTTPException, RequestValidationError, FreshgraphError, Exception):
        app.add_exception_handler(failure, explain)
    return app


def _in_words(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 400, "\n".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
        case UsageError():
            return 400, str(error)
        case TransientError():
            return 503, str(error)
        case FreshgraphError():
            return 409, str(error)
    return 500, f"An unexpected {type(error).__name__} stopped this page. The API server's log has the details."
