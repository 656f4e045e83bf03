"""The SPARQL protocol, strictly: an answer counts only if it is whole, whatever its HTTP status."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import httpx
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from freshgraph.errors import FreshgraphError, TargetError, TransientError
from freshgraph.targets.protocol import CutShort

ATTEMPTS = 6
FIRST_PAUSE = 0.4
RESULTS = "application/sparql-results+json"

# Neptune answers 500 to faults that pass and to some that do not, and 400 to one that does.
_TOO_MUCH = re.compile("TimeLimitExceeded|MemoryLimitExceeded|Error S1T00|estimated execution time")
_PASSING = re.compile("ConcurrentModification|Throttling|QueryLimitExceeded|TooManyRequests|ConstraintViolation")
_REMEDIES = {
    401: 'Check the login in the connection, and "auth:".',
    403: "Check the connection's credentials and region, and let them read, write and delete data there.",
    404: "Check the URL's path.",
    405: "Check that this is the writer's endpoint, and one that takes updates.",
    413: 'Lower "max_update_quads:".',
}


def retrying(unless: type[Exception] | tuple[()] = ()) -> Retrying:
    return Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, TransientError) and not isinstance(error, unless)),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_random_exponential(FIRST_PAUSE),
        reraise=True,
    )


def refusal(name: str, status: int, code: str, detail: str) -> FreshgraphError:
    """A store's error as one of ours. A refused signature is echoed with its session token, so that part is cut."""
    said = " ".join(re.split("(?i)canonical string|x-amz-security-token|SPARQL query:", detail)[0].split())[:600]
    message = f"The target {name} answered {status} {code}".rstrip() + f": {said.rstrip('.')}."
    if _TOO_MUCH.search(code or said):
        return CutShort(f'{message} If that lasts, lower "max_update_quads:" or give the store more time.')
    if _PASSING.search(code) or status in (408, 429, 502, 503, 504) or (status == 500 and not code):
        return TransientError(f"{message} The next run tries again.")
    return TargetError(f"{message} {_REMEDIES.get(status, 'Mend that, and the next run carries on.')}")


class Endpoint:
    """Each method is one request. Several threads may share it."""

    def __init__(self, name: str, http: httpx.Client, url: str, update_url: str, secrets: Iterable[str] = ()) -> None:
        self.name, self.http, self.url, self.update_url = name, http, url, update_url
        self.secrets = list(filter(None, secrets))
        self.server = ""

    def select(self, query: str) -> list[dict[str, dict[str, str]]]:
        answer = self.query({"query": query}, RESULTS)
        try:
            rows: list[dict[str, dict[str, str]]] = json.loads(answer)["results"]["bindings"]
        except ValueError, KeyError, TypeError:
            raise self.cut_short(answer) from None
        return rows

    def query(self, fields: dict[str, Any], accept: str) -> bytes:
        response = self._post(self.url, fields, accept)
        if "X-SPARQL-MaxRows" in response.headers or "X-SQL-State" in response.headers:
            raise CutShort(
                f"The target {self.name} gave only part of an answer. Raise its ResultSetMaxRows or time limit."
            )
        return response.content

    def update(self, update: str) -> None:
        response = self._post(self.update_url, {"update": update}, "*/*")
        if b'"detailedMessage"' in response.content:
            raise TransientError(str(self.cut_short(response.content)))

    def cut_short(self, answer: bytes) -> CutShort:
        end = self._without_secrets(" ".join(answer[-300:].decode(errors="replace").split()))
        return CutShort(f"The target {self.name} answered 200, but not with a whole result. It ends: {end}")

    def _post(self, url: str, fields: dict[str, Any], accept: str) -> httpx.Response:
        try:
            response = self.http.post(url, data=fields, headers={"Accept": accept})
        except (httpx.ReadTimeout, httpx.RemoteProtocolError) as error:
            raise CutShort(f'The target {self.name} gave no whole answer ({error}). Check it, or "timeout:".') from None
        except httpx.RequestError as error:
            raise TransientError(
                f"The target {self.name} cannot be reached at {url}: {self._without_secrets(str(error))}. "
                "Check that it is up, and that this machine has a route to it."
            ) from None
        self.server = response.headers.get("Server", "")
        if response.is_success:
            return response
        code, detail = "", re.sub("<[^>]*>", " ", response.text) if "<html" in response.text.lower() else response.text
        with suppress(ValueError, KeyError, TypeError):
            code, detail = response.json()["code"], response.json()["detailedMessage"]
        raise refusal(self.name, response.status_code, str(code), self._without_secrets(str(detail)))

    def _without_secrets(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return text
