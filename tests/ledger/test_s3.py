"""The ledger and source files on S3."""

import gzip
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from freshgraph.errors import ConfigError, FreshgraphError, LedgerError, MissingFile, TransientError
from freshgraph.ledger.bucket import Bucket
from freshgraph.results import SweepCounts
from tests.promises.helpers import DAY1, DAY2, DAY3, numbered, sibling, table
from tests.support.s3 import TOKEN


@pytest.fixture
def storage(bucket):
    return Bucket(f"s3://{bucket}/ledger", "aws_test", None)


def test_a_ledger_on_s3_gives_the_same_graph_and_keeps_nothing_on_the_worker(ws, s3, bucket):
    ws.settings(**s3.ledger(bucket))
    ws.mapping()
    local = sibling(ws, "local")
    for each in (ws, local):
        for day, rows in [(DAY1, ["1,Ann", "2,Bo", ",Lost"]), (DAY3, ["1,Anna"]), (DAY2, ["1,Ann", "2,Bob"])]:
            each.write(f"data/crm/{day}.csv", table(*rows))
            each.project.quadify("crm", each.project.extract("crm", day))
            each.project.load()
    assert ws.quads() == local.quads()
    assert [review.cause for review in ws.project.reviews()] == [review.cause for review in local.project.reviews()]
    assert ws.project.reconcile().sources["crm"] == SweepCounts()
    assert ws.project.maintain() == local.project.maintain()
    assert {finding.level for finding in ws.project.check()} == {"ok"}
    assert {path.name for path in (ws.root / "state").iterdir()} == {"graph", "graph.lock"}
    assert s3.keys(bucket, "ledger/batches") == s3.keys(bucket, "ledger/probes") == []


def test_a_folder_ledger_can_be_copied_to_s3(ws, s3, bucket):
    ws.mapping()
    ws.snapshot(DAY1, table("1,Ann"))
    for file in filter(lambda path: path.is_file(), (ws.root / "state/ledger").rglob("*")):
        s3.client.put_object(Bucket=bucket, Key=str(file.relative_to(ws.root / "state")), Body=file.read_bytes())
    ws.settings(**s3.ledger(bucket))
    assert (ws.snapshot(DAY2, table("1,Anna")).generation, ws.values()) == (2, ["Anna"])


def test_the_conditional_put_alone_keeps_racing_writers_apart(ws, s3, monkeypatch):
    monkeypatch.setattr(Bucket, "lock", lambda *_: nullcontext())
    ws.settings(**s3.ledger())
    ws.mapping()
    for day in (DAY1, DAY2, DAY3):
        ws.write(f"data/crm/{day}.csv", table(f"1,{day}"))
    batches = [ws.project.extract("crm", day) for day in (DAY1, DAY2, DAY3)]
    together, waited = threading.Barrier(3), []

    def all_try_the_first_generation(method, path, _headers):
        if method == "PUT" and path.endswith("manifests/000000000001.json"):
            waited.append(together.wait(60))

    s3.fault = all_try_the_first_generation
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda batch: ws.project.quadify("crm", batch), batches))
    ws.project.load()
    assert (len(waited), ws.project.ledger.head().generation, ws.values()) == (3, 3, [DAY3])


@pytest.mark.parametrize("fault", ["lost_reply", "conflict", "throttle"])
def test_a_create_that_met_a_fault_still_knows_whether_it_won(s3, storage, fault):
    faults = [fault]
    s3.fault = lambda *_: faults.pop() if faults else None
    assert (storage.create("a", b"mine"), storage.create("a", b"theirs"), storage.get("a")) == (True, False, b"mine")


