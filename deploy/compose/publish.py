"""Plays the example's source systems: two weeks of history at first, then each new day as it begins."""

import os
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import boto3

from demo.ecosystem import Ecosystem
from demo.sources import publish

BUCKET = "freshgraph"
HISTORY = timedelta(weeks=2)


def catch_up(project: Path, today: date) -> None:
    # The ecosystem's first day and the last one published, so that a restart goes on with the same story.
    bookmark = project / "data" / "published"
    first, reached = today - HISTORY, today - HISTORY - timedelta(days=1)
    if bookmark.exists():
        first, reached = map(date.fromisoformat, bookmark.read_text().split())
    if reached >= today:
        return
    s3 = boto3.client("s3")
    with suppress(s3.exceptions.BucketAlreadyOwnedByYou, s3.exceptions.BucketAlreadyExists):
        s3.create_bucket(Bucket=BUCKET)
    while reached < today:
        reached += timedelta(days=1)
        publish(Ecosystem(first), reached, project)
        export = project / "data" / "companies" / f"{reached}.csv"
        s3.upload_file(str(export), BUCKET, f"sources/companies/{export.name}")
        export.unlink()
    bookmark.write_text(f"{first} {reached}\n")
    print(f"The sources hold {first} to {reached}.", flush=True)


if __name__ == "__main__":
    while True:
        catch_up(Path(os.environ["AIRFLOW_HOME"]) / "include", datetime.now(UTC).date())
        time.sleep(5)
