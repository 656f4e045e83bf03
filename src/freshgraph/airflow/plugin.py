"""The on-call pages as an Airflow plugin, behind Airflow's own login and DAG permissions."""

import os
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from fastapi import FastAPI

MOUNT = "/freshgraph"
_ICON = "data:image/svg+xml," + quote(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="#4f9cf9" stroke-width="2">'
    '<circle cx="5" cy="17" r="3"/><circle cx="12" cy="5" r="3"/><circle cx="19" cy="17" r="3"/>'
    '<path d="M6.5 14.4l4-6.8m3 0l4 6.8M8 17h8"/></svg>'
)


def build_plugin(default_project: str | os.PathLike[str]) -> type[AirflowPlugin]:
    """For a file in plugins/. The project is the folder that FRESHGRAPH_PROJECT names, or else `default_project`."""
    href = urlsplit(_base_url()).path + f"{MOUNT}/"

    class Pages(AirflowPlugin):
        name = "freshgraph"
        fastapi_apps = [{"name": name, "url_prefix": MOUNT, "app": _OnFirstRequest(Path(default_project))}]
        external_views = [{"name": name, "href": href, "url_route": name, "destination": "nav", "icon": _ICON}]

    return Pages


class _OnFirstRequest:
    """Every Airflow process loads plugins, some just before they fork. Only the API server may import an engine."""

    def __init__(self, default_project: Path) -> None:
        self.default_project = default_project
        self.app: FastAPI | None = None

    async def __call__(self, *request: Any) -> None:
        from starlette.concurrency import run_in_threadpool

        self.app = self.app or await run_in_threadpool(_guarded_app, self.default_project)
        await self.app(*request)


def _guarded_app(default_project: Path) -> FastAPI:
    """The only use of Airflow's auth functions, which lie outside its stable SDK."""
    from airflow.api_fastapi.app import get_auth_manager
    from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
    from airflow.api_fastapi.core_api.security import GetUserDep
    from airflow.models.dag import DagModel

    from freshgraph.airflow.schedules import PREFIX
    from freshgraph.config.project import PROJECT_VARIABLE
    from freshgraph.web.access import Visitor
    from freshgraph.web.app import create_app

    has_teams = conf.getboolean("core", "multi_team", fallback=False)

    def visitor(user: GetUserDep) -> Visitor:
        def may(source: str, write: bool) -> bool:
            dag_id = PREFIX + source
            return get_auth_manager().is_authorized_dag(
                method="POST" if write else "GET",
                access_entity=DagAccessEntity.RUN if write else None,
                details=DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id) if has_teams else None),
                user=user,
            )

        return Visitor(user.get_name(), cache(partial(may, write=False)), cache(partial(may, write=True)))

    return create_app(Path(os.environ.get(PROJECT_VARIABLE) or default_project), visitor, _base_url())


def _base_url() -> str:
    return (conf.get("api", "base_url", fallback="") or "").rstrip("/")
