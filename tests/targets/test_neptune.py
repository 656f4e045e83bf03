"""The ways in which Neptune's loader and endpoint go wrong, each on the stand-in."""

import asyncio
import json
import re
from itertools import count

import pytest

from freshgraph.errors import FreshgraphError, LoadPending, TargetError, TargetMismatch, TransientError
from freshgraph.health.readback import read_back
from freshgraph.results import SweepCounts
from tests.promises.helpers import DAY1, DAY2, DAY3, numbered, sibling, table
from tests.support.s3 import SECRET, TOKEN
from tests.support.workspace import CURRENT, SCHEMA


@pytest.fixture(autouse=True)
def project(ws, neptune, bucket, monkeypatch):
    monkeypatch.setattr("freshgraph.targets.neptune.BULK_QUADS", 20)
    monkeypatch.setattr("freshgraph.targets.neptune.PART_BYTES", 1)
    monkeypatch.setattr("freshgraph.targets.bulk_loader.POLL_SECONDS", 0.1)
    monkeypatch.setattr("freshgraph.targets.endpoint.FIRST_PAUSE", 0.001)
    ws.settings(targets={"graph": neptune.settings(bucket)})
    ws.mapping()


def commit(ws, day, name):
    ws.write(f"data/crm/{day}.csv", table(*numbered(30, name)))
    ws.project.quadify("crm", ws.project.extract("crm", day))


def names(neptune):
    found = (q for q in neptune.quads() if (q.predicate.value, q.graph_name.value) == (SCHEMA + "name", CURRENT))
    return sorted(quad.object.value for quad in found)


def all_called(name):
    return sorted(f"{name}{number}" for number in range(30))


def generation(neptune):
    return [int(quad.object.value) for quad in neptune.store if quad.predicate.value == "urn:freshgraph:generation"]


def once(*outcomes, when=lambda *_: True):
    left = list(outcomes)
    return lambda *given: left.pop(0) if left and when(*given) else None


def on(operation):
    return lambda given, _text: given == operation


def test_additions_go_in_bulk_under_new_prefixes_and_current_by_whole_entities(ws, neptune, s3, bucket):
    ws.settings(targets={"graph": neptune.settings(bucket) | {"max_update_quads": 7}})
    commit(ws, DAY1, "a")
    ws.project.load()
    assert not any('"a17"' in update for update in neptune.updates)
    commit(ws, DAY2, "b")
    ws.project.load()

    jobs = list(neptune.loader.jobs.values())
    assert len({job.request["source"] for job in jobs}) == len(jobs) == 2
    assert all(job.request["source"].endswith("/") and job.request["mode"] == "NEW" for job in jobs)
    assert all(key.endswith(".nq.gz") for job in jobs for key in job.keys)
    changes = [re.findall(r'"([ab])(\d+)"', update) for update in neptune.updates]
    assert max(map(len, changes)) == 6
    assert all({n for side, n in each if side == "a"} == {n for side, n in each if side == "b"} for each in changes)
    assert (names(neptune), s3.keys(bucket)) == (all_called("b"), [])


def test_a_load_under_way_is_found_again_and_the_generation_moves_only_after_it(ws, neptune):
    from freshgraph.airflow.triggers import BulkLoadTrigger

    commit(ws, DAY1, "a")
    neptune.loader.may_run.clear()
    neptune.fault = once("lost_reply", when=on("start"))
    for _retry in range(2):
        with pytest.raises(LoadPending) as pending:
            ws.project.load(wait=False)
    assert generation(neptune) == [0]

    async def wait():
        event = asyncio.ensure_future(anext(BulkLoadTrigger(**json.loads(json.dumps(pending.value.job))).run()))
        assert not (await asyncio.wait([event], timeout=0.5))[0]
        neptune.loader.may_run.set()
        return (await event).payload

    assert [asyncio.run(wait())["load_id"]] == list(neptune.loader.jobs)
    assert ws.project.load(wait=False).generation == 1
    assert (len(neptune.loader.jobs), generation(neptune), names(neptune)) == (1, [1], all_called("a"))


