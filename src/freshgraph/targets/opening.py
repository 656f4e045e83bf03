"""From a target's settings to an open store. A remote one's libraries are imported only when it is used."""

import re
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from freshgraph import progress
from freshgraph.config.project import ProjectConfig
from freshgraph.config.targets import NeptuneSettings, OxigraphSettings, PostgresSettings, SparqlSettings
from freshgraph.errors import LoadPending, TargetError
from freshgraph.ledger.storage import Storage
from freshgraph.targets.oxigraph import open_oxigraph
from freshgraph.targets.postgres.session import open_session
from freshgraph.targets.postgres.store import PostgresTarget
from freshgraph.targets.protocol import Target


@contextmanager
def open_target(config: ProjectConfig, name: str, ledger: Storage, scratch: Path, *, writing: bool) -> Iterator[Target]:
    """One worker at a time has a target open for writing."""
    settings = config.target(name)[1]
    with ExitStack() as stack:
        if isinstance(settings, OxigraphSettings):
            yield stack.enter_context(open_oxigraph(config.root / settings.path))
            return
        with progress.step(f"Waiting for {name}"):
            check_lease = stack.enter_context(ledger.lock(f"load-{name}.lock")).check if writing else _never_held
        if isinstance(settings, PostgresSettings):
            yield PostgresTarget(stack.enter_context(open_session(name, settings, writing=writing)))
            return
        import httpx

        timeout = httpx.Timeout(settings.timeout.total_seconds(), connect=10)
        http = stack.enter_context(httpx.Client(timeout=timeout))
        if isinstance(settings, NeptuneSettings):
            yield _neptune(name, settings, http, check_lease, ledger, scratch)
        else:
            yield _sparql(name, settings, http, check_lease)


def wait_for(pending: LoadPending) -> None:
    from freshgraph.targets import bulk_loader

    loader, pause = bulk_loader.BulkLoader(**pending.job["loader"]), bulk_loader.POLL_SECONDS / 20
    with progress.step(str(pending)):
        time.sleep(pause if pending.job["load_id"] else bulk_loader.POLL_SECONDS)
        while not bulk_loader.worth_resuming(loader, pending.job["load_id"]):
            time.sleep(pause := min(1.2 * pause, bulk_loader.POLL_SECONDS))


def _never_held() -> None:
    raise TargetError("A target that is open for reading cannot be written.")


def _neptune(
    name: str, settings: NeptuneSettings, http: Any, check_lease: Callable[[], None], ledger: Storage, scratch: Path
) -> Target:
    from freshgraph.targets.bulk_loader import BulkLoader
    from freshgraph.targets.endpoint import Endpoint
    from freshgraph.targets.neptune import NeptuneTarget, Signed

    loader = BulkLoader(name, settings.endpoint.rstrip("/"), settings.conn_id, settings.region)
    http.auth, url = Signed(loader), f"{loader.endpoint}/sparql"
    return NeptuneTarget(Endpoint(name, http, url, url), settings, check_lease, loader, ledger, scratch)


def _sparql(name: str, settings: SparqlSettings, http: Any, check_lease: Callable[[], None]) -> Target:
    import httpx

    from freshgraph.airflow.connections import find_connection
    from freshgraph.targets.endpoint import Endpoint
    from freshgraph.targets.sparql import SparqlTarget
    from freshgraph.targets.urls import sparql_urls

    connection, secrets = settings.conn_id and find_connection(settings.conn_id), []
    urls = sparql_urls(name, settings, connection)
    if connection:
        password, whose = connection.password or "", f'The connection "{settings.conn_id}"'
        secrets = [b64encode(f"{connection.login}:{password}".encode()).decode(), password.strip()]
        if settings.auth == "bearer":
            if not re.fullmatch("[!-~]+", password.strip()):
                raise TargetError(f"{whose} has no token as its password, or one with a space in it. Enter it again.")
            http.headers["Authorization"] = f"Bearer {password.strip()}"
        elif connection.login:
            http.auth = (httpx.DigestAuth if settings.auth == "digest" else httpx.BasicAuth)(connection.login, password)
    return SparqlTarget(Endpoint(name, http, urls[0], urls[1], secrets), settings.max_update_quads, check_lease)