def test_a_store_that_ignores_conditions_or_denies_access_is_refused(ws, s3):
    ws.settings(**s3.ledger())
    ws.mapping()
    s3.fault = lambda *_: "unconditional"
    with pytest.raises(LedgerError, match="ignores conditional puts"):
        ws.snapshot(DAY1, table("1,Ann"))
    s3.fault = lambda method, *_: "denied" if method == "PUT" else None
    finding, *others = ws.project.check()
    assert [each.subject for each in others] == ["crm"]
    assert (finding.level, "put and delete objects" in finding.message) == ("failed", True)
    assert TOKEN not in finding.message


def test_a_lease_is_kept_while_its_holder_lives_and_lost_once_it_falls_silent(s3, storage, monkeypatch):
    monkeypatch.setenv("FRESHGRAPH_LEASE_SECONDS", "1")
    taken = threading.Event()

    def wait_for_it():
        with storage.lock("a.lock"):
            taken.set()

    with ThreadPoolExecutor(1) as pool, storage.lock("a.lock") as lease:
        waiting = pool.submit(wait_for_it)
        assert not taken.wait(3.5)
        lease.check()
        with lease._writing:
            waiting.result(30)
        with pytest.raises(TransientError, match=r"another took a\.lock"):
            lease.check()


def test_files_are_checked_on_arrival_and_a_cache_spares_the_transfer(ws, s3, bucket):
    ws.settings(**s3.ledger(bucket), ledger_cache="cache")
    ws.mapping()
    ws.snapshot(DAY1, table(*numbered(50)))
    ws.project.show("crm", 1)
    for key in s3.keys(bucket, "ledger/sources/crm/rows"):
        s3.client.put_object(Bucket=bucket, Key=key, Body=s3.read(bucket, key).replace(b"PAR1", b"PAR2", 1))
    assert ws.project.show("crm", 1)
    for copy in (ws.root / "cache").iterdir():
        copy.write_bytes(b"PAR1")
    with pytest.raises(TransientError, match="has been dropped"):
        ws.project.show("crm", 1)
    with pytest.raises(LedgerError, match=r"s3://.*/rows/.* is missing or damaged"):
        ws.project.show("crm", 1)


def test_source_files_on_s3_by_date_and_glob(ws, s3, bucket):
    files = {
        f"in/{DAY1}/a b/part-1.csv": table("1,Ann", ",Lost").encode(),
        f"in/{DAY1}/part-2.csv.gz": gzip.compress(table("2,Bo").encode()),
        f"in/{DAY1}/.hidden/part-3.csv": table("3,Hidden").encode(),
        f"in/{DAY1}/_SUCCESS": b"",
        f"in/{DAY1}0/part-4.csv": table("4,Elsewhere").encode(),
        f"in/{DAY3}/part-1.csv": table("1,Anna", "2,Bo").encode(),
    }
    for key, content in files.items():
        s3.client.put_object(Bucket=bucket, Key=key, Body=content)
    ws.mapping(extract={"path": f"s3://{bucket}/in/{{ds}}/**/part-**", "conn_id": "aws_test"})

    assert ws.project.backfill("crm", DAY1, DAY2).skipped == [DAY2]
    assert ws.values() == ["Ann", "Bo"]
    assert [review.place for review in ws.project.reviews()] == [f"s3://{bucket}/in/{DAY1}/a b/part-1.csv"]
    assert "sample of 2 rows" in ws.project.check()[0].message
    with pytest.raises(MissingFile, match=f"s3://{bucket}/in/{DAY2}/"):
        ws.project.refresh("crm", DAY2)

    ws.mapping(extract={"path": "s3://no-such-bucket/{ds}.csv", "conn_id": "aws_test"})
    with pytest.raises(FreshgraphError, match="Create the bucket"):
        ws.project.backfill("crm", DAY1, DAY2)


@pytest.mark.parametrize(
    ("settings", "said"),
    [({"ledger": "gs://bucket/x"}, "folder, or on S3"), ({"ledger_conn_id": "aws"}, "is for a ledger on S3")],
)
def test_other_places_are_refused(ws, settings, said):
    ws.settings(**settings)
    with pytest.raises(ConfigError, match=said):
        ws.project  # noqa: B018
