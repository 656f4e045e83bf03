"""Neptune's bulk loader API: starting jobs, finding them again, and what their statuses mean."""

import logging
import re
import time
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from freshgraph.airflow.aws import aws_hook, logging_in
from freshgraph.errors import FreshgraphError, TargetError, TransientError
from freshgraph.targets.endpoint import refusal, retrying

log = logging.getLogger(__name__)
POLL_SECONDS = 5.0
ERRORS_SHOWN = 20
_RUNNING = {"LOAD_NOT_STARTED", "LOAD_IN_QUEUE", "LOAD_IN_PROGRESS"}
_PASSING = {"LOAD_DATA_DEADLOCK", "LOAD_S3_READ_ERROR", "LOAD_UNEXPECTED_ERROR", "LOAD_COMMITTED_W_WRITE_CONFLICTS"}
_COUNTERS = ("parsingErrors", "datatypeMismatchErrors", "insertErrors")
_REMEDIES = {
    "LOAD_S3_ACCESS_DENIED_ERROR": 'Let the role in "iam_role_arn:" read and list the staging prefix.',
    "LOAD_DATA_FAILED_DUE_TO_FEED_MODIFIED_OR_DELETED": "Let nothing else change the staging prefix.",
    "LOAD_CANCELLED_BY_USER": "Ask whoever cancelled it why.",
}


class Busy(TransientError):
    """The loader's queue is full."""


@dataclass(frozen=True)
class Job:
    id: str
    payload: dict[str, Any]

    @property
    def overall(self) -> dict[str, Any]:
        return dict(self.payload["overallStatus"])

    @property
    def running(self) -> bool:
        return self.overall["status"] in _RUNNING

    @property
    def causes(self) -> set[str]:
        """A job that failed for one file's sake says why only of that file."""
        return {feed["status"] for feed in self.payload.get("failedFeeds", ())} or {self.overall["status"]}

    @property
    def worth_repeating(self) -> bool:
        return self.causes <= _PASSING and not self.overall.get("parsingErrors")

    def loaded(self, quads: int) -> bool:
        """LOAD_COMPLETED alone may hide errors, or files that were not read."""
        overall = self.overall
        clean = not any(overall.get(counter) for counter in _COUNTERS) and not self.payload.get("failedFeeds")
        return overall["status"] == "LOAD_COMPLETED" and clean and overall["totalRecords"] >= quads


@dataclass(frozen=True)
class BulkLoader:
    target: str
    endpoint: str
    conn_id: str | None
    region: str | None

    @cached_property
    def _connected(self) -> tuple[Any, Any]:
        # A start has no idempotency token, so a retry of boto3's own could load twice.
        with logging_in(self.conn_id):
            return _connect(self, aws_hook(self.conn_id, "neptunedata", attempts=1))

    @property
    def session(self) -> Any:
        return self._connected[0]

    def start(self, source: str, role: str, parallelism: str) -> str:
        """Tried once. NEW, because AUTO loads nothing from a source that it has loaded before."""
        reply = self._call(
            "start_loader_job",
            source=source,
            format="nquads",
            iamRoleArn=role,
            s3BucketRegion=self.session.region_name,
            mode="NEW",
            failOnError=True,
            parallelism=parallelism.upper(),
            queueRequest=True,
        )
        return str(reply["loadId"])

    def recent(self) -> list[str]:
        return list(retrying()(self._call, "list_loader_jobs", limit=100, includeQueuedLoads=True)["loadIds"])

    def job(self, load_id: str, **options: Any) -> Job | None:
        """None if the loader has forgotten it."""
        payload = retrying()(self._call, "get_loader_job_status", loadId=load_id, details=True, **options)
        return Job(load_id, payload) if payload else None

    def cancel(self, load_id: str) -> None:
        self._call("cancel_loader_job", loadId=load_id)

    def failure(self, job: Job, quads: int) -> FreshgraphError:
        overall = job.overall
        counts = ", ".join(f"{counter} {overall.get(counter, 0):,}" for counter in _COUNTERS)
        lines = [
            f"The bulk load {job.id} into {self.target} ended as {overall['status']}, having read "
            f"{overall.get('totalRecords', 0):,} of {quads:,} quads ({counts}).",
            *(f"{feed['fullUri']}: {feed['status']}" for feed in job.payload.get("failedFeeds", ())[:ERRORS_SHOWN]),
        ]
        logged = self.job(job.id, errors=True, page=1, errorsPerPage=ERRORS_SHOWN)
        lines += [
            f"{each.get('errorCode')} in {each.get('fileName')}, record {each.get('recordNum')}: {each['errorMessage']}"
            for each in (logged.payload.get("errors") or {} if logged else {}).get("errorLogs", ())
        ]
        lines += [_REMEDIES[cause] for cause in sorted(job.causes) if cause in _REMEDIES]
        lines.append("The target's generation stays, and the next run loads this again.")
        passing = job.worth_repeating or "LOAD_DATA_FAILED_DUE_TO_FEED_MODIFIED_OR_DELETED" in job.causes
        return (TransientError if passing else TargetError)("\n  ".join(lines))

    def _call(self, operation: str, **arguments: Any) -> Any:
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

        try:
            reply = getattr(self._connected[1], operation)(**arguments)
        except ClientError as error:
            # The exception's own text has no message.
            code, status = error.response["Error"].get("Code", ""), error.response["ResponseMetadata"]["HTTPStatusCode"]
            detail = error.response.get("detailedMessage") or error.response["Error"].get("Message", "")
            if "loadId" in arguments and re.search(r"BulkLoadIdNotFound|load with id \S+ was not found", code + detail):
                return None
            if re.search("Max (concurrent load|load task queue size) limit", detail):
                raise Busy(detail) from None
            if status >= 500:
                raise TransientError(f"The loader of {self.target} answered {status} {code}: {detail[:600]}") from None
            raise refusal(self.target, status, code, f"{operation}: {detail}") from None
        except NoCredentialsError:
            raise TargetError(f'The target {self.target} has no AWS credentials. Check "conn_id:".') from None
        except BotoCoreError as error:
            raise TransientError(f"The loader of {self.target} cannot be reached: {error}") from None
        if "payload" not in reply and operation != "cancel_loader_job":
            raise TransientError(f"{self.endpoint} answered {operation} with something other than a loader's reply.")
        return reply.get("payload")


@lru_cache(maxsize=16)
def _connect(loader: BulkLoader, hook: Any) -> tuple[Any, Any]:
    """A session and its client."""
    session = hook.get_session(region_name=loader.region)
    if not session.region_name:
        raise TargetError(f'The target {loader.target} has no region. Add "region:", or set it in the connection.')
    return session, session.client("neptunedata", endpoint_url=loader.endpoint, config=hook.config, verify=hook.verify)


def worth_resuming(loader: BulkLoader, load_id: str | None) -> bool:
    """Whether a wait is over. A fault ends it too, after a pause, so that the load itself meets and reports that."""
    try:
        return not (load_id and (job := loader.job(load_id)) and job.running)
    except FreshgraphError as error:
        log.warning("The bulk load %s cannot be watched from here: %s", load_id, error)
        time.sleep(6 * POLL_SECONDS)
        return True
