"""Which records are one entity, and what becomes of ids and edges."""

import pytest

from freshgraph.errors import ConfigError, MissingFile
from tests.entities.helpers import (
    BY_CODE,
    DAY1,
    DAY2,
    DAY3,
    DAY4,
    asked,
    assert_whole,
    companies,
    configure,
    give,
    groups,
    ids,
    redirects,
    value,
)

SIMILAR = [
    {"between": ["crm", "erp"], "match": [{"left": "name", "right": "name", "as": "company_name", "similar": 0.9}]}
]


def test_an_entity_keeps_its_id_as_records_join_merge_and_leave_and_edges_follow(ws):
    companies(ws)
    ws.mapping("deals", predicate_mapping={"buyer": {"predicate_uri": "schema:buyer", "references": "erp"}})
    ws.snapshot(DAY1, "id,buyer\n1,7\n", "deals")
    provisional = value(ws, "deals/1", "buyer")
    give(ws, "crm", DAY1, "1,a,Acme")
    give(ws, "reg", DAY1, "5,b,Acme")
    first = ids(ws)
    history = {quad for quad in ws.quads() if "/graph/source/" in quad.graph_name.value}

    assert give(ws, "erp", DAY1, "7,b,Acme").moved == 1
    assert ids(ws)["erp/7"] == first["reg/5"] == value(ws, "deals/1", "buyer") == redirects(ws)[provisional]

    give(ws, "crm", DAY2, "1,b,Acme")
    assert {ids(ws)[record] for record in ("crm/1", "erp/7", "reg/5")} == {first["crm/1"]}
    assert redirects(ws) == dict.fromkeys([provisional, first["reg/5"]], first["crm/1"])
    assert value(ws, "deals/1", "buyer") == first["crm/1"]
    assert_whole(ws)

    give(ws, "crm", DAY3, "1,a,Acme")
    assert ids(ws) == first | {"erp/7": first["reg/5"]}
    assert history <= ws.quads()
    assert_whole(ws)


def test_a_founder_that_leaves_and_returns_elsewhere_does_not_take_the_id_along(ws):
    companies(ws)
    give(ws, "crm", DAY1, "1,a,Acme")
    give(ws, "erp", DAY1, "7,a,Acme")
    founded = ids(ws)["crm/1"]
    give(ws, "crm", DAY2)
    assert ids(ws) == {"crm/1": founded, "erp/7": founded}
    give(ws, "crm", DAY3, "1,z,Zenith")
    assert ids(ws)["erp/7"] == founded != (own := ids(ws)["crm/1"])
    assert_whole(ws)
    give(ws, "crm", DAY4, "1,a,Acme")
    assert (set(ids(ws).values()), redirects(ws)[own]) == ({founded}, founded)
    assert_whole(ws)


def test_an_edited_rule_is_previewed_then_applied_with_no_new_file(ws):
    companies(ws, rules=None)
    give(ws, "erp", DAY1, "7,,Acme Inc")
    give(ws, "crm", DAY1, "1,,ACME", "2,,Other")
    before = ids(ws)
    configure(ws, SIMILAR)

    preview = ws.cli_json("refresh", "crm", "erp", "--date", DAY1, "--dry-run")
    moves = [(c["subject"][-6:-1], c["added"]) for c in preview["preview"] if "specializationOf" in c["predicate"]]
    assert (preview["moved"], moves, ids(ws)) == (1, [("crm/1", [f"<{before['erp/7']}>"])], before)
    with pytest.raises(MissingFile) as waiting:
        ws.project.refresh("crm")
    assert (waiting.value.result.added, waiting.value.result.removed) == (preview["added"], preview["removed"])
    assert ids(ws) == before | {"crm/1": before["erp/7"]}

    configure(ws, None)
    ws.project.refresh("erp", DAY1)
    assert (ids(ws), redirects(ws)) == (before, {})


def test_rules_on_new_columns_wait_until_every_source_has_them(ws):
    companies(ws, SIMILAR)
    give(ws, "crm", DAY1, "1,a,Acme")
    give(ws, "erp", DAY1, "7,a,Acme", "8,b,Bolt")
    configure(ws, BY_CODE)
    assert give(ws, "crm", DAY2, "1,a,Acme", "2,b,Nut").moved == 0
    give(ws, "erp", DAY2, "7,a,Acme", "8,b,Bolt")
    assert groups(ws) == ["crm/1 erp/7", "crm/2 erp/8"]


