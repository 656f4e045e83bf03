"""Promise 5."""

import json

import pyarrow.parquet
import pytest

from freshgraph.errors import BatchHeld, SourceError, TransientError, UsageError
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
    table,
    watermarked,
    withdrawn,
)
from tests.support.workspace import BASE, CURRENT, META, dated


def sized(*rows):
    return table(*rows, header="id,name,size")


def held(ws, action):
    """The review that holds the action's batch, which must leave the graph as it was."""
    before = ws.quads()
    with pytest.raises(BatchHeld):
        action()
    assert ws.quads() == before
    return max((review for review in ws.project.reviews() if review.kind == "batch"), key=lambda r: r.id)


def approve(ws, review):
    ws.project.approve(review.id)
    ws.project.load("graph")


@pytest.fixture
def forty(ws):
    """A source with 40 records in the graph."""
    ws.mapping()
    ws.snapshot(DAY1, table(*numbered(40)))
    return ws


class TestBadCells:
    @pytest.fixture(autouse=True)
    def one_record(self, ws):
        ws.mapping(predicate_mapping=SIZED)
        ws.snapshot(DAY1, sized("1,Acme,5", "2,Bolt,6"))

    def test_a_bad_cell_keeps_the_previous_value_and_the_rest_of_its_row_applies(self, ws):
        result = ws.snapshot(DAY2, sized("1,Acme Ltd,many", "2,Bolt,6"))
        assert about(ws, 1, dated(DAY2)) == {"name": "Acme Ltd", "size": "5"}
        assert ws.values("size") == ["5", "6"]
        assert result.sources["crm"].rejected == 1

    def test_a_bad_cell_is_kept_with_its_place_and_cause_until_a_good_version_arrives(self, ws):
        ws.snapshot(DAY2, sized("1,Acme,5", "2,Bolt,many"))
        [review] = ws.project.reviews()
        assert (review.kind, review.status, review.source) == ("cell", "open", "crm")
        assert (review.key, review.row, review.column, review.value) == ("2", 3, "size", "many")
        assert f"{DAY2}.csv" in review.place
        assert "integer" in review.cause
        ws.snapshot(DAY3, sized("1,Acme,5", "2,Bolt,7"))
        assert ws.project.reviews() == []
        assert ws.project.review(review.id).status == "resolved"

    def test_a_cell_that_stays_bad_has_one_review_and_keeps_the_last_good_value(self, ws):
        for day in (DAY2, DAY3, DAY4):
            ws.snapshot(day, sized("1,Acme,many", "2,Bolt,6"))
        assert len(ws.project.reviews()) == 1
        assert (ws.values("size"), days(ws)) == (["5", "6"], [DAY1])

    def test_a_bad_cell_of_a_new_or_returning_record_has_no_value(self, ws):
        ws.snapshot(DAY2, sized("2,Bolt,6"))
        ws.snapshot(DAY3, sized("1,Acme,many", "2,Bolt,6", "3,Core,few"))
        assert (ws.values(), ws.values("size")) == (["Acme", "Bolt", "Core"], ["6"])

    def test_a_bad_cell_is_retried_when_the_mapping_changes(self, ws):
        ws.snapshot(DAY2, sized("1,Acme,5.5", "2,Bolt,6"))
        ws.mapping(predicate_mapping=SIZED | {"size": SIZED["size"] | {"obj_datatype": "decimal"}})
        ws.snapshot(DAY3, sized("1,Acme,8", "2,Bolt,6"))
        assert about(ws, 1, dated(DAY2))["size"] == "5.5"
        assert ws.project.reviews() == []

    def test_an_empty_cell_is_not_bad_and_removes_the_value(self, ws):
        result = ws.snapshot(DAY2, sized("1,Acme,", "2,Bolt,6"))
        assert (ws.values("size"), result.sources["crm"].rejected) == (["6"], 0)


