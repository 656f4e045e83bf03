"""Promise 2. A row is known to be behind the watermark when a regular run does not pick it up."""

from datetime import UTC, datetime, timedelta

import pytest

from freshgraph.errors import BatchHeld, SourceError
from tests.promises.helpers import DAY1, DAY2, DAY3, DAY4, SIZED, days, poll, table, watermarked


def test_the_first_regular_run_reads_everything(ws):
    watermarked(ws)
    poll(ws, "1,Ancient,1969-07-20T20:17:00Z", f"2,Recent,{DAY1}T10:00:00Z")
    assert ws.values() == ["Ancient", "Recent"]
    assert days(ws) == ["1969-07-20", DAY1]


def test_a_regular_run_reads_on_from_the_watermark_and_includes_it(ws):
    watermarked(ws, lookback="0s")
    rows = [f"1,Behind,{DAY1}T09:59:59Z", f"2,First,{DAY1}T10:00:00Z"]
    poll(ws, *rows)
    result = poll(ws, *rows, f"3,Equal,{DAY1}T10:00:00Z", f"4,After,{DAY4}T10:00:00Z")
    assert ws.values() == ["After", "Behind", "Equal", "First"]
    assert (result.sources["crm"].read, result.sources["crm"].changed) == (3, 2)


def test_stamps_compare_as_instants_not_as_text(ws):
    watermarked(ws, lookback="0s")
    poll(ws, f"1,Tokyo,{DAY2}T08:00:00+09:00")
    poll(ws, f"1,Boston,{DAY1}T20:00:00-05:00")
    assert ws.values() == ["Boston"]
    assert days(ws) == [DAY1, DAY2]


def test_without_modified_at_the_version_is_followed_as_a_number(ws):
    ws.mapping(extract={"mode": "watermark", "path": "data/crm.csv", "version": "v"})
    poll(ws, "1,Ninth,9", "2,Second,2", header="id,name,v")
    result = poll(ws, "1,Tenth,10", "2,Second,2", "3,Equal,9", header="id,name,v")
    assert ws.values() == ["Equal", "Second", "Tenth"]
    assert result.sources["crm"].read == 2


def test_the_watermark_follows_modified_at_when_there_is_a_version_too(ws):
    watermarked(ws, version="v")
    poll(ws, f"1,Busy,{DAY1}T10:00:00Z,500", header="id,name,at,v")
    poll(ws, f"2,Fresh,{DAY2}T10:00:00Z,1", header="id,name,at,v")
    assert ws.values() == ["Busy", "Fresh"]


def test_an_extract_that_is_never_committed_does_not_move_the_watermark(ws):
    watermarked(ws)
    poll(ws, f"1,A,{DAY1}T10:00:00Z")
    ws.write("data/crm.csv", table(f"2,B,{DAY2}T10:00:00Z", f"3,C,{DAY3}T10:00:00Z", header="id,name,at"))
    ws.project.extract("crm")
    ws.project.refresh()
    assert ws.values() == ["A", "B", "C"]


def test_a_dry_run_reports_the_change_and_moves_nothing(ws):
    watermarked(ws)
    poll(ws, f"1,A,{DAY1}T10:00:00Z")
    dry = poll(ws, f"2,B,{DAY2}T10:00:00Z", f"3,C,{DAY3}T10:00:00Z", dry_run=True)
    assert ws.values() == ["A"]
    real = ws.project.refresh()
    assert ws.values() == ["A", "B", "C"]
    assert (dry.added, dry.removed, dry.sources) == (real.added, real.removed, real.sources)


def test_a_failed_run_does_not_move_the_watermark(ws):
    watermarked(ws)
    poll(ws, f"1,A,{DAY1}T10:00:00Z")
    rows = f"2,B,{DAY2}T10:00:00Z", f"3,C,{DAY3}T10:00:00Z"
    with pytest.raises(SourceError):
        poll(ws, *rows, header="id,title,at")
    poll(ws, *rows)
    assert ws.values() == ["A", "B", "C"]


def test_rows_of_a_held_batch_arrive_once_the_source_is_repaired(ws):
    watermarked(ws, columns=SIZED)
    header = "id,name,size,at"
    with pytest.raises(BatchHeld):
        poll(ws, *(f"{n},n{n},many,{DAY1}T{n:02}:00:00Z" for n in range(12)), header=header)
    poll(ws, *(f"{n},n{n},{n},{DAY1}T{n:02}:00:00Z" for n in range(12)), header=header)
    assert len(ws.values("size")) == 12


def test_a_row_stamped_2099_stalls_nothing(ws):
    watermarked(ws)
    future = "1,Future,2099-01-01T00:00:00Z"
    poll(ws, future)
    poll(ws, future, f"2,Now,{(datetime.now(UTC) + timedelta(seconds=1)).isoformat()}")
    assert ws.values() == ["Future", "Now"]


def test_a_slow_run_that_commits_last_does_not_move_the_watermark_back(ws):
    watermarked(ws)
    rows = [f"1,A,{DAY1}T10:00:00Z", f"2,B,{DAY3}T10:00:00Z"]
    ws.write("data/crm.csv", table(rows[0], header="id,name,at"))
    slow = ws.project.extract("crm")
    poll(ws, *rows)
    ws.project.quadify("crm", slow)
    assert poll(ws, *rows).sources["crm"].read == 1


@pytest.mark.parametrize("how", ["backfill", "date"])
def test_a_backfill_or_a_date_reads_its_own_window_and_never_sets_the_watermark(ws, how):
    watermarked(ws)
    rows = f"1,Before,{DAY2}T23:59:59Z", f"2,Start,{DAY3}T00:00:00Z", f"3,End,{DAY3}T23:59:59.5Z"
    ws.write(
        "data/crm.csv",
        table(f"0,Old,{DAY1}T00:00:00Z", *rows, f"4,After,{DAY4}T00:00:00Z", header="id,name,at"),
    )
    if how == "backfill":
        ws.project.backfill("crm", DAY3, DAY3)
    else:
        ws.project.refresh(date=DAY3)
    assert ws.values() == ["End", "Start"]
    ws.project.refresh()
    assert ws.values() == ["After", "Before", "End", "Old", "Start"]


def test_a_backfill_ahead_of_the_watermark_leaves_no_gap(ws):
    watermarked(ws)
    poll(ws, f"1,A,{DAY1}T10:00:00Z")
    poll(ws, f"2,B,{DAY2}T10:00:00Z", f"4,D,{DAY4}T10:00:00Z", date=DAY4)
    ws.project.refresh()
    assert ws.values() == ["A", "B", "D"]


def test_a_row_that_a_watermark_source_no_longer_returns_stays(ws):
    watermarked(ws)
    poll(ws, f"1,A,{DAY1}T10:00:00Z")
    result = poll(ws)
    assert (result.added, result.removed, result.held) == (0, 0, [])
    assert ws.values() == ["A"]
