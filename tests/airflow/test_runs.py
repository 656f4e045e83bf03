from datetime import UTC, date, datetime, timedelta
from itertools import pairwise, takewhile

import pendulum
import pytest
from croniter import croniter

from freshgraph.airflow.runs import Reading, reading_for
from freshgraph.errors import UsageError
from freshgraph.extract.request import Window


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def read(logical_date=None, *, backfill=False, cron="0 2 * * *", date_param=None):
    return reading_for(
        backfill=backfill,
        cron=cron,
        logical_date=logical_date,
        run_after=utc(2026, 6, 20, 10),
        date_param=date_param,
    )


def backfill_windows(cron, start, end):
    ticks = croniter(cron, start - timedelta(seconds=1)).all_next(datetime)
    return [read(tick, backfill=True, cron=cron).window for tick in takewhile(lambda t: t < end, ticks)]


def test_a_regular_run_reads_its_logical_day_and_has_no_window():
    assert read(utc(2026, 3, 1, 2)) == Reading(date(2026, 3, 1), None)


def test_a_run_with_no_logical_date_reads_the_day_it_was_due():
    assert read(None) == read(None, cron=None) == Reading(date(2026, 6, 20), None)


def test_the_day_is_in_utc():
    assert read(pendulum.datetime(2026, 3, 2, 1, tz="Asia/Tokyo")).day == date(2026, 3, 1)


@pytest.mark.parametrize("logical_date", [None, utc(2026, 5, 5)])
def test_the_date_parameter_asks_for_that_day(logical_date):
    expected = Reading(date(2026, 3, 1), Window(utc(2026, 3, 1), utc(2026, 3, 2), by_hand=True))
    assert read(logical_date, date_param="2026-03-01") == expected


def test_a_backfill_ignores_a_date_parameter_that_all_its_runs_would_share():
    assert read(utc(2026, 3, 4, 2), backfill=True, date_param="2026-03-01").day == date(2026, 3, 4)


@pytest.mark.parametrize("given", ["yesterday", "2026-02-30", "9999-12-31", 5])
def test_a_bad_date_parameter_says_how_to_write_one(given):
    with pytest.raises(UsageError, match="Write it like 2026-03-01"):
        read(date_param=given)


@pytest.mark.parametrize("cron", ["@daily", "0 2 * * *", "59 23 * * *"])
def test_a_daily_backfill_reads_exactly_its_days_whatever_the_hour(cron):
    assert backfill_windows(cron, utc(2026, 3, 28), utc(2026, 3, 31)) == [
        Window(utc(2026, 3, day), utc(2026, 3, day + 1)) for day in (28, 29, 30)
    ]


@pytest.mark.parametrize("cron", ["@hourly", "30 * * * *", "*/20 * * * *", "15 6,18 * * *", "0 9-17 * * *"])
def test_runs_within_a_day_share_it_out(cron):
    windows = backfill_windows(cron, utc(2026, 3, 1), utc(2026, 3, 3))
    assert (windows[0].start, windows[-1].end) == (utc(2026, 3, 1), utc(2026, 3, 3))
    assert all(earlier.start < earlier.end == later.start for earlier, later in pairwise(windows))


@pytest.mark.parametrize("cron", ["0 7 * * 1-5", "@weekly", "@monthly", "30 4,16 29 * *", "0 3 1,15 * 5"])
def test_sparse_schedules_leave_no_gap(cron):
    windows = backfill_windows(cron, utc(2026, 1, 1), utc(2027, 1, 1))
    assert len(windows) >= 12
    assert all(earlier.start < earlier.end == later.start for earlier, later in pairwise(windows))


def test_a_friday_run_covers_the_weekend():
    window = read(utc(2026, 3, 6, 7), backfill=True, cron="0 7 * * 1-5").window
    assert window == Window(utc(2026, 3, 6), utc(2026, 3, 9))