class TestRowsSetAside:
    @pytest.fixture(autouse=True)
    def two_records(self, ws):
        ws.mapping()
        ws.snapshot(DAY1, table("1,Acme", "2,Bolt"))

    @pytest.mark.parametrize(
        "rows",
        [[",Bolt"], ["2,Bolt,Ltd"], ["2"], ["2,Left", "2,Right"]],
        ids=["no key", "too wide", "too narrow", "twins"],
    )
    def test_a_bad_row_is_set_aside_and_not_taken_for_a_deletion(self, ws, rows):
        counts = ws.snapshot(DAY2, table("1,Acme Ltd", *rows)).sources["crm"]
        assert ws.values() == ["Acme Ltd", "Bolt"]
        assert (counts.changed, counts.withdrawn, counts.rejected) == (1, 0, len(rows))
        reviews = ws.project.reviews()
        assert sorted(review.row for review in reviews) == list(range(3, 3 + len(rows)))
        assert all(each.kind == "row" and each.cause and f"{DAY2}.csv" in each.place for each in reviews)

    def test_protection_lasts_only_as_long_as_the_bad_row(self, ws):
        ws.snapshot(DAY2, table("1,Acme", "2,Bolt,Ltd"))
        ws.snapshot(DAY3, table("1,Acme"))
        assert about(ws, 2, META)["invalidatedAtTime"] == f"{DAY3}T00:00:00Z"

    def test_a_row_with_no_key_protects_only_the_record_that_it_matches(self, ws):
        ws.snapshot(DAY2, table("3,Core", ",Bolt"))
        assert (ws.values(), withdrawn(ws)) == (["Bolt", "Core"], ["1"])

    def test_a_bad_row_neither_creates_nor_revives_a_record(self, ws):
        ws.snapshot(DAY2, table("1,Acme"))
        before = ws.quads()
        ws.snapshot(DAY3, table("1,Acme", "2,Bolt,Ltd", ",Bolt", "3,Left", "3,Right"))
        assert ws.quads() == before

    def test_exact_repeats_and_empty_rows_are_not_bad(self, ws):
        counts = ws.snapshot(DAY2, table("1,Acme", "", "2,Bolt", "2,Bolt", *[","] * 20)).sources["crm"]
        assert (counts.read, counts.changed, counts.rejected) == (3, 0, 0)
        assert ws.project.reviews() == []

    def test_a_good_version_resolves_the_rows_review(self, ws):
        ws.snapshot(DAY2, table("1,Acme", "2,Left", "2,Right"))
        ws.snapshot(DAY3, table("1,Acme", "2,Right"))
        assert [review.status for review in ws.project.reviews(include_closed=True)] == ["resolved"] * 2

    def test_approving_a_twin_applies_it_on_its_own_day(self, ws):
        ws.snapshot(DAY2, table("1,Acme", "2,Left", "2,Right"))
        approve(ws, next(review for review in ws.project.reviews() if review.row == 4))
        assert ws.values() == ["Acme", "Right"]
        assert ws.values(graph=dated(DAY2)) == ["Right"]

    def test_approving_a_row_of_the_wrong_width_applies_it_as_read(self, ws):
        ws.snapshot(DAY2, table("1,Acme", "2,Bolt Ltd,extra"))
        [review] = ws.project.reviews()
        approve(ws, review)
        assert ws.values() == ["Acme", "Bolt Ltd"]
        assert ws.project.review(review.id).status == "approved"

    def test_rejecting_a_row_dismisses_it_and_withdraws_nothing(self, ws):
        ws.snapshot(DAY2, table("1,Acme", "2,Bolt Ltd,extra"))
        [review] = ws.project.reviews()
        ws.project.reject(review.id)
        ws.project.refresh(date=DAY2)
        assert (ws.project.reviews(), ws.values()) == ([], ["Acme", "Bolt"])

    def test_twins_are_retried_when_the_mapping_drops_the_column_they_differ_in(self, ws):
        ws.mapping(predicate_mapping=SIZED)
        ws.snapshot(DAY2, sized("1,Acme,", "2,Bolt Ltd,1", "2,Bolt Ltd,2"))
        ws.mapping()
        ws.snapshot(DAY3, table("1,Acme", "2,Bolt Inc"))
        assert ws.values(graph=dated(DAY2)) == ["Bolt Ltd"]


