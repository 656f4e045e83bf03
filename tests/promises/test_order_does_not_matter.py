"""Promise 1."""

from itertools import permutations

from tests.promises.helpers import (
    DAY1,
    DAY2,
    DAY3,
    DAY4,
    SIZED,
    about,
    days,
    numbered,
    poll,
    sibling,
    side_by_side,
    table,
    watermarked,
    withdrawn,
)
from tests.support.workspace import META, dated

SNAPSHOTS = {
    DAY1: table("1,Acme,5", "2,Bolt,6", "3,Core,7", header="id,name,size"),
    DAY2: table("1,Acme,9", "3,Core", "4,Dune,1", header="id,name,size"),
    DAY3: table("1,Acme Ltd,many", "2,Bolt,many", "3,Core,7", header="id,name,size"),
}


def test_snapshots_give_the_same_graphs_in_every_order(ws):
    ws.mapping(predicate_mapping=SIZED)
    for day, content in SNAPSHOTS.items():
        ws.snapshot(day, content)
    assert ws.values("size") == ["7", "9"]
    for number, order in enumerate(list(permutations(SNAPSHOTS))[1:]):
        other = sibling(ws, f"order{number}")
        for day in order:
            other.snapshot(day, SNAPSHOTS[day])
        assert other.quads() == ws.quads(), order


def test_repeating_a_snapshot_changes_nothing_and_is_not_stale(ws):
    ws.mapping(predicate_mapping=SIZED)
    generation = max(ws.snapshot(day, content).generation for day, content in SNAPSHOTS.items())
    before = ws.quads()
    for day in SNAPSHOTS:
        result = ws.project.refresh(date=day)
        counts = result.sources["crm"]
        assert (result.generation, result.added, result.removed) == (generation, 0, 0)
        assert (counts.read, counts.changed, counts.withdrawn, counts.stale) == (3, 0, 0, 0)
    assert ws.quads() == before


