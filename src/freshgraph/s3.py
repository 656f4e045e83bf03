"""A prefix in an S3 bucket, reached through an Airflow AWS connection. S3's errors come out as ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from freshgraph.airflow.aws import aws_hook, logging_in
from freshgraph.errors import FreshgraphError, TransientError

_REMEDIES = {
    "NoSuchBucket": "Create the bucket, or correct its name.",
    "AccessDenied": "Let the connection list the bucket, and get, put and delete objects under this prefix.",
    "NotImplemented": "Use a store that supports conditional puts (If-None-Match and If-Match).",
}
_PASSING = {"RequestTimeout", "ExpiredToken", "SlowDown", "ConditionalRequestConflict", "PreconditionFailed"}

# botocore retries a request, but neither a body that is cut short nor a conflict between conditional puts.
_again = retry(
    retry=retry_if_exception_type(TransientError),
    stop=stop_after_attempt(3),
    wait=wait_random_exponential(0.2),
    reraise=True,
)


@dataclass(frozen=True)
class Version:
    content: bytes
    etag: str
    age: float
    """In seconds by S3's own clock, to within one."""


class Prefix:
    def __init__(self, url: str, conn_id: str | None) -> None:
        self.url, self.conn_id = url.rstrip("/"), conn_id
        self.bucket, _, self.start = f"{self.url}/".removeprefix("s3://").partition("/")

    @cached_property
    def client(self) -> Any:
        with logging_in(self.conn_id):
            return aws_hook(self.conn_id, "s3", attempts=5).conn

    @_again
    def get(self, name: str) -> Version:
        """Raises FileNotFoundError, as does `download`."""
        with self._translated("read", name):
            reply = self.client.get_object(Bucket=self.bucket, Key=self.start + name)
            now = parsedate_to_datetime(reply["ResponseMetadata"]["HTTPHeaders"]["date"])
            return Version(reply["Body"].read(), reply["ETag"], (now - reply["LastModified"]).total_seconds())

    def put(self, name: str, content: bytes) -> None:
        with self._translated("write", name):
            self.client.put_object(Bucket=self.bucket, Key=self.start + name, Body=content)

    @_again
    def swap(self, name: str, content: bytes, etag: str | None) -> str | None:
        """Write only over that version, or with None only if absent. The new version's ETag, or None if refused.

        The content must be unlike any other writer's: a put whose reply was lost is sent again, and refused by itself.
        """
        from botocore.exceptions import ClientError

        condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        try:
            with self._translated("write", name):
                try:
                    reply = self.client.put_object(Bucket=self.bucket, Key=self.start + name, Body=content, **condition)
                    return str(reply["ETag"])
                except ClientError as error:
                    if error.response["ResponseMetadata"]["HTTPStatusCode"] != 412:
                        raise
            present = self.get(name)
        except FileNotFoundError:
            return None
        return present.etag if present.content == content else None

    def download(self, name: str, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        with self._translated("read", name):
            self.client.download_file(self.bucket, self.start + name, str(file))

    def upload(self, file: Path, name: str) -> None:
        from boto3.s3.transfer import TransferConfig
        from s3transfer.manager import TransferManager

        # `upload_file` would turn S3's error into plain text.
        with self._translated("write", name), TransferManager(self.client, TransferConfig()) as manager:
            manager.upload(str(file), self.bucket, self.start + name).result()

    @_again
    def names(self, start: str, delimiter: str = "") -> list[str]:
        """Those that begin with `start`. With a delimiter, each is cut just after the next one."""
        options = {"Delimiter": delimiter} if delimiter else {}
        with self._translated("list", start):
            pages = self.client.get_paginator("list_objects_v2")
            keys = pages.paginate(Bucket=self.bucket, Prefix=self.start + start, **options).search(
                "[Contents[].Key, CommonPrefixes[].Prefix][]"
            )
            return sorted(key.removeprefix(self.start) for key in keys if key)

    def etags(self, start: str) -> dict[str, str]:
        """Of the objects whose names begin with `start`, in order."""
        with self._translated("list", start):
            pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=self.start + start)
            objects = (each for page in pages for each in page.get("Contents", ()))
            return dict(sorted((each["Key"].removeprefix(self.start), each["ETag"]) for each in objects))

    def delete(self, name: str) -> None:
        """The object, and everything under it as a folder."""
        for each in self.names(name):
            if each == name or each.startswith(f"{name}/"):
                with self._translated("delete", each):
                    self.client.delete_object(Bucket=self.bucket, Key=self.start + each)

    @contextmanager
    def _translated(self, verb: str, name: str) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ParamValidationError
        from s3transfer.exceptions import RetriesExceededError, S3DownloadFailedError

        cannot = f"Cannot {verb} {self.url}/{name}"
        credentials = f'the connection "{self.conn_id}"' if self.conn_id else "this machine, as no connection is named"
        try:
            yield
        except ClientError as error:
            # S3's own message can repeat the signed request, session token and all.
            code, status = error.response["Error"].get("Code", ""), error.response["ResponseMetadata"]["HTTPStatusCode"]
            if code in ("NoSuchKey", "404"):
                raise FileNotFoundError(f"{self.url}/{name}") from None
            if code in _PASSING or status == 429 or (status >= 500 and code not in _REMEDIES):
                raise TransientError(f"{cannot}: S3 answered {status} {code}. Run again.") from None
            remedy = _REMEDIES.get(code, f"Check the credentials, permissions and region of {credentials}.")
            raise FreshgraphError(f"{cannot}: S3 answered {status} {code}. {remedy}") from None
        except NoCredentialsError:
            raise FreshgraphError(f"{cannot}: there are no AWS credentials in {credentials}. Add them.") from None
        except ParamValidationError:
            raise FreshgraphError(f'{cannot}: "{self.bucket}" is not a bucket\'s name. Correct it.') from None
        except (BotoCoreError, RetriesExceededError, S3DownloadFailedError) as error:
            raise TransientError(f"{cannot}: {error}. Check the route to S3, and run again.") from None
