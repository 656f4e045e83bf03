"""Who is asking, and whether they really sent the request."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import HTTPException, Request


@dataclass(frozen=True)
class Visitor:
    """Someone who has logged in. Both tests take a source's name."""

    name: str
    may_read: Callable[[str], bool]
    may_write: Callable[[str], bool]


def refuse_cross_site(request: Request, base_url: str) -> None:
    """A browser adds the login cookie to a form whichever site the form came from."""
    if request.method in ("GET", "HEAD"):
        return
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        ours = site == "same-origin"
    elif origin := headers.get("origin"):
        # Over plain HTTP a browser sends only this. A proxy may have rewritten Host.
        ours = origin.partition("://")[2] in {headers.get("host"), urlsplit(base_url).netloc} - {""}
    else:
        ours = headers.get("authorization", "").lower().startswith("bearer ")
    if not ours:
        raise HTTPException(403, "This request came from another site, so nothing was changed.")