def test_near_misses_and_ties_go_to_review_with_their_evidence(ws):
    companies(ws, [SIMILAR[0] | {"one_to_one": True}])
    give(ws, "crm", DAY1, "1,,Northern Growth Partners Fund II", "2,,Twin", "3,,Stark Industries")
    give(
        ws,
        "erp",
        DAY1,
        "1,,Northern Growth Partners Fund III",
        "2,,Twin",
        "3,,Twin Ltd",
        "4,,Stark Industrie",
        "5,,Stark Industries",
    )
    assert [each for each in groups(ws) if " " in each] == ["crm/3 erp/5"]
    fund, *twins = ws.project.reviews()
    assert fund.detail["evidence"][0]["values"] == [
        "northern growth partners fund ii",
        "northern growth partners fund iii",
    ]
    assert sorted(each.detail["records"] for each in twins) == [["crm/2", "erp/2"], ["crm/2", "erp/3"]]

    ws.project.reject(fund.id, why="another fund")
    ws.project.approve(twins[0].id)
    give(ws, "crm", DAY2, "1,x,Northern Growth Partners Fund II LP", "2,,Twin", "3,,Stark Industries")
    assert (asked(ws), " ".join(twins[0].detail["records"]) in groups(ws)) == ([], True)


def test_competing_links_are_settled_by_score_then_coverage_then_priority(ws):
    by_name = {"between": ["crm", "erp"], "match": [{"left": "name", "right": "name"}]}
    by_staff = {"between": ["erp", "reg"], "match": [{"left": "staff", "right": "staff", "within": 5}]}
    companies(ws, {"rules": [by_name, by_staff, BY_CODE[1]], "one_per_entity": ["erp", "reg"], "priority": ["reg"]})
    give(ws, "reg", DAY1, "1,,,100", "2,,,103", "3,c,,200", "4,d,,300")
    give(ws, "erp", DAY1, "1,,,102", "2,,Same,900", "3,,Same,200")
    give(ws, "crm", DAY1, "1,,Same")
    assert groups(ws) == ["crm/1 erp/3 reg/3", "erp/1 reg/2", "erp/2", "reg/1", "reg/4"]


def test_blank_and_common_values_link_nothing_and_sudden_growth_is_held(ws):
    rule = {"between": ["crm", "crm"], "match": [{"left": "code", "right": "code"}]}
    companies(ws, {"rules": [rule], "max_shared": 6, "max_growth": 2})
    common = [f"c{n},hq" for n in range(7)]
    give(ws, "crm", DAY1, "1,a", "2,a", "3, ", "4, ", "5,n/a", "6,N/A", *common)
    assert ([each for each in groups(ws) if " " in each], asked(ws)) == (["crm/1 crm/2"], [])

    give(ws, "crm", DAY2, "1,a", "2,a", "3,a", "4,a", "5,a", *common)
    (review,) = ws.project.reviews()
    assert (review.detail["held"], "crm/1 crm/2" in groups(ws)) == (["crm/3", "crm/4", "crm/5"], True)
    (decision,) = ws.project.approve(review.id).decisions
    assert ("crm/1 crm/2 crm/3 crm/4 crm/5" in groups(ws), asked(ws)) == (True, [])
    ws.project.undo(decision)
    assert ("crm/1 crm/2" in groups(ws), asked(ws)) == (True, ["cluster"])
    ws.project.reject(review.id)
    give(ws, "crm", DAY3, "1,a", "2,a", "3,A", "4,a", "6,a2", *common)
    assert (asked(ws), "crm/1 crm/2" in groups(ws)) == ([], True)
    assert_whole(ws)


def test_a_new_base_and_a_source_that_changes_its_entity_leave_nothing_behind(ws):
    companies(ws)
    for source in ("crm", "erp", "reg"):
        give(ws, source, DAY1, "1,a,Acme")
    ws.mapping("crm", entity="account")
    configure(ws, BY_CODE[2:])
    assert ws.cli("refresh", "crm", "--date", DAY1).returncode == 3
    ws.project.approve(ws.project.reviews()[0].id)
    assert groups(ws) == ["crm/1", "erp/1 reg/1"]
    ws.project.retire("erp")
    ws.write(f"data/erp/{DAY1}.csv", "")
    before = ws.quads()
    ws.project.rebuild()
    assert ws.quads() == before


def test_a_fault_in_the_rules_names_its_line_and_stops_only_that_entitys_sources(ws):
    companies(ws)
    ws.mapping("notes")
    ws.write("matching.yaml", "company:\n  - between: [crm, epr]\n    match: [{left: a, right: a}]\n")
    ws.write("policy.yaml", "company.name: {precedence: [crm]}\ncompany.staf:\n  on_conflict: flag\n")
    with pytest.raises(ConfigError, match=r'(?s)matching.yaml:2: .*"erp".*policy.yaml:2: .*"staff"'):
        give(ws, "crm", DAY1, "1")
    assert ws.snapshot(DAY1, "id,name\n1,Note\n", "notes").added
