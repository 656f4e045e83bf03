"""Which value wins, and what stewards can do about it."""

import pyoxigraph as ox
import pytest

from freshgraph.errors import BatchHeld, UsageError
from freshgraph.results import SweepCounts
from tests.entities.helpers import (
    BY_CODE,
    DAY1,
    DAY2,
    DAY3,
    DAY4,
    DAY5,
    asked,
    assert_whole,
    companies,
    configure,
    give,
    groups,
    ids,
    value,
)
from tests.support.workspace import CURRENT, SCHEMA


def test_by_default_the_field_that_changed_last_wins_and_sets_are_united(ws):
    companies(ws)
    give(ws, "erp", DAY2, "1,a,Acme Ltd,5,x;y")
    give(ws, "crm", DAY1, "1,a,Acme,1,z")
    give(ws, "crm", DAY3, "1,a,Acme,2,z")
    assert [value(ws, "crm/1", field) for field in ("name", "staff", "tags")] == ["Acme Ltd", "2", "x y z"]
    assert_whole(ws, crm=1, erp=1)


def test_precedence_a_runner_up_and_a_verified_value(ws):
    companies(ws, name={"precedence": ["reg", "erp"], "never_overwrite_if": "steward_verified"})
    give(ws, "reg", DAY1, "1,a,Registered")
    give(ws, "erp", DAY2, "1,a,Billed")
    give(ws, "crm", DAY3, "1,a,Sold")
    field = ws.project.show("crm", 1).fields[0]
    assert (field.values, field.why) == (['"Registered"'], "reg has precedence.")
    give(ws, "reg", DAY2)
    assert value(ws, "crm/1") == "Billed"

    ws.project.pick("erp/1", "name", origin="crm")
    assert value(ws, "crm/1") == "Sold"
    give(ws, "erp", DAY3, "1,a,Billed again")
    assert value(ws, "crm/1") == "Billed again"

    (decision,) = ws.cli_json("steward", "verify", "crm/1", "name", "--value", 'True "name"', "--why", "seen")[
        "decisions"
    ]
    give(ws, "reg", DAY4, "1,a,Registered anew")
    ws.project.rebuild()
    assert (value(ws, "crm/1"), asked(ws)) == ('True "name"', [])
    assert_whole(ws, crm=1, erp=1, reg=1)
    shown = ws.cli("show", "crm", 1).stdout
    assert all(text in shown for text in ("Verified by", "not used: reg/1", "rule 1 (code) with erp/1", "seen"))

    ws.project.undo(decision[:8], by="sam", why="mistaken")
    assert value(ws, "crm/1") == "Registered anew"
    undone = ws.cli_json("steward", "log")[0]
    assert (undone["why"], undone["undone_by"], undone["undone_why"]) == ("seen", "sam", "mistaken")


def test_a_flagged_conflict_keeps_what_is_published_and_is_asked_once(ws):
    companies(ws, name={"precedence": ["reg"], "on_conflict": "flag"})
    give(ws, "crm", DAY1, "1,a,DE")
    assert give(ws, "reg", DAY2, "1,a,FR").asked == 1
    (review,) = ws.project.reviews()
    assert (value(ws, "crm/1"), review.cause) == (
        "DE",
        'The sources disagree on name, so the graph keeps "DE". Approving takes "FR", from reg.',
    )
    assert_whole(ws, reg=1)
    ws.project.approve(review.id)
    give(ws, "crm", DAY3, "1,a,DE,7")
    assert (value(ws, "crm/1"), asked(ws)) == ("FR", [])
    give(ws, "crm", DAY4, "1,a,IT,7")
    assert (value(ws, "crm/1"), asked(ws)) == ("FR", ["conflict"])
    give(ws, "reg", DAY5, "1,a,IT")
    assert (value(ws, "crm/1"), asked(ws)) == ("IT", [])


def test_a_jump_waits_for_a_steward_and_is_measured_by_the_day(ws):
    companies(ws, rules=None, staff={"max_change_per_day": 0.5})
    give(ws, "erp", DAY1, "1,,,100", "2,,,100", "3,,,100")
    give(ws, "erp", DAY3, "1,,,1000", "2,,,1000", "3,,,200")
    assert ([value(ws, f"erp/{n}", "staff") for n in "123"], asked(ws)) == (["100", "100", "200"], ["jump"] * 2)
    accepted, refused = ws.project.reviews()
    ws.project.approve(accepted.id)
    ws.project.reject(refused.id)
    give(ws, "erp", DAY4, "1,,,1100", "2,,,1000", "3,,,200")
    assert ([value(ws, f"erp/{n}", "staff") for n in "123"], asked(ws)) == (["1100", "100", "200"], [])

    # The missing day shows that the third doubled overnight.
    give(ws, "erp", DAY2, "1,,,100", "2,,,100", "3,,,100")
    assert (value(ws, "erp/3", "staff"), asked(ws)) == ("100", ["jump"])
    assert_whole(ws, erp=2)


