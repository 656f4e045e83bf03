"""After `erase` nothing is left of the record, nothing brings it back, and nothing else has changed."""

import hashlib
import shutil

import pytest

from freshgraph.errors import BatchHeld, LedgerError, TransientError, UsageError
from tests.promises.helpers import DAY1, DAY2, DAY3, DAY4, table
from tests.support.postgres import free_port
from tests.support.traces import traces_in

KEY = "ada.keymark@x.test"
MARKERS = ("keymark", "namemark", "oldmark", "badmark", "twinmark", "driftmark", "heldmark", "rolemark")
OWN_ID = hashlib.md5(b"people/ada.keymark%40x.test").hexdigest()[:24]
PEOPLE = "id,name,age,boss,friends"


def refers(predicate, source="people", **more):
    return {"predicate_uri": f"schema:{predicate}", "references": source, **more}


def people(ws, day, *rows):
    return ws.snapshot(day, table(*rows, header=PEOPLE), "people")


def tangled(ws):
    """The record is in history, reviews, a sweep, a held batch, another's key, a shared entity and a decision."""
    age = {"predicate_uri": "schema:age", "obj_datatype": "integer"}
    columns = {"name": "schema:name", "age": age, "boss": refers("boss"), "friends": refers("knows", split=";")}
    ws.mapping("people", entity="person", predicate_mapping=columns, guards={"max_rejected": 1})
    ws.mapping("staff", entity="person", predicate_mapping={"name": "schema:name", "age": age})
    ws.mapping(
        "jobs", primary_key=["who", "org"], predicate_mapping={"who": refers("agent"), "role": "schema:roleName"}
    )
    ws.write("matching.yaml", "person:\n- between: [people, staff]\n  match: [{left: age, right: age}]\n")
    ws.write("policy.yaml", "person.name: {on_conflict: flag}\n")
    ws.snapshot(DAY1, table("s1,Staffer,41", header="id,name,age"), "staff")
    people(ws, DAY1, f"{KEY},oldmark,41,bob,", f"bob,Bob,50,{KEY},cy;{KEY}", "cy,Cy,60,bob,")
    ws.snapshot(DAY1, table(f"{KEY},acme,rolemark", "bob,acme,clerk", header="who,org,role"), "jobs")
    bad = [f"{KEY},twinmark,41,,", ",namemark,,,", f"dee,Dee,1,{KEY},", f"dee,Dee,2,{KEY},"]
    people(ws, DAY2, f"{KEY},namemark,41,bob,", f"bob,Bobby,50,{KEY},cy;{KEY}", "cy,Cy,60,bob,", *bad[2:])
    people(ws, DAY3, f"{KEY},namemark,41,,", f"bob,Bobby,50,{KEY},cy;{KEY}", "cy,Cy,60,bob,", *bad)
    ws.project.pick(f"people/{KEY}", "name", origin="people")
    ws.project.merge(f"people/{KEY}", "people/cy", "people/bob", why=f"{KEY} says so")
    ws.write(f"data/people/{DAY4}.csv", table(f"{KEY},driftmark,badmark,,", "bob,Bobby,51,,", header=PEOPLE))
    assert ws.project.reconcile("people", date=DAY4).sources["people"].different == 2
    with pytest.raises(BatchHeld):
        people(ws, "2024-03-05")
    ws.write("data/people/2024-03-06.csv", table(f"{KEY},heldmark,41,,", f"bob,Bobby,50,{KEY},cy", header=PEOPLE))
    return ws.project.extract("people", "2024-03-06")


def history(ws):
    return {str(quad) for quad in ws.quads() if "/graph/source/" in quad.graph_name.value}


