"""The pages mounted under a sub-path, with a header standing in for Airflow's login."""

import html
import re

from fastapi import FastAPI, HTTPException, Request
from fastapi.testclient import TestClient

from freshgraph.web.access import Visitor
from freshgraph.web.app import create_app

ROOT = "/airflow/freshgraph"


def identify(request: Request):
    """ada may do anything, vic only look, and tom only touch the source tags."""
    if not (name := request.headers.get("user")):
        raise HTTPException(401, "Not authenticated")
    return Visitor(name, lambda source: name != "tom" or source == "tags", lambda source: name != "vic")


class Site:
    def __init__(self, ws):
        self.ws, self.app = ws, create_app(ws.root, identify, "https://airflow.test/airflow")
        outer = FastAPI()
        outer.mount(ROOT, self.app)
        self.client = TestClient(outer, headers={"accept": "text/html"})

    def get(self, path, user="ada", status=200):
        response = self.client.get(ROOT + path, headers={"user": user})
        assert response.status_code == status, text(response)
        return response

    def post(self, path, user="ada", status=200, headers=None, **form):
        headers = {"sec-fetch-site": "same-origin"} if headers is None else headers
        response = self.client.post(ROOT + path, data=form, headers={"user": user, **headers})
        assert response.status_code == status, text(response)
        return response

    def alert(self, kind):
        return next(f"/alerts/{a.id}" for a in self.ws.project.alerts(include_resolved=True) if a.kind == kind)


def text(response):
    """What a reader sees."""
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text.partition("<body>")[2])).split())
