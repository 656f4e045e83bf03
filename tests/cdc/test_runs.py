"""A stream of files through runs, gaps, sweeps and holds."""

import gzip
import time
from datetime import timedelta

import pytest

from freshgraph.errors import BatchHeld, UsageError
from freshgraph.extract.places import S3Files
from tests.cdc.streams import debezium, deliver, event, names, records, run, stream
from tests.health.helpers import counts


def put(lsn, key, name, **options):
    return event("u", lsn, {"id": key, "name": name, "secret": "hidden"}, **options)


def test_a_gap_alerts_until_it_is_read_or_dismissed(ws):
    stream(ws)
    deliver(ws, "1.json", put(1, 1, "a"), put(2, 2, "b")[:70], event("d", 3, before={"id": 9}))
    zipped = gzip.compress(put(4, 4, "d").encode())
    ws.write("data/crm/2.gz", zipped[:-9])
    assert run(ws).rejected == 2
    [alert] = ws.project.status().alerts
    assert (alert.kind, alert.trouble.samples) == ("gap", ["data/crm/1.json:2", "data/crm/2.gz"])
    assert "hidden" not in str(ws.project.reviews())

    ws.write("data/crm/2.gz", zipped)
    assert run(ws).read == 1
    [review] = ws.project.reviews()
    assert [each.id for each in ws.project.check_health()] == [alert.id]
    ws.project.reject(review.id)
    assert ws.project.check_health() == []
    assert run(ws).read == 0
    assert names(ws) == {"1": "a", "4": "d"}


def test_dates_dry_runs_holds_and_retiring(ws):
    columns = {"name": None, "born": {"obj_datatype": "date", "format": "epoch_days", "optional": True}}
    stream(ws, columns, extract=debezium(path="data/crm/{ds}/*"))
    deliver(ws, "2024-03-01/a", *(put(key, key, "old") for key in range(12)))
    deliver(ws, "2024-03-02/a", put(20, 0, "__debezium_unavailable_value", day=1))
    assert [each.level for each in ws.project.check() if each.subject == "crm"] == ["ok", "warning"]
    with pytest.raises(UsageError, match='Add "snapshot:"'):
        ws.project.reconcile("crm")
    assert ws.project.backfill("crm", "2024-03-02", "2024-03-03").skipped == ["2024-03-03"]
    late = run(ws)
    assert (late.read, late.stale, late.rejected) == (12, 1, 0)

    deliver(ws, "2024-03-03/a", event("t", 30, day=2), event("c", 30, {"id": 1, "name": "new", "born": 1}, day=2))
    with pytest.raises(BatchHeld, match="11 of 12 records"):
        run(ws)
    ws.project.approve(ws.project.reviews()[0].id)
    assert records(ws) == {"1": {"name": "new", "born": "1970-01-02"}}
    ws.project.retire("crm")
    assert ws.project.refresh(dry_run=True).sources["crm"].changed == 1


def test_the_sweep_and_its_repairs(ws):
    stream(ws, extract=debezium(snapshot={"path": "all.csv"}), freshness="1h")
    deliver(ws, "1", event("t", 5), put(10, 1, "a"), put(11, 2, "b"), put(12, 3, "c"))
    ws.project.refresh()
    ws.write("all.csv", "id,name\n1,A\n2,B\n4,d\n")
    recently = int((time.time() - timedelta(minutes=5).seconds) * 1000)
    deliver(ws, "2", put(13, 1, "A", ts_ms=recently), put(14, 2, "B"))
    assert counts(ws, repair=True) == (1, 1, 1, 0, 1)
    deliver(ws, "0", put(1, 4, "before the truncate"))
    run(ws)
    assert names(ws) == {"1": "A", "2": "B", "3": "c", "4": "d"}


def test_an_object_on_s3_is_known_by_its_etag(s3, bucket):
    def stamps():
        return S3Files(f"s3://{bucket}/{{ds}}/*", "aws_test").stamps(None)

    s3.client.put_object(Bucket=bucket, Key="2024-03-01/a", Body=b"1")
    first = stamps()
    assert list(first) == [f"s3://{bucket}/2024-03-01/a"]
    assert stamps() == first
    s3.client.put_object(Bucket=bucket, Key="2024-03-01/a", Body=b"2")
    assert stamps() != first