def test_in_watermark_mode_only_rows_of_the_same_key_and_version_are_twins(ws):
    watermarked(ws)
    rows = f"1,First,{DAY1}T10:00:00Z", f"1,Left,{DAY2}T10:00:00Z", f"1,Right,{DAY2}T10:00:00Z"
    result = poll(ws, *rows, f"2,Old,{DAY1}T10:00:00Z", f"2,New,{DAY1}T11:00:00Z")
    assert (ws.values(), result.sources["crm"].rejected) == (["First", "New"], 2)


class TestColumns:
    def test_a_missing_column_fails_its_source_while_the_others_go_on(self, ws):
        for name in ("crm", "erp"):
            ws.mapping(name, predicate_mapping=SIZED)
        ws.write(f"data/crm/{DAY1}.csv", table("1,Acme"))
        ws.write(f"data/erp/{DAY1}.csv", sized("1,Bolt,2"))
        with pytest.raises(SourceError, match="size") as failure:
            ws.project.refresh(date=DAY1)
        assert len(failure.value.result.failed) == 1
        assert ws.values() == ["Bolt"]

    def test_an_optional_column_may_be_missing(self, ws):
        ws.mapping(predicate_mapping=SIZED | {"size": SIZED["size"] | {"optional": True}})
        ws.snapshot(DAY1, table("1,Acme"))
        ws.snapshot(DAY2, sized("1,Acme,5"))
        assert [about(ws, 1, dated(day)).get("size") for day in (DAY1, DAY2)] == [None, "5"]

    @pytest.mark.parametrize("key", ["id", "*"])
    def test_columns_that_no_config_uses_are_never_stored(self, ws, key):
        ws.mapping(primary_key=key, predicate_mapping=SIZED)
        rows = ["1,Kept,1,SECRET", "2,B,many,SECRET", ",C,3,SECRET", "4,D,4,SECRET,SECRET", "5,E,5,SECRET"]
        ws.snapshot(DAY1, table(*rows, "5,F,5,SECRET", header="id,name,size,salary"))
        stored = "".join(
            str(pyarrow.parquet.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes())
            for path in (ws.root / "state").rglob("*")
            if path.is_file()
        )
        stored += str(ws.quads()) + str(ws.project.reviews())
        assert "Kept" in stored
        assert "SECRET" not in stored