def test_a_full_queue_is_a_wait(ws, neptune):
    commit(ws, DAY1, "a")
    neptune.loader.queue_size = 0
    with pytest.raises(LoadPending, match="room in its loader's queue"):
        ws.project.load(wait=False)
    neptune.loader.queue_size = 64
    ws.project.load()
    assert names(neptune) == all_called("a")


@pytest.mark.parametrize(
    "status", ["LOAD_DATA_DEADLOCK", "LOAD_S3_READ_ERROR", "LOAD_UNEXPECTED_ERROR", "LOAD_COMMITTED_W_WRITE_CONFLICTS"]
)
def test_a_failure_that_can_pass_is_loaded_again_slowly_but_not_for_ever(ws, neptune, status):
    commit(ws, DAY1, "a")
    neptune.loader.outcome = once(*[status] * 4)
    with pytest.raises(TransientError, match=status):
        ws.project.load()
    ws.project.load()
    assert [job.request["parallelism"] for job in neptune.loader.jobs.values()] == ["HIGH", "LOW", "LOW", "HIGH", "LOW"]
    assert names(neptune) == all_called("a")


@pytest.mark.parametrize(
    ("outcome", "said"),
    [
        ("LOAD_FAILED", r"(?s)LOAD_FAILED.*PARSING_ERROR in s3://.*\.nq\.gz, record \d+: Expected '\.'"),
        ("hidden_errors", "LOAD_COMPLETED.*insertErrors 25"),
        ("short", "LOAD_COMPLETED, having read 1[0-9] of 30 quads"),
        ("LOAD_S3_ACCESS_DENIED_ERROR", "iam_role_arn"),
        ("LOAD_CANCELLED_BY_USER", "whoever cancelled"),
        ("LOAD_CANCELLED_DUE_TO_ERRORS", "DUE_TO_ERRORS"),
        ("LOAD_FAILED_INVALID_REQUEST", "INVALID_REQUEST"),
        ("LOAD_FAILED_BECAUSE_DEPENDENCY_NOT_SATISFIED", "NOT_SATISFIED"),
        ("LOAD_OF_A_LATER_RELEASE", "LATER_RELEASE"),
    ],
)
def test_any_other_end_fails_with_the_loaders_errors_and_the_next_run_resumes(ws, neptune, outcome, said):
    commit(ws, DAY1, "a")
    ws.project.load()
    commit(ws, DAY2, "b")
    neptune.loader.outcome = once(outcome)
    with pytest.raises(TargetError, match=said):
        ws.project.load()
    assert generation(neptune) == [1]

    # The day is corrected meanwhile, so what the failed load left must go again.
    commit(ws, DAY2, "c")
    ws.project.load()
    assert ws.project.reconcile().sources["crm"] == SweepCounts()


def test_a_job_that_the_loader_forgot_and_a_wipe_during_a_load_end_in_a_whole_graph(ws, neptune):
    for day, name, mishap in [(DAY1, "a", neptune.loader.jobs.clear), (DAY2, "b", neptune.store.clear)]:
        commit(ws, day, name)
        neptune.loader.may_run.clear()
        with pytest.raises(LoadPending):
            ws.project.load(wait=False)
        mishap()
        neptune.loader.may_run.set()
        ws.project.load()
        assert names(neptune) == all_called(name)
    assert ws.project.reconcile().sources["crm"] == SweepCounts()


