"""Where a SPARQL store is."""

from typing import Any

import httpx

from freshgraph.config.targets import SparqlSettings
from freshgraph.errors import TargetError


def sparql_urls(name: str, settings: SparqlSettings, connection: Any) -> list[str]:
    """For queries and for updates. A bare path is taken on the connection's host."""
    urls = [settings.url, settings.update_url or settings.url]
    if not connection:
        return urls
    host, whose = connection.host or "", f'The connection "{settings.conn_id}"'
    if not host and any(url.startswith("/") for url in urls):
        raise TargetError(f"{whose} has no host. Add one, or give {name} a whole URL.")
    scheme = "https" if "https" in (connection.schema, connection.conn_type) else "http"
    try:
        root = httpx.URL(host if "://" in host else f"{scheme}://{host}").copy_with(userinfo=b"")
        root = root.copy_with(port=connection.port) if connection.port else root
        return [str(root.join(url)) for url in urls]
    except httpx.InvalidURL:
        raise TargetError(f"{whose} has a host or port that cannot be part of a URL. Correct it.") from None