def test_merge_split_and_never_outlast_runs_and_can_be_undone(ws):
    companies(ws)
    give(ws, "crm", DAY1, "1,a,Acme", "2,b,Bolt")
    give(ws, "erp", DAY1, "1,a,Acme", "é 2/x,c,Bolt")
    give(ws, "reg", DAY1, "1,a,Acme")
    first = ids(ws)
    (split,) = ws.project.split("reg/1", why="a namesake").decisions
    ws.project.merge("crm/2", "erp/é 2/x")
    give(ws, "reg", DAY2, "1,a,Acme AG")
    assert groups(ws) == ["crm/1 erp/1", "crm/2 erp/é%202%2Fx", "reg/1"]
    assert (ids(ws)["crm/1"], ids(ws)["crm/2"]) == (first["crm/1"], first["crm/2"])
    with pytest.raises(UsageError, match=f"steward undo {split}"):
        ws.project.merge("reg/1", "erp/1")
    ws.project.undo(split)
    ws.project.never("crm/1", "erp/1")
    assert groups(ws)[:2] == ["crm/1 reg/1", "crm/2 erp/é%202%2Fx"]
    assert_whole(ws, crm=1)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("pick", "crm/1", "nme"), 'Did you mean "name"'),
        (("pick", "crm/1", "staff", "--value", "many"), "does not fit xsd:integer"),
        (("pick", "crm/1", "name", "--from", "reg"), "Choose from: crm/1"),
        (("split", "crm/1"), "the whole entity"),
        (("merge", "crm/1", "crm/9"), 'key "9"'),
    ],
)
def test_a_request_that_makes_no_sense_says_why(ws, arguments, said):
    companies(ws, rules=None)
    give(ws, "crm", DAY1, "1,a,Acme")
    done = ws.cli("steward", *arguments)
    assert (done.returncode, said in done.stderr, ws.project.decisions()) == (2, True, []), done.stderr


def test_the_sweep_tells_drift_from_policy_in_a_shared_entity_and_mends_it(ws):
    companies(ws, name={"precedence": ["reg"]})
    give(ws, "reg", DAY1, "1,a,Acme AG", "2,b,Bolt AG")
    give(ws, "crm", DAY1, "1,a,Acme", "2,b,Bolt,3", "3,c,Cog")
    whole = ws.quads()
    ox.Store(ws.root / "state/graph").update(f'DELETE WHERE {{ GRAPH <{CURRENT}> {{ ?s <{SCHEMA}name> "Acme AG" }} }}')
    assert ws.project.reconcile("crm").sources["crm"] == SweepCounts(different=1, by_policy=1)
    ws.project.approve_all("crm", "different")
    assert ws.quads() == whole

    ws.write(f"data/crm/{DAY1}.csv", "id,code,name,staff,tags\n1,a,Acme,,\n2,b,Bolt,4,\n3,c,Cog,,\n4,a,Acme,9,\n")
    assert ws.project.reconcile("crm", repair=True).sources["crm"] == SweepCounts(1, 0, 1, by_policy=1)
    assert ids(ws)["crm/4"] == ids(ws)["reg/1"]


def test_a_lapsed_answer_does_not_return_and_a_withdrawn_winners_goes_with_it(ws):
    companies(ws, staff={"precedence": ["erp"], "max_change_per_day": 0.5})
    give(ws, "crm", DAY1, "1,a,,10", "2,b,,100")
    give(ws, "erp", DAY1, "1,a,,100", "2,b,,100")
    give(ws, "erp", DAY2, "1,a,,1000", "2,b,,400")
    refused, accepted = ws.project.reviews()
    ws.project.reject(refused.id)
    ws.project.approve(accepted.id)
    give(ws, "crm", DAY3, "1,a,,11", "2,b,,100")
    assert asked(ws) == []
    give(ws, "erp", DAY3, "1,a,,140")
    assert [value(ws, f"crm/{n}", "staff") for n in "12"] == ["140", "100"]
    give(ws, "erp", DAY4, "1,a,,1000")
    assert (value(ws, "crm/1", "staff"), asked(ws)) == ("140", ["jump"])


def test_decisions_outlast_a_new_predicate_and_a_new_name_for_the_entity(ws):
    companies(ws, rules=None, name={"never_overwrite_if": "steward_verified"})
    give(ws, "crm", DAY1, "1,,Acme,5", "2,,Acme Ltd")
    ws.project.merge("crm/1", "crm/2")
    ws.project.pick("crm/1", "name", value="Right", verify=True)
    ws.project.pick("crm/1", "staff", value="7")
    with pytest.raises(UsageError, match="is verified"):
        ws.project.pick("crm/1", "name", value="Other")

    ws.mapping("crm", entity="firm", predicate_mapping={"name": "schema:legalName"})
    ws.write("policy.yaml", "firm.name: {never_overwrite_if: steward_verified}")
    with pytest.raises(BatchHeld):
        ws.project.refresh("crm", DAY1)
    ws.project.approve(ws.project.reviews()[0].id)
    assert (groups(ws), value(ws, "crm/1", "legalName"), ws.values("staff")) == (["crm/1 crm/2"], "Right", [])
    assert_whole(ws, crm=2)


def test_lists_are_sets_and_equal_numbers_agree_whatever_their_type(ws):
    for source, number, row in [("crm", "integer", '["a"], "tags": ["x"]'), ("erp", "decimal", '"A", "tags": ["y"]')]:
        columns = {"tags": "schema:tags", "staff": {"predicate_uri": "schema:staff", "obj_datatype": number}}
        ws.mapping(source, entity="company", predicate_mapping=columns, extract={"path": f"{source}.jsonl"})
        ws.write(f"{source}.jsonl", f'{{"id": 1, "staff": 100.0, "code": {row}}}')
    configure(ws, BY_CODE[:1], staff={"precedence": ["crm_eu", "crm"], "on_conflict": "flag"})
    ws.project.refresh()
    assert (value(ws, "crm/1", "tags"), asked(ws)) == ("x y", [])
    ws.project.pick("crm/1", "tags", value="p;q")
    assert value(ws, "crm/1", "tags") == "p q"
