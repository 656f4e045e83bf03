"""A stand-in for Neptune over Oxigraph and moto, strict on how the real service is documented to behave."""

import json
import re
import threading
import uuid
from contextlib import contextmanager

import pyoxigraph as ox
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from werkzeug import Request, Response
from werkzeug.serving import make_server

from tests.support.neptune.loader import ROLE, Loader
from tests.support.neptune.sparql import query, update
from tests.support.neptune.values import Refusal
from tests.support.s3 import KEY_ID, REGION, SECRET, TOKEN

BEFORE = {
    "error": (500, "InternalFailureException"),
    "throttle": (500, "ThrottlingException"),
    "conflict": (500, "ConcurrentModificationException"),
    "too_many": (429, "TooManyRequestsException"),
    "timeout": (500, "TimeLimitExceededException"),
    "denied": (403, "AccessDeniedException"),
    "replica": (405, "MethodNotAllowedException"),
}


class Neptune:
    """`fault(operation, text)` may name one of BEFORE, "error_page", "late_error" or "lost_reply"."""

    def __init__(self, s3):
        self.store = ox.Store()
        self.loader = Loader(s3, self.store)
        self.fault = lambda operation, text: None
        self.max_rows = None
        """An answer with more runs into the query timeout, after its status has been sent."""
        self.updates = []
        self.writing = threading.Lock()
        self.server = make_server("127.0.0.1", 0, Request.application(self._answer), threaded=True)
        self.url = f"http://127.0.0.1:{self.server.port}"

    def settings(self, bucket):
        staging = f"s3://{bucket}/staging"
        return {
            "type": "neptune",
            "endpoint": self.url,
            "conn_id": "aws_test",
            "staging": staging,
            "iam_role_arn": ROLE,
        }

    def quads(self):
        """All but the generation marker."""
        return {quad for quad in self.store if quad.subject != quad.graph_name or "/meta" not in quad.subject.value}

    def _answer(self, request):
        try:
            _check_signature(request)
            operation, text, act = self._route(request)
            fault = self.fault(operation, text)
            if fault in BEFORE:
                raise Refusal(*BEFORE[fault], f"Injected: {fault}")
            if fault == "error_page":
                return Response("<html><body><h1>502 Bad Gateway</h1></body></html>", 502, mimetype="text/html")
            if fault == "late_error":
                return Response(b'[{"type": "Upd' + _error(Refusal(*BEFORE["timeout"], "Operation terminated")))
            body = act()
            if fault == "lost_reply":
                return Response("", 504)
        except Refusal as refusal:
            return Response(_error(refusal), refusal.status, mimetype="application/json")
        if isinstance(body, dict):
            body = json.dumps({"status": "200 OK", "payload": body})
        return Response(body, mimetype="application/json")

    def _route(self, request):
        load_id = request.path.removeprefix("/loader").strip("/")
        match request.method, request.path.split("/")[1]:
            case "POST", "sparql" if "update" in request.form:
                return "update", request.form["update"], lambda: self._update(request.form["update"])
            case "POST", "sparql":
                return "query", request.form["query"], lambda: query(self.store, request.form, self.max_rows)
            case "POST", "loader":
                return "start", request.json["source"], lambda: self.loader.start(request.json)
            case "GET", "loader" if load_id:
                return "status", load_id, lambda: self.loader.status(load_id, request.args)
            case "GET", "loader":
                return "list", "", lambda: self.loader.recent(int(request.args.get("limit", 100)))
            case "DELETE", "loader":
                return "cancel", load_id, lambda: self.loader.cancel(load_id)
        raise Refusal(404, "BadRequestException", "Bad route")

    def _update(self, text):
        with self.writing:
            self.updates.append(text)
            return update(self.store, text)


def _error(refusal):
    said = {"code": refusal.code, "detailedMessage": refusal.detail, "requestId": str(uuid.uuid4())}
    return json.dumps(said).encode()


def _check_signature(request):
    body = request.get_data()
    request.max_form_memory_size = None
    if len(body) >= 157_286_400:
        raise Refusal(400, "BadRequestException", "Request too large")
    given = re.fullmatch(
        rf"AWS4-HMAC-SHA256 Credential={KEY_ID}/\d+/{REGION}/neptune-db/aws4_request, "
        r"SignedHeaders=(\S*host\S*), Signature=(\w+)",
        request.headers.get("Authorization", ""),
    )
    if not given or request.headers.get("X-Amz-Security-Token") != TOKEN:
        raise Refusal(403, "AccessDeniedException", "Missing Authentication Token, or a wrong credential scope")
    signed = AWSRequest(
        request.method, request.url, {name: request.headers[name] for name in given[1].split(";")}, body
    )
    signed.context["timestamp"] = request.headers["X-Amz-Date"]
    auth = SigV4Auth(Credentials(KEY_ID, SECRET, TOKEN), "neptune-db", REGION)
    canonical = auth.canonical_request(signed)
    if auth.signature(auth.string_to_sign(signed, canonical), signed) != given[2]:
        detail = f"The request signature we calculated does not match. The Canonical String should be '{canonical}'"
        raise Refusal(403, "AccessDeniedException", detail)


@contextmanager
def neptune_stand_in(s3):
    neptune = Neptune(s3)
    threading.Thread(target=neptune.server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield neptune
    finally:
        neptune.loader.stop()
        neptune.server.shutdown()
        neptune.server.server_close()
