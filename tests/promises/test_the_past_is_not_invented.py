"""Promise 3."""

from datetime import UTC, datetime

import pytest

from freshgraph.errors import MissingFile, TransientError, UsageError
from tests.promises.helpers import DAY1, DAY2, DAY3, DAY4, about, days, table
from tests.support.workspace import META


@pytest.fixture
def undated(ws):
    ws.mapping(extract={"path": "data/crm.csv"})
    ws.write("data/crm.csv", table("1,A", "2,B"))
    return ws


@pytest.mark.parametrize("date", [None, DAY1])
def test_an_undated_snapshot_is_dated_when_it_is_read_whatever_date_is_asked_for(undated, date):
    before = datetime.now(UTC)
    undated.project.refresh(date=date)
    [day] = days(undated)
    assert str(before.date()) <= day <= str(datetime.now(UTC).date())


def test_an_undated_snapshot_withdraws_a_record_as_of_the_read_not_the_commit(undated):
    undated.project.refresh()
    undated.write("data/crm.csv", table("1,A"))
    before = datetime.now(UTC).replace(microsecond=0)
    batch = undated.project.extract("crm", date=DAY1)
    after = datetime.now(UTC)
    undated.project.quadify("crm", batch)
    undated.project.load("graph")
    assert before <= datetime.fromisoformat(about(undated, 2, META)["invalidatedAtTime"]) <= after


def test_rerunning_an_old_date_of_an_undated_snapshot_gives_the_newest_version(undated):
    undated.project.refresh(date=DAY3)
    undated.write("data/crm.csv", table("1,A", "2,Changed"))
    result = undated.project.refresh(date=DAY1)
    assert undated.values() == ["A", "Changed"]
    assert result.sources["crm"].stale == 0


def test_an_undated_snapshot_cannot_be_backfilled(undated):
    undated.project.refresh()
    before = undated.quads()
    with pytest.raises(UsageError, match=r"\{ds\}"):
        undated.project.backfill("crm", DAY1, DAY2)
    assert undated.cli("backfill", "crm", "--from", DAY1, "--to", DAY2).returncode == 2
    assert undated.quads() == before


def test_a_backfill_includes_both_ends_and_lists_the_dates_that_have_no_file(ws):
    ws.mapping()
    for day in ("2024-02-29", DAY1, DAY4, "2024-03-05"):
        ws.write(f"data/crm/{day}.csv", table(f"1,{day}"))
    result = ws.cli_json("backfill", "crm", "--from", DAY1, "--to", DAY4)
    assert result["skipped"] == [DAY2, DAY3]
    assert days(ws) == [DAY1, DAY4]
    assert ws.values() == [DAY4]


def test_a_regular_run_with_no_file_fails_in_a_way_that_is_retried(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,A"))
    with pytest.raises(MissingFile, match=DAY2) as failure:
        ws.project.refresh(date=DAY2)
    assert isinstance(failure.value, TransientError)
    assert ws.cli("refresh", "--date", DAY2).returncode == 1
    assert (ws.values(), days(ws)) == (["A"], [DAY1])
    ws.snapshot(DAY2, table("1,B"))
    assert ws.values() == ["B"]
