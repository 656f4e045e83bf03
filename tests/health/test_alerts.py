"""An alert's life, its notices, and the alerts that need no sweep."""

from datetime import datetime, timedelta

import pytest

from freshgraph.config.cadence import longest_gap
from freshgraph.errors import BatchHeld, TransientError, UsageError
from freshgraph.health.freshness import percentiles
from freshgraph.ledger import draft
from tests.health.helpers import ago, today
from tests.promises.helpers import DAY1, DAY2, DAY3, numbered, poll, table, watermarked

HOUR = timedelta(hours=1)
WATERMARK = {"mode": "watermark", "path": "data/crm.csv", "modified_at": "at"}
NOTIFY = {"notify": [{"type": "mail", "to": "oncall@kg.test"}, {"type": "slack"}]}


@pytest.fixture
def after(monkeypatch):
    """Moves the clock by which health is judged."""

    def move(delta):
        class Later(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) + delta

        monkeypatch.setattr(draft, "datetime", Later)

    return move


def kinds(ws):
    return sorted(alert.kind for alert in ws.project.check_health())


def notices(ws, failing=None):
    sent = []

    def send(notifier, notice):
        if notifier.type == failing:
            raise ConnectionError
        sent.append((notifier.type, notice.subject.split()[1]))

    ws.project.notify(send)
    return sent


def hold(ws):
    ws.write("crm.csv", table())
    with pytest.raises(BatchHeld):
        ws.project.refresh()
    [alert] = ws.project.check_health()
    return alert


def mend(ws):
    ws.write("crm.csv", table("1,A"))
    ws.project.refresh()
    assert kinds(ws) == []


@pytest.fixture
def loaded(ws):
    ws.settings(alerts=NOTIFY)
    ws.mapping(extract={"path": "crm.csv"})
    mend(ws)
    return ws


def test_a_drift_alert_says_what_to_do_and_is_resolved_by_the_sweep_after_its_repair(ws):
    ws.settings(alerts=NOTIFY)
    ws.mapping(extract=WATERMARK, owner="ann")
    poll(ws, *(f"{row},{DAY1}" for row in numbered(12)))
    assert ws.project.reconcile(date=DAY2).alerts == []
    poll(ws, *(f"{row},{DAY1}" for row in numbered(2)))
    [alert] = ws.project.reconcile(date=DAY3).alerts
    texts = []
    assert ws.project.notify(lambda _, notice: texts.append(notice.text("https://link.test"))) == 2
    for part in ("from 0 to 10", "+10.0 a day", "'10'", "deleted outright", "review list", "ann", "https://link.test"):
        assert part in texts[0]
    seen = ws.project.acknowledge(alert.id, "On it", by="bob")
    assert (seen.state, seen.acknowledged.by, seen.acknowledged.text) == ("acknowledged", "bob", "On it")
    assert [each.id for each in ws.project.reconcile().alerts] == [alert.id]
    assert notices(ws) == []
    ws.project.approve_all("crm", "missing_in_source")
    assert ws.project.reconcile().alerts == []
    assert notices(ws) == [("mail", "RESOLVED:"), ("slack", "RESOLVED:")]
    assert notices(ws) == []
    with pytest.raises(UsageError, match="already resolved"):
        ws.project.acknowledge(alert.id)


def test_a_failed_delivery_stays_due_and_the_others_are_not_repeated(loaded):
    assert hold(loaded).kind == "held"
    with pytest.raises(TransientError, match="mail"):
        notices(loaded, failing="mail")
    assert notices(loaded) == [("mail", "FIRING:")]
    assert notices(loaded) == []


def test_a_silence_outlasts_its_alert_and_can_be_lifted(loaded):
    ws = loaded
    first = hold(ws)
    with pytest.raises(UsageError, match="no level to accept"):
        ws.project.accept(first.id)
    assert ws.project.silence(first.id, today(), "Migration", by="ann").state == "silenced"
    mend(ws)
    second = hold(ws)
    assert (second.state, second.silenced.text, notices(ws)) == ("silenced", "Migration", [])
    ws.project.silence(second.id, DAY1)
    assert notices(ws) == [("mail", "FIRING:"), ("slack", "FIRING:")]


def test_a_source_that_stops_alerts_until_it_runs_or_is_removed(loaded, after):
    ws = loaded
    after(47 * HOUR)
    assert kinds(ws) == []
    after(49 * HOUR)
    assert kinds(ws) == ["stopped"]
    generation = ws.project.ledger.head().generation
    assert (kinds(ws), ws.project.ledger.head().generation) == (["stopped"], generation)
    after(0 * HOUR)
    mend(ws)
    after(49 * HOUR)
    assert kinds(ws) == ["stopped"]
    ws.mapping(extract={"path": "crm.csv"}, unknown_key=1)
    assert kinds(ws) == ["stopped"]
    (ws.root / "mappings/crm.yaml").unlink()
    assert kinds(ws) == []


def test_percentiles_count_facts_from_the_sources_commit_to_the_stores_write(ws, after):
    ws.mapping(extract=WATERMARK, freshness="2h", schedule="manual")
    poll(ws, f"first,Old,{DAY1}")
    assert (ws.project.status().sources["crm"].freshness.facts, kinds(ws)) == (0, [])
    ages = [0.5] * 60 + [3] * 39 + [10]
    poll(ws, *(f"{n},N,{ago(age * HOUR)}" for n, age in enumerate(ages)))
    seen = ws.project.status().sources["crm"].freshness
    assert (seen.facts, seen.target) == (100, 7200)
    assert [seen.p50, seen.p95, seen.worst] == pytest.approx([1800, 10_800, 36_000], abs=300)
    assert kinds(ws) == ["freshness"]
    ws.project.rebuild()
    assert ws.project.status().sources["crm"].freshness == seen
    after(25 * HOUR)
    assert kinds(ws) == []


