"""moto's S3 on loopback, with its traffic counted and faults to inject."""

import io
import json
import logging
import threading
import uuid
from collections import Counter
from contextlib import contextmanager

import boto3
from werkzeug.serving import make_server

REGION = "eu-west-1"
KEY_ID, SECRET, TOKEN = "AKIADUMMY", "dummy-secret-7f3a9c", "dummy-session-token-51be"
ERRORS = {
    "error": ("500 Internal Server Error", "InternalError"),
    "throttle": ("503 Slow Down", "SlowDown"),
    "conflict": ("409 Conflict", "ConditionalRequestConflict"),
    "denied": ("403 Forbidden", "AccessDenied"),
    "lost_reply": ("500 Internal Server Error", "InternalError"),
}


class S3:
    """`fault(method, path, headers)` may name one of ERRORS, or "unconditional". A lost reply comes after the write."""

    def __init__(self):
        from moto.server import create_backend_app

        self.moto, self.turn = create_backend_app("s3"), threading.Lock()
        self.fault = lambda method, path, headers: None
        self.traffic = Counter()
        self.server = make_server("127.0.0.1", 0, self, threaded=True)
        self.url = f"http://127.0.0.1:{self.server.port}"
        self.client = boto3.client(
            "s3", REGION, endpoint_url=self.url, aws_access_key_id="direct", aws_secret_access_key="direct"
        )
        extra = {"region_name": REGION, "endpoint_url": self.url, "aws_session_token": TOKEN}
        connection = {"conn_type": "aws", "login": KEY_ID, "password": SECRET, "extra": extra}
        self.env = {"AIRFLOW_CONN_AWS_TEST": json.dumps(connection)}

    def new_bucket(self):
        name = f"bucket-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name, CreateBucketConfiguration={"LocationConstraint": REGION})
        return name

    def ledger(self, bucket=None):
        """Project settings."""
        return {"ledger": f"s3://{bucket or self.new_bucket()}/ledger", "ledger_conn_id": "aws_test"}

    def keys(self, bucket, prefix=""):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return [each["Key"] for page in pages for each in page.get("Contents", ())]

    def read(self, bucket, key):
        return self.client.get_object(Bucket=bucket, Key=key)["Body"].read()

    def __call__(self, request, respond):
        method, ours = request["REQUEST_METHOD"], KEY_ID in request.get("HTTP_AUTHORIZATION", "")
        size = int(request.get("CONTENT_LENGTH") or 0)
        request["wsgi.input"] = io.BytesIO(sent := request["wsgi.input"].read(size))
        fault = ours and self.fault(method, request["PATH_INFO"], request)
        if len(sent) < size:
            fault = "error"
        if fault == "unconditional":
            request = {name: value for name, value in request.items() if not name.startswith("HTTP_IF_")}
        if fault not in ERRORS or fault == "lost_reply":
            # moto tests a condition and writes in two steps.
            with self.turn:
                body = b"".join(self.moto(request, (lambda *_: None) if fault == "lost_reply" else respond))
        if fault in ERRORS:
            respond(ERRORS[fault][0], [("Content-Type", "application/xml")])
            body = f"<Error><Code>{ERRORS[fault][1]}</Code><Message>x-amz-security-token:{TOKEN}</Message></Error>"
            return [body.encode()]
        if ours:
            self.traffic.update(requests=1, sent=size, received=len(body))
        return [body]


@contextmanager
def s3_server():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    s3 = S3()
    threading.Thread(target=s3.server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield s3
    finally:
        s3.server.shutdown()
        s3.server.server_close()
