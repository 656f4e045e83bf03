"""What a 1,000-row change sends to and fetches from a ledger on S3, counted by moto."""

import os
import tempfile
from pathlib import Path

import duckdb
import yaml

from benchmarks.dataset import BASE, write_project, write_rows
from benchmarks.measure import freshgraph
from benchmarks.report import Report
from tests.support.s3 import s3_server

SIZES = (1_000_000, 10_000_000)
CHANGED = 1000


def run(report: Report, project: Path, rows: int) -> None:
    mapping_file, data = write_project(project), project / "data/rows.parquet"
    mapping = yaml.safe_load(mapping_file.read_text())
    mapping["extract"] = {"mode": "watermark", "path": "data/rows.parquet", "modified_at": "updated"}
    mapping_file.write_text(yaml.safe_dump(mapping))
    sample = write_rows(project / "sample.parquet", CHANGED)
    write_rows(data, rows)

    def refresh(month: int, **settings: object) -> None:
        (project / "freshgraph.yaml").write_text(yaml.safe_dump({"base": BASE, "targets": {}, **settings}))
        spread = f"id * {rows // CHANGED} AS id, {month} AS employees, TIMESTAMP '2025-0{month}-01' AS updated"
        duckdb.sql(f"SELECT * REPLACE ({spread}) FROM read_parquet(?)", params=[str(sample)]).to_parquet(str(data))
        s3.traffic.clear()
        done = freshgraph("--project", project, "refresh")
        cached = "warm cache" if "ledger_cache" in settings else "no cache"
        if month > 1:
            report.row(f"{CHANGED:,} of {rows:,} rows on S3, {cached}", done)
            sent, fetched = (s3.traffic[way] / 1e6 for way in ("sent", "received"))
            print(f"  {s3.traffic['requests']} requests, {sent:.2f} MB sent, {fetched:.2f} MB fetched")

    # The first load is not what is measured, so it goes to a folder, which is then copied.
    (project / "freshgraph.yaml").write_text(yaml.safe_dump({"base": BASE, "targets": {}}))
    freshgraph("--project", project, "refresh")
    with s3_server() as s3, tempfile.TemporaryDirectory(dir=project) as cache:
        os.environ.update(s3.env, AWS_EC2_METADATA_DISABLED="true", AIRFLOW_HOME=str(project / "airflow"))
        bucket = s3.new_bucket()
        for file in (project / "state/ledger").rglob("*"):
            if file.is_file() and file.suffix != ".lock" and file.parent.name != "changes":
                s3.client.upload_file(str(file), bucket, str(file.relative_to(project / "state")))
        refresh(1, **s3.ledger(bucket), ledger_cache=cache)
        refresh(2, **s3.ledger(bucket), ledger_cache=cache)
        refresh(3, **s3.ledger(bucket))