class TestGuards:
    @pytest.mark.parametrize(
        ("rows", "bad", "guards", "holds"),
        [
            (200, 10, {}, False),
            (199, 10, {}, True),
            (10, 9, {}, False),
            (100, 20, {"max_rejected": 0.2}, False),
            (1000, 11, {"max_rejected": 0.01}, True),
            (12, 12, {"max_rejected": 1}, False),
        ],
    )
    def test_a_batch_waits_when_over_the_share_and_at_least_ten_are_bad(self, ws, rows, bad, guards, holds):
        ws.mapping(predicate_mapping=SIZED, guards=guards)
        ws.snapshot(DAY1, sized("0,First,0"))
        content = sized(*(f"{n},n{n},{'many' if n < bad else n}" for n in range(rows)))
        if holds:
            held(ws, lambda: ws.snapshot(DAY2, content))
        else:
            assert ws.snapshot(DAY2, content).sources["crm"].rejected == bad

    @pytest.mark.parametrize(
        ("records", "gone", "guards", "holds"),
        [
            (40, 10, {}, False),
            (39, 10, {}, True),
            (10, 9, {}, False),
            (40, 20, {"max_withdrawn": 0.5}, False),
            (100, 11, {"max_withdrawn": 0.1}, True),
            (40, 39, {"max_withdrawn": 1}, False),
        ],
    )
    def test_a_batch_waits_when_over_the_share_and_at_least_ten_would_go(self, ws, records, gone, guards, holds):
        ws.mapping(guards=guards)
        ws.snapshot(DAY1, table(*numbered(records)))
        content = table(*numbered(records - gone))
        if holds:
            held(ws, lambda: ws.snapshot(DAY2, content))
        else:
            assert ws.snapshot(DAY2, content).sources["crm"].withdrawn == gone

    def test_rows_set_aside_count_as_bad(self, forty):
        bad = [",x", ",y", ",z", "50", "51", "52", "60,a", "60,b", "61,a", "61,b"]
        held(forty, lambda: forty.snapshot(DAY2, table(*numbered(40), *bad)))

    def test_new_records_do_not_make_up_for_those_that_would_go(self, forty):
        held(forty, lambda: forty.snapshot(DAY2, table(*numbered(400, first=40))))

    def test_changing_every_value_is_not_losing_it(self, forty):
        assert forty.snapshot(DAY2, table(*numbered(40, "renamed"))).sources["crm"].changed == 40

    @pytest.mark.parametrize("content", [table(), table(",", ",")], ids=["no rows", "empty rows"])
    def test_an_empty_snapshot_waits_whatever_the_guards(self, ws, content):
        ws.mapping(guards={"max_withdrawn": 1, "max_rejected": 1})
        ws.snapshot(DAY1, table("1,Acme"))
        approve(ws, held(ws, lambda: ws.snapshot(DAY2, content)))
        assert (ws.values(), withdrawn(ws)) == ([], ["1"])

    def test_a_snapshot_waits_when_one_field_would_be_emptied(self, forty):
        held(forty, lambda: forty.snapshot(DAY2, table(*numbered(29), *(f"{n}," for n in range(29, 40)))))

    def test_a_watermark_batch_waits_when_one_field_would_be_emptied(self, ws):
        watermarked(ws)
        poll(ws, *(f"{row},{DAY1}T10:00:00Z" for row in numbered(40)))
        approve(ws, held(ws, lambda: poll(ws, *(f"{n},,{DAY2}T10:00:00Z" for n in range(11)))))
        assert len(ws.values()) == 29

    def test_the_share_of_a_field_is_of_its_own_values(self, ws):
        ws.mapping(predicate_mapping=SIZED)
        ws.snapshot(DAY1, sized(*(f"{n},n{n},{n if n < 12 else ''}" for n in range(200))))
        held(ws, lambda: ws.snapshot(DAY2, sized(*(f"{n},n{n}," for n in range(200)))))

    @pytest.mark.parametrize("mode", ["snapshot", "watermark"])
    @pytest.mark.parametrize(
        "change",
        [
            {},
            {"size": SIZED["size"] | {"obj_datatype": "date"}},
            {"size": SIZED["size"] | {"null_values": "77"}},
        ],
        ids=["unmapped", "unfit", "nulled"],
    )
    def test_a_mapping_change_that_would_empty_a_field_waits(self, ws, mode, change):
        extract = {"path": "data/crm.csv", "mode": mode} | ({"modified_at": "at"} if mode == "watermark" else {})
        ws.mapping(extract=extract, predicate_mapping=SIZED)
        poll(ws, *(f"{n},n{n},77,{DAY1}T{n:02}:00:00Z" for n in range(20)), header="id,name,size,at")
        ws.mapping(extract=extract, predicate_mapping={"name": "schema:name", **change})
        approve(ws, held(ws, ws.project.refresh))
        assert (ws.values("size"), len(ws.values())) == ([], 20)
        assert ws.project.refresh().held == []

    def test_a_late_snapshot_is_guarded_against_the_one_before_it(self, forty):
        forty.snapshot(DAY3, table(*numbered(40)))
        held(forty, lambda: forty.snapshot(DAY2, table(*numbered(20))))

    def test_bad_rows_that_are_read_again_count_toward_no_guard(self, ws):
        watermarked(ws, columns=SIZED)
        header = "id,name,size,at"
        good = [f"{n},n{n},{n},{DAY1}T10:00:00Z" for n in range(300)]
        bad = [f"b{n},b{n},many,{DAY2}T10:00:00Z" for n in range(12)]
        bad += [f"w{n},w{n},1,{DAY2}T10:00:00Z,extra" for n in range(2)]
        poll(ws, *good, *bad, header=header)
        result = poll(ws, *good, *bad, f"new,New,1,{DAY2}T10:01:00Z", header=header)
        assert (result.sources["crm"].changed, result.sources["crm"].stale) == (1, 0)
        assert len(ws.project.reviews()) == 14

    def test_good_rows_that_are_read_again_do_not_dilute_the_bad_ones(self, ws):
        watermarked(ws, columns=SIZED)
        header = "id,name,size,at"
        good = [f"{n},n{n},{n},{DAY1}T10:00:00Z" for n in range(300)]
        poll(ws, *good, header=header)
        bad = [f"b{n},b{n},many,{DAY1}T10:01:00Z" for n in range(12)]
        held(ws, lambda: poll(ws, *good, *bad, header=header))

    def test_an_older_version_that_is_read_again_is_not_stale(self, ws):
        watermarked(ws)
        rows = f"1,Old,{DAY1}T10:00:00Z", f"1,New,{DAY1}T10:01:00Z"
        poll(ws, *rows)
        counts = poll(ws, *rows).sources["crm"]
        assert (counts.read, counts.changed, counts.stale) == (2, 0, 0)


