"""The bulk loader: one job at a time, add-only and not atomic."""

import gzip
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pyoxigraph as ox
from botocore.exceptions import ClientError

from tests.support.neptune.values import Refusal, as_stored
from tests.support.s3 import REGION

ROLE = "arn:aws:iam::123456789012:role/loader"
_OF_ONE_FILE = ("LOAD_S3_READ_ERROR", "LOAD_S3_ACCESS_DENIED_ERROR", "LOAD_FAILED")


@dataclass
class Job:
    request: dict
    bucket: str
    keys: list
    status: str = "LOAD_IN_QUEUE"
    records: int = 0
    feeds: dict = field(default_factory=dict)
    errors: list = field(default_factory=list)
    counters: Counter = field(default_factory=Counter)

    @property
    def running(self):
        return self.status in ("LOAD_IN_QUEUE", "LOAD_IN_PROGRESS")


class Loader:
    """`outcome(job)` may name a status to end in after half of the last file, "hidden_errors" or "short"."""

    def __init__(self, s3, store):
        self.s3, self.store = s3, store
        self.jobs, self.queue_size = {}, 64
        self.outcome = lambda job: None
        self.may_run = threading.Event()
        self.may_run.set()
        self.worker = ThreadPoolExecutor(1)

    def start(self, request):
        bucket, _, prefix = request["source"].removeprefix("s3://").partition("/")
        waiting = sum(job.running for job in self.jobs.values())
        try:
            keys = self.s3.keys(bucket, prefix)
        except ClientError:
            raise Refusal(400, "InvalidParameterException", f"Unable to find the S3 bucket {bucket}") from None
        for wrong, detail in [
            (request["format"] != "nquads", "Unsupported format"),
            (request["region"] != REGION, "The S3 bucket is not in the cluster's region"),
            (request["iamRoleArn"] != ROLE, "Couldn't find the aws credential for iam_role_arn"),
            (not keys, f"No files found under {request['source']}"),
            (waiting and not _true(request.get("queueRequest")), "Max concurrent load limit breached. Limit is 1"),
            (waiting >= self.queue_size, "Max load task queue size limit breached. Limit is 64"),
        ]:
            if wrong:
                raise Refusal(400, "BadRequestException", detail)
        if request.get("mode", "AUTO") != "NEW":
            earlier = [job for job in self.jobs.values() if job.request["source"] == request["source"]]
            keys = [key for key in keys if all(job.feeds.get(key) != "LOAD_COMPLETED" for job in earlier)]
        self.jobs[load_id := str(uuid.uuid4())] = job = Job(request, bucket, keys)
        self.worker.submit(self._run, job)
        return {"loadId": load_id}

    def recent(self, limit):
        return {"loadIds": list(reversed(self.jobs))[: min(limit, 100)]}

    def status(self, load_id, options):
        job = self._job(load_id)

        def summary(uri, status):
            counters = {
                name: job.counters[name] for name in ("parsingErrors", "datatypeMismatchErrors", "insertErrors")
            }
            return {"fullUri": uri, "status": status, "totalRecords": job.records, "totalDuplicates": 0, **counters}

        payload = {"overallStatus": summary(job.request["source"], job.status)}
        feeds = dict(job.feeds)
        payload["feedCount"] = [{status: count} for status, count in Counter(feeds.values()).items()]
        failed = [summary(f"s3://{job.bucket}/{key}", end) for key, end in feeds.items() if end != "LOAD_COMPLETED"]
        if failed and _true(options.get("details")):
            payload["failedFeeds"] = failed
        if _true(options.get("errors")):
            size = int(options.get("errorsPerPage", 10))
            start = (int(options.get("page", 1)) - 1) * size
            payload["errors"] = {"loadId": load_id, "errorLogs": job.errors[start : start + size]}
        return payload

    def cancel(self, load_id):
        if not (job := self._job(load_id)).running:
            raise Refusal(400, "InvalidParameterException", "The load is not running")
        if job.status == "LOAD_IN_QUEUE":
            job.status = "LOAD_CANCELLED_BY_USER"
        return {}

    def stop(self):
        self.may_run.set()
        self.worker.shutdown()

    def _job(self, load_id):
        if load_id not in self.jobs:
            raise Refusal(404, "BulkLoadIdNotFoundException", f"The load with id {load_id} was not found or expired")
        return self.jobs[load_id]

    def _run(self, job):
        self.may_run.wait()
        if not job.running:
            return
        job.status, outcome, end = "LOAD_IN_PROGRESS", self.outcome(job), "LOAD_COMPLETED"
        for key in job.keys:
            job.feeds[key] = self._load(job, key, outcome if key == job.keys[-1] else None)
            if job.feeds[key] != "LOAD_COMPLETED":
                end = "LOAD_FAILED" if job.feeds[key] in _OF_ONE_FILE else job.feeds[key]
                break
        job.status = end

    def _load(self, job, key, outcome):
        def log(code, message):
            place = {"fileName": f"s3://{job.bucket}/{key}", "recordNum": job.records + 1}
            job.errors.append({"errorCode": code, "errorMessage": message, **place})

        try:
            content = self.s3.read(job.bucket, key)
            text = as_stored((gzip.decompress(content) if key.endswith(".gz") else content).decode())
            quads = list(ox.parse(text, ox.RdfFormat.N_QUADS))
        except ClientError:
            log("FILE_MODIFICATION_OR_DELETION_ERROR", "The file is gone")
            return "LOAD_DATA_FAILED_DUE_TO_FEED_MODIFIED_OR_DELETED"
        except (Refusal, SyntaxError, UnicodeError) as error:
            job.counters["parsingErrors"] += 1
            log("PARSING_ERROR", str(error))
            return "LOAD_FAILED"
        self.store.extend(kept := quads[: len(quads) // 2] if outcome else quads)
        job.records += len(quads if outcome == "hidden_errors" else kept)
        if outcome in ("hidden_errors", "LOAD_FAILED"):
            job.counters["parsingErrors" if outcome == "LOAD_FAILED" else "insertErrors"] += 25
            for _ in range(25):
                log("PARSING_ERROR", "Expected '.', found: x")
        return outcome if outcome and outcome.startswith("LOAD_") else "LOAD_COMPLETED"


def _true(flag):
    return str(flag).lower() == "true"