def test_nothing_is_left_or_comes_back_and_other_history_stays(ws):
    waiting = tangled(ws)
    state, before = ws.root / "state", history(ws)
    shutil.copytree(state / "graph", ws.root / "backup")
    assert {marker for _, marker in traces_in(state / "ledger", *MARKERS)} == set(MARKERS)

    shown = ws.cli("erase", "people", KEY)
    assert shown.returncode == 2 and "Nothing was erased" in shown.stderr
    assert "jobs/ada.keymark%40x.test/acme" in shown.stdout and "staff/s1" in shown.stdout
    assert history(ws) == before

    ws.project.erase("people", KEY, reason=f"Ticket 12, from {KEY}", by="dpo")
    assert traces_in(state, *MARKERS, OWN_ID) == []
    assert history(ws) == {quad for quad in before if "keymark" not in quad}
    assert len(ws.values("name")) == 2 and "Staffer" in ws.values("name")
    [logged] = ws.project.erasures()
    assert (logged.erased_by, logged.reason, logged.records, logged.state) == (
        "dpo",
        "Ticket 12, from [erased]",
        2,
        "closed",
    )
    assert [review.key for review in ws.project.reviews("people", kind="row")] == ["dee", "dee"]
    assert [(d.records, d.others, d.why) for d in ws.project.decisions()] == [
        (["people/cy"], ["people/bob"], "[erased] says so")
    ]

    swept = ws.project.reconcile("people", date=DAY3).sources["people"]
    assert (swept.missing_in_graph, swept.different, swept.missing_in_source) == (0, 0, 0)
    assert ws.project.backfill("people", DAY1, DAY2).added == 0
    assert ws.project.backfill("jobs", DAY1, DAY1).added == 0
    ws.project.quadify("people", waiting)
    ws.project.load()
    erased = ws.quads()
    assert traces_in(state, *MARKERS, OWN_ID) == []

    # A store from before the erasure cannot be told what to remove, so it is filled afresh.
    shutil.rmtree(state / "graph")
    shutil.copytree(ws.root / "backup", state / "graph")
    assert ws.project.load().rebuilt
    assert ws.quads() == erased and traces_in(state, *MARKERS, OWN_ID) == []

    (state / "ledger/erasure.key").unlink()
    with pytest.raises(LedgerError, match="would come back"):
        ws.project.backfill("people", DAY1, DAY1)


@pytest.mark.thorough
def test_a_retention_delete_asks_for_an_erasure_that_stays_open_while_a_target_is_down(ws, s3, bucket, monkeypatch):
    monkeypatch.setattr("freshgraph.targets.endpoint.FIRST_PAUSE", 0.001)
    ledger = {"ledger": f"s3://{bucket}/ledger", "ledger_conn_id": "aws_test", "ledger_cache": "state/cache"}
    graph = {"graph": {"type": "oxigraph", "path": "state/graph"}}
    ws.settings(**ledger)
    ws.mapping(deletes={"kind": "retention"})
    ws.snapshot(DAY1, table("keymark,namemark", "2,Bolt"))
    ws.snapshot(DAY2, table("2,Bolt"))
    [review] = ws.project.reviews()
    assert (review.kind, review.key) == ("erasure", "keymark")
    with pytest.raises(UsageError, match="holds nothing"):
        ws.project.erase("crm", "keymarks", reason="a slip")

    down = {"type": "sparql", "url": f"http://127.0.0.1:{free_port()}/sparql"}
    ws.settings(**ledger, targets={"down": down, **graph})
    with pytest.raises(TransientError, match="stays open until down"):
        ws.project.approve(review.id, by="dpo")
    assert [each.state for each in ws.project.erasures()] == ["open"]
    assert traces_in(ws.root / "state/graph", *MARKERS) == []

    ws.settings(**ledger, targets={"down": {"type": "oxigraph", "path": "state/back"}, **graph})
    ws.project.resume_erasures()
    assert [each.state for each in ws.project.erasures()] == ["closed"]
    for each in s3.client.list_objects_v2(Bucket=bucket)["Contents"]:
        ws.write(f"state/copy/{each['Key']}", s3.client.get_object(Bucket=bucket, Key=each["Key"])["Body"].read())
    assert traces_in(ws.root / "state", *MARKERS) == []
    assert ws.values() == ["Bolt"] and ws.project.reviews() == []


def test_an_erasure_that_is_retried_is_logged_once(ws, monkeypatch):
    ws.mapping()
    ws.snapshot(DAY1, table("1,Ada", "2,Bolt"))
    with monkeypatch.context() as killed:
        killed.setattr("freshgraph.runs.erasures.carry_out", lambda run: None)
        ws.project.erase("crm", 1, reason="asked")
    ws.project.erase("crm", 1, reason="asked")
    assert [(each.state, each.versions) for each in ws.project.erasures()] == [("closed", 1)]


def test_a_key_that_only_a_sweep_has_seen_is_erased_and_so_from_a_column_that_comes_to_refer_to_it(ws):
    ws.mapping(predicate_mapping={"boss": "schema:boss"})
    ws.snapshot(DAY1, table("1,keymark", header="id,boss"))
    ws.write(f"data/crm/{DAY2}.csv", table("1,keymark", "keymark,namemark", header="id,boss"))
    ws.project.reconcile(date=DAY2)
    ws.project.erase("crm", "keymark", reason="Ticket 3")
    assert ws.project.reconcile(date=DAY2, repair=True).sources["crm"].by_policy == 1

    ws.mapping(predicate_mapping={"boss": refers("boss", "crm")})
    ws.project.refresh(date=DAY2)
    assert traces_in(ws.root / "state", *MARKERS) == []