def test_runs_in_separate_processes_give_the_graphs_of_a_serial_run(ws):
    ws.mapping(predicate_mapping={"name": "schema:name"})
    watermarked(ws, "erp", columns={"name": {"predicate_uri": "schema:owner", "references": "crm"}})
    serial = sibling(ws, "serial")
    dates = [DAY1, DAY2, DAY3, DAY4]
    for each in (ws, serial):
        each.write("data/erp.csv", table(f"a,1,{DAY1}T09:00:00Z", f"b,8,{DAY2}T09:00:00Z", header="id,name,at"))
        for number, day in enumerate(dates):
            each.write(f"data/crm/{day}.csv", table(*numbered(6, "nm"[number // 2], first=number)))
    serial.project.backfill("crm", DAY1, DAY4)
    serial.project.refresh(["erp"])

    side_by_side(ws, ["refresh", "erp"], *(["refresh", "crm", "--date", day] for day in reversed(dates)))

    assert days(ws) == dates
    assert ws.quads() == serial.quads()


def test_the_sources_version_outranks_its_time_and_the_order_of_arrival(ws):
    watermarked(ws, version="v")
    header = "id,name,at,v"
    poll(ws, f"1,Tenth,{DAY1}T10:00:00Z,10", header=header)
    result = poll(ws, f"1,Ninth,{DAY1}T10:05:00Z,9", header=header)
    assert ws.values() == ["Tenth"]
    assert result.sources["crm"].stale == 1


def test_versions_are_compared_only_within_one_source_and_key(ws):
    for name in ("crm", "erp"):
        watermarked(ws, name, version="v")
    header = "id,name,at,v"
    poll(ws, f"1,High,{DAY1}T10:00:00Z,100", header=header)
    other_key = poll(ws, f"2,Low,{DAY2}T10:00:00Z,1", header=header)
    other_source = poll(ws, f"1,Lower,{DAY1}T09:00:00Z,0", header=header, name="erp")
    assert ws.values() == ["High", "Low", "Lower"]
    assert other_key.sources["crm"].stale == other_source.sources["erp"].stale == 0


def test_at_equal_versions_the_later_extraction_wins_though_it_is_committed_first(ws):
    watermarked(ws)
    batches = []
    for name in ("Earlier", "Later"):
        ws.write("data/crm.csv", table(f"1,{name},{DAY1}T10:00:00Z", header="id,name,at"))
        batches.append(ws.project.extract("crm"))
    for batch in reversed(batches):
        ws.project.quadify("crm", batch)
    ws.project.load("graph")
    assert ws.values() == ws.values(graph=dated(DAY1)) == ["Later"]


def test_the_later_read_of_a_date_wins_though_it_is_committed_first(ws):
    ws.mapping()
    batches = []
    for content in (table("1,Earlier", "2,Dropped"), table("1,Later")):
        ws.write(f"data/crm/{DAY1}.csv", content)
        batches.append(ws.project.extract("crm", date=DAY1))
    for batch in reversed(batches):
        ws.project.quadify("crm", batch)
    ws.project.load("graph")
    assert ws.values() == ws.values(graph=dated(DAY1)) == ["Later"]


def test_a_read_that_changed_nothing_still_outranks_an_earlier_extraction(ws):
    watermarked(ws)
    poll(ws, f"1,Right,{DAY1}T10:00:00Z")
    ws.write("data/crm.csv", table(f"1,Wrong,{DAY1}T10:00:00Z", header="id,name,at"))
    slow = ws.project.extract("crm")
    poll(ws, f"1,Right,{DAY1}T10:00:00Z")
    ws.project.quadify("crm", slow)
    ws.project.load("graph")
    assert ws.values() == ["Right"]


def test_a_late_older_version_fills_in_history_and_is_counted_as_stale(ws):
    watermarked(ws)
    poll(ws, f"1,New,{DAY3}T10:00:00Z")
    result = poll(ws, f"1,Old,{DAY1}T10:00:00Z", date=DAY1)
    assert (result.sources["crm"].stale, result.sources["crm"].changed) == (1, 0)
    assert ws.values() == ws.values(graph=dated(DAY3)) == ["New"]
    assert ws.values(graph=dated(DAY1)) == ["Old"]


def test_a_late_snapshot_corrects_the_graph_of_the_next_one(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,A"))
    ws.snapshot(DAY3, table("1,A"))
    assert days(ws) == [DAY1]
    result = ws.snapshot(DAY2, table("1,B"))
    assert [ws.values(graph=dated(day)) for day in (DAY1, DAY2, DAY3)] == [["A"], ["B"], ["A"]]
    assert ws.values() == ["A"]
    assert (result.sources["crm"].stale, result.sources["crm"].changed) == (1, 0)


def test_a_late_snapshot_that_already_shows_a_change_empties_the_next_graph(ws):
    ws.mapping()
    for day, name in ((DAY1, "A"), (DAY3, "B"), (DAY2, "B")):
        ws.snapshot(day, table(f"1,{name}"))
    assert days(ws) == [DAY1, DAY2]
    assert not [quad for quad in ws.quads() if quad.subject.value == dated(DAY3)]


def test_a_record_seen_only_in_a_late_snapshot_is_withdrawn_by_the_next(ws):
    ws.mapping()
    ws.snapshot(DAY3, table("1,A"))
    ws.snapshot(DAY1, table("1,A", "2,Brief"))
    assert ws.values() == ["A"]
    assert about(ws, 2, dated(DAY3)) == {"withdrawn": "ceased"}
    assert about(ws, 2, META)["invalidatedAtTime"] == f"{DAY3}T00:00:00Z"


def test_a_record_that_returns_regains_its_id(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,A", "2,B"))
    before = about(ws, 2, META)
    ws.snapshot(DAY2, table("1,A"))
    assert about(ws, 2, META)["specializationOf"] == before["specializationOf"]
    ws.snapshot(DAY3, table("1,A", "2,B"))
    assert about(ws, 2, META) == before
    assert (ws.values(), withdrawn(ws)) == (["A", "B"], [])


def test_a_reference_is_the_same_whichever_end_arrives_first(ws):
    ws.mapping("crm", entity="company")
    ws.mapping("erp", predicate_mapping={"name": {"predicate_uri": "schema:owner", "references": "crm"}})
    other = sibling(ws, "other")
    files = [(DAY1, table("a/b c,Acme"), "crm"), (DAY1, table("1,a/b c"), "erp")]
    for first, second in zip(files, reversed(files), strict=True):
        ws.snapshot(*first)
        other.snapshot(*second)
    assert ws.quads() == other.quads()
    assert ws.values("owner") == [about(ws, "a%2Fb%20c", META)["specializationOf"]]