class TestHolds:
    @pytest.fixture
    def review(self, forty):
        return held(forty, lambda: forty.snapshot(DAY2, table(*numbered(20))))

    def test_a_hold_is_not_a_fault_to_retry_and_a_rerun_opens_no_second_review(self, forty, review):
        with pytest.raises(BatchHeld) as failure:
            forty.project.refresh(date=DAY2)
        assert not isinstance(failure.value, TransientError)
        assert len(failure.value.result.held) == 1
        assert len(forty.project.reviews()) == 1

    def test_approval_applies_the_batch_as_it_was_read(self, forty, review):
        (forty.root / f"data/crm/{DAY2}.csv").unlink()
        approve(forty, review)
        assert len(forty.values()) == 20
        assert about(forty, 39, dated(DAY2)) == {"withdrawn": "ceased"}
        assert forty.project.reviews() == []

    def test_an_approved_batch_is_not_held_when_it_is_read_again(self, forty, review):
        approve(forty, review)
        result = forty.project.refresh(date=DAY2)
        assert (result.added, result.removed) == (0, 0)

    def test_rejection_applies_nothing_and_is_final(self, forty, review):
        forty.project.reject(review.id)
        with pytest.raises(UsageError):
            forty.project.approve(review.id)
        forty.project.load("graph")
        assert (len(forty.values()), days(forty)) == (40, [DAY1])
        assert forty.project.review(review.id).status == "rejected"

    def test_later_runs_go_on_and_a_late_approval_only_fills_in_history(self, forty, review):
        forty.snapshot(DAY3, table(*numbered(41)))
        assert len(forty.values()) == 41
        approve(forty, review)
        assert len(forty.values()) == 41
        assert [about(forty, 39, dated(day)) for day in (DAY2, DAY3)] == [
            {"withdrawn": "ceased"},
            {"name": "n39"},
        ]

    def test_a_backfill_goes_on_past_a_held_date(self, forty):
        forty.write(f"data/crm/{DAY2}.csv", table())
        forty.write(f"data/crm/{DAY3}.csv", table(*numbered(41)))
        with pytest.raises(BatchHeld):
            forty.project.backfill("crm", DAY2, DAY3)
        assert days(forty) == [DAY1, DAY3]

    def test_a_dry_run_opens_no_review(self, forty):
        forty.write(f"data/crm/{DAY2}.csv", table())
        with pytest.raises(BatchHeld):
            forty.project.refresh(date=DAY2, dry_run=True)
        assert forty.project.reviews() == []