def test_faults_that_pass_are_retried_by_their_code_and_others_are_not(ws, neptune):
    commit(ws, DAY1, "a")
    ws.project.load()
    commit(ws, DAY2, "b")
    faults, requests = ["throttle", "conflict", "too_many", "error_page", "late_error", "lost_reply"], count()
    neptune.fault = lambda *_: faults[n // 2 % 6] if (n := next(requests)) % 2 and n % 3 else None
    ws.project.load()
    neptune.fault = once("late_error", "lost_reply", "conflict", when=on("update"))
    commit(ws, DAY3, "c")
    ws.project.load()
    assert names(neptune) == all_called("c")

    commit(ws, DAY3, "d")
    for fault, said in [("error", "InternalFailure"), ("denied", "credentials and region"), ("replica", "writer")]:
        neptune.fault = once(fault, when=on("update"))
        with pytest.raises(TargetError, match=said):
            ws.project.load()


def test_the_sweep_asks_less_after_a_timeout_and_never_takes_half_an_answer(ws, neptune):
    commit(ws, DAY1, "a")
    ws.project.load()
    neptune.max_rows = 8
    assert ws.project.reconcile().sources["crm"] == SweepCounts()
    neptune.fault = lambda _operation, text: "late_error" if "record/crm/7>" in text else None
    with pytest.raises(TransientError, match="not with a whole result"):
        ws.project.reconcile()


def test_check_says_what_to_fix_and_shows_no_secret(ws, neptune, bucket, s3, monkeypatch):
    ws.write(f"data/crm/{DAY1}.csv", table("1,Ann"))

    def faults(**settings):
        ws.settings(targets={"graph": neptune.settings(bucket) | settings})
        return " ".join(finding.message for finding in ws.project.check() if finding.level != "ok")

    assert (faults(), s3.keys(bucket), neptune.loader.jobs, len(neptune.store)) == ("", [], {}, 0)
    assert "loader's role attached" in faults(iam_role_arn="arn:aws:iam::123456789012:role/other")
    assert "Create the bucket" in faults(staging="s3://no-such-bucket")
    assert "credentials and region" in faults(region="us-east-1")
    assert '"nobody" is not defined' in faults(conn_id="nobody")
    monkeypatch.setenv("AIRFLOW_CONN_AWS_TEST", s3.env["AIRFLOW_CONN_AWS_TEST"].replace(SECRET, "wrong"))
    assert "does not match" in (said := faults())
    assert TOKEN not in said


def test_a_stale_bulk_load_is_no_licence_to_replace_another_ledgers_graph(ws, neptune, bucket):
    commit(ws, DAY1, "a")
    with pytest.raises(LoadPending):
        ws.project.load(wait=False)
    other = sibling(ws, "other")
    other.settings(targets={"graph": neptune.settings(bucket)})
    commit(other, DAY1, "b")
    neptune.loader.worker.submit(int).result()
    other.project.rebuild()
    with pytest.raises(TargetMismatch):
        ws.project.load()
    assert names(neptune) == all_called("b")


def test_a_refused_start_is_staged_afresh_and_bad_credentials_stop_no_other_target(ws, neptune, s3, monkeypatch):
    commit(ws, DAY1, "a")
    neptune.fault = once("denied", when=on("start"))
    with pytest.raises(TargetError):
        ws.project.load()
    moved = neptune.settings(s3.new_bucket())
    monkeypatch.setenv("AIRFLOW_CONN_NOBODY", json.dumps({"conn_type": "aws", "extra": {"profile_name": "absent"}}))
    ws.settings(targets={"first": moved | {"conn_id": "nobody"}, "graph": moved})
    with pytest.raises(FreshgraphError, match='no credentials for the connection "nobody"'):
        ws.project.refresh(date=DAY1)
    assert names(neptune) == all_called("a")


def test_a_load_that_ends_during_a_sweep_is_no_drift(ws, monkeypatch):
    commit(ws, DAY1, "a")
    ws.project.load()
    commit(ws, DAY2, "b")
    monkeypatch.setattr("freshgraph.health.sweep.read_back", lambda *given: (read_back(*given), ws.project.load()))
    assert ws.project.reconcile().sources["crm"] == SweepCounts(pending=30)