def test_facts_that_wait_for_a_store_count_once_overdue(ws, after):
    ws.mapping(extract=WATERMARK, freshness="2h", schedule="manual")
    poll(ws, f"1,Old,{DAY1}")
    ws.write("data/crm.csv", table(f"1,New,{ago(0 * HOUR)}", header="id,name,at"))
    ws.project.quadify("crm", ws.project.extract("crm"))
    assert (kinds(ws), ws.project.status().targets["graph"].behind) == ([], 1)
    after(3 * HOUR)
    [alert] = ws.project.check_health()
    assert alert.trouble.cause == "Changes wait to be loaded into graph."


def test_backfills_and_first_loads_page_nobody(ws):
    ws.mapping()
    ws.mapping("empty", extract={"path": "empty.csv"})
    ws.write("empty.csv", table())
    for day, rows in {DAY1: numbered(30), DAY2: numbered(30, "x"), DAY3: []}.items():
        ws.write(f"data/crm/{day}.csv", table(*rows))
    for run in (lambda: ws.project.backfill("crm", DAY1, DAY3), lambda: ws.project.refresh("empty")):
        with pytest.raises(BatchHeld):
            run()
    assert (kinds(ws), ws.project.status().sources["crm"].freshness.facts) == ([], 0)


def set_days(ws, *days):
    """Each day's (new versions, stale ones), ending today."""

    def change(ledger):
        ledger.state("crm").daily = {today() - timedelta(days=n): each for n, each in enumerate(reversed(days))}

    ws.project._change(change)


def test_stale_versions_alert_when_their_rate_climbs(ws):
    watermarked(ws, version="v")
    poll(ws, *(f"{row},{ago(HOUR)},5" for row in numbered(40)), header="id,name,at,v")
    set_days(ws, (40, 0), (40, 1), (0, 0))
    poll(ws, *(f"{row},{ago(0 * HOUR)},4" for row in numbered(40, "older")), header="id,name,at,v")
    [alert] = ws.project.check_health()
    assert (alert.kind, alert.trouble.value) == ("stale_rate", 1)
    set_days(ws, (40, 0), (40, 1), (40, 40), (1, 0))
    assert kinds(ws) == ["stale_rate"], "a new day's first row says nothing"
    set_days(ws, (40, 0), (40, 1), (40, 40), (40, 0))
    assert kinds(ws) == []
    set_days(ws, (1000, 100), (1000, 95), (50_000, 5100))
    assert kinds(ws) == [], "a busy day is not a rise"


def test_percentiles_are_weighted_by_facts():
    seen = percentiles([(100.0, 1), (1.0, 94), (10.0, 5)], None)
    assert (seen.facts, seen.p50, seen.p95, seen.worst) == (100, 1, 10, 100)


@pytest.mark.parametrize(
    ("cron", "hours"),
    [
        ("* * * * *", 1 / 60),
        ("@hourly", 1),
        ("@daily", 24),
        ("@weekly", 168),
        ("0 9-17 * * 1-5", 64),
        ("30 1,23 * * *", 22),
        ("@monthly", 31 * 24),
        ("0 0 L * *", 31 * 24),
        ("0 0 * * 1#2", 35 * 24),
        ("0 0 * * L5", 35 * 24),
        ("@yearly", 366 * 24),
        ("0 0 29 2 *", 1461 * 24),
    ],
)
def test_the_longest_gap_of_a_schedule(cron, hours):
    assert longest_gap(cron) == timedelta(hours=hours)


def test_a_sweep_of_the_past_does_not_resolve_a_failure_of_the_present(ws):
    ws.mapping()
    for day in (DAY1, DAY2):
        ws.snapshot(day, table("1,A"))
    (ws.root / f"data/crm/{DAY2}.csv").unlink()
    with pytest.raises(TransientError):
        ws.project.reconcile()
    ws.project.reconcile(date=DAY1)
    assert [alert.kind for alert in ws.project.alerts()] == ["sweep_failed"]


def test_each_person_hears_once_however_the_config_changes(ws):
    def sent():
        found = []
        ws.project.notify(lambda notifier, notice: found.append((notifier.to, notice.subject.split()[1])))
        return found

    def mail(*to):
        return {"notify": {"type": "mail", "to": list(to)}}

    ws.settings(alerts=mail("everyone@example.com"))
    ws.mapping(alerts=mail("ann@example.com"))
    ws.snapshot(DAY1, table("1,A"))
    with pytest.raises(BatchHeld):
        ws.snapshot(DAY2, table())
    ws.project.check_health()
    assert sent() == [(("ann@example.com",), "FIRING:")]
    ws.mapping(typo=1)
    assert sent() == []
    ws.mapping(alerts=mail("ann@example.com", "bob@example.com"))
    assert sent() == [(("bob@example.com",), "FIRING:")]
    ws.mapping()
    ws.snapshot(DAY2, table("1,B"))
    ws.project.check_health()
    assert sent() == [(("ann@example.com",), "RESOLVED:"), (("bob@example.com",), "RESOLVED:")]
    assert sent() == []