class TestConfigChanges:
    def test_removing_a_mapping_withdraws_nothing_until_the_source_is_retired(self, forty):
        forty.mapping("erp")
        (forty.root / "mappings/crm.yaml").unlink()
        forty.snapshot(DAY2, table("1,Other"), "erp")
        forty.project.rebuild("graph")
        assert len(forty.values()) == 41
        forty.project.retire("crm")
        assert forty.values() == ["Other"]
        assert len(withdrawn(forty)) == len(forty.values(graph=dated(DAY1))) == 40

    def test_a_retired_source_returns_with_its_ids(self, ws):
        ws.mapping(extract={"path": "data/crm.csv"})
        poll(ws, *numbered(40), header="id,name")
        before = {quad for quad in ws.quads() if quad.graph_name.value == CURRENT}
        ws.project.retire("crm")
        assert ws.values() == []
        ws.project.refresh()
        assert {quad for quad in ws.quads() if quad.graph_name.value == CURRENT} == before
        assert withdrawn(ws) == []

    def test_a_retired_watermark_source_is_read_whole_when_it_returns(self, ws):
        watermarked(ws)
        poll(ws, f"1,A,{DAY1}T10:00:00Z", f"2,B,{DAY3}T10:00:00Z")
        ws.project.retire("crm")
        assert ws.values() == []
        ws.project.refresh()
        assert ws.values() == ["A", "B"]

    def test_a_changed_base_needs_approval_and_then_moves_every_quad(self, ws):
        ws.mapping()
        ws.snapshot(DAY1, table("1,Acme"))
        before = {str(quad).replace(BASE, "https://new.test/") for quad in ws.quads()}
        ws.settings(base="https://new.test/")
        review = held(ws, lambda: ws.snapshot(DAY2, table("1,Acme")))
        assert "base" in review.cause
        approve(ws, review)
        assert ws.snapshot(DAY3, table("1,Acme")).held == []
        assert {str(quad) for quad in ws.quads() if quad.subject != quad.graph_name} == before

    def test_a_changed_primary_key_needs_approval_however_small_the_source(self, ws):
        ws.mapping()
        ws.snapshot(DAY1, table("1,Acme"))
        ws.mapping(primary_key="name")
        review = held(ws, lambda: ws.snapshot(DAY2, table("1,Acme")))
        assert "primary_key" in review.cause
        approve(ws, review)
        assert ws.values() == ["Acme"]
        assert about(ws, "Acme", dated(DAY2)) == {"name": "Acme"}
        assert ws.snapshot(DAY3, table("1,Acme")).held == []

    def test_a_changed_primary_key_of_a_watermark_source_leaves_each_row_in_the_graph_once(self, ws):
        watermarked(ws)
        poll(ws, f"1,A,{DAY1}T10:00:00Z", f"2,B,{DAY3}T10:00:00Z")
        ws.mapping(primary_key="name", extract={"mode": "watermark", "path": "data/crm.csv", "modified_at": "at"})
        approve(ws, held(ws, ws.project.refresh))
        ws.project.refresh()
        assert ws.values() == ["A", "B"]
        assert "specializationOf" in about(ws, "A", META)

    def test_undoing_the_change_lets_runs_go_on(self, forty):
        forty.mapping(primary_key="name")
        held(forty, lambda: forty.snapshot(DAY2, table(*numbered(40))))
        forty.mapping()
        assert forty.snapshot(DAY2, table(*numbered(41))).sources["crm"].changed == 1


def test_exit_codes_tell_done_failed_bad_usage_and_held_apart(forty):
    def refresh(content, *sources):
        forty.write(f"data/crm/{DAY2}.csv", content)
        return forty.cli("refresh", *sources, "--date", DAY2, "--json")

    assert refresh(table("1,Acme", header="id,title")).returncode == 1
    assert refresh(table("1,Acme"), "unknown").returncode == 2
    done = refresh(table(*numbered(20)))
    assert done.returncode == 3
    assert len(json.loads(done.stdout)["held"]) == 1
    [review] = forty.cli_json("review", "list")
    assert review["kind"] == "batch"
    assert forty.cli("review", "approve", review["id"]).returncode == 0
    assert len(forty.values()) == 20
    done = refresh(table(*numbered(20), ",no key"))
    assert (done.returncode, json.loads(done.stdout)["sources"]["crm"]["rejected"]) == (0, 1)
