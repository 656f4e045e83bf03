"""Days that share a generation give what single runs give."""

import random
from datetime import date, timedelta

import pytest

from freshgraph.errors import BatchHeld, UsageError
from freshgraph.runs import backfill
from tests.promises.helpers import SIZED, sibling, table

DAYS = [str(date(2024, 3, 1) + timedelta(days=n)) for n in range(8)]
HEADER = "id,name,size,at"


@pytest.fixture(autouse=True)
def little_proof(monkeypatch):
    """The days then go in generations of 1, 1, 2 and 4."""
    monkeypatch.setattr(backfill, "PROOF_DAYS", 1)


def history(seed):
    chance, rows, days = random.Random(seed), {}, {}
    for day in DAYS:
        for key in chance.sample(range(60), 3) if rows else range(50):
            rows[key] = f"{key},{chance.choice('ab')},{chance.choice(['1', '2', ''])},{day}T09:00:00"
        del rows[chance.choice(list(rows))]
        days[day] = list(rows.values())
    return days


def twins(ws, days, **extract):
    ws.mapping(predicate_mapping=SIZED, extract={"path": "data/{ds}.csv", **extract})
    both = ws, sibling(ws, "singly")
    for each in both:
        for day, rows in days.items():
            each.write(f"data/{day}.csv", table(*rows, header=HEADER))
    return both


def fill_both(ws, singly, monkeypatch, last=DAYS[-1]):
    results = []
    for each in ws, singly:
        try:
            results.append(each.project.backfill("crm", DAYS[0], last))
        except BatchHeld as held:
            results.append(held.result)
        monkeypatch.setattr(backfill, "PROOF_DAYS", len(DAYS))
    assert ws.quads() == singly.quads()
    assert results[0].sources == results[1].sources
    assert not any((ws.root / "state/ledger/batches/crm").iterdir()) or results[0].held
    return results[0]


@pytest.mark.parametrize(
    "extract",
    [{}, pytest.param({"mode": "watermark", "modified_at": "at"}, marks=pytest.mark.thorough)],
    ids=["snapshot", "watermark"],
)
def test_quiet_days_share_a_generation(ws, monkeypatch, extract):
    fill_both(*twins(ws, history(1), **extract), monkeypatch)
    assert [each.summary for each in ws.project.log()][:2] == [
        "crm 2024-03-05 to 2024-03-08",
        "crm 2024-03-03 to 2024-03-04",
    ]


@pytest.mark.thorough
def test_so_do_days_before_and_between_those_already_loaded(ws, monkeypatch):
    both = twins(ws, history(2))
    for each in both:
        each.project.refresh(date=DAYS[5])
    fill_both(*both, monkeypatch)
    assert len(ws.project.log()) == 5


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows[:20],
        pytest.param(lambda rows: [r.replace(",a,", ",,") for r in rows], marks=pytest.mark.thorough),
    ],
)
def test_a_loss_that_the_next_day_makes_good_is_still_held(ws, monkeypatch, spoil):
    days = history(3)
    days[DAYS[5]] = spoil(days[DAYS[5]])
    assert len(fill_both(*twins(ws, days), monkeypatch).held) == 1
    assert [review.place for review in ws.project.reviews()] == [f"crm {DAYS[5]}"]


@pytest.mark.parametrize("bad", ["70,c,many,", pytest.param("70,c", marks=pytest.mark.thorough)])
def test_a_bad_row_that_the_next_day_mends_is_still_counted(ws, monkeypatch, bad):
    days = history(4)
    days[DAYS[5]].append(bad)
    assert fill_both(*twins(ws, days), monkeypatch).sources["crm"].rejected == 1


@pytest.mark.thorough
def test_one_day_or_all_can_be_rolled_back_and_restored(ws):
    _, without = twins(ws, history(5))
    shared = ws.project.backfill("crm", DAYS[0], DAYS[-1]).generation
    whole = ws.quads()
    without.project.backfill("crm", DAYS[0], DAYS[3])
    without_any = without.quads()
    for day in DAYS[4], DAYS[6], DAYS[7]:
        without.project.refresh(date=day)

    def facts(quads):
        """Ids outlive a rollback."""
        return {quad for quad in quads if "/graph/meta" not in quad.graph_name.value}

    undone = ws.project.rollback(shared, date=DAYS[5]).generation
    assert facts(ws.quads()) == facts(without.quads()) != facts(whole)
    with pytest.raises(UsageError, match="no snapshot of 2024-03-01"):
        ws.project.rollback(shared, date=DAYS[0])
    assert ws.project.rollback(shared, dry_run=True).removed
    ws.project.rollback(shared)
    assert facts(ws.quads()) == facts(without_any)
    with pytest.raises(UsageError, match="already undone"):
        ws.project.rollback(shared)
    for generation in range(undone, undone + 4):
        ws.project.rollback(generation)
    assert ws.quads() == whole


def test_a_row_in_review_is_resolved_by_a_day_in_the_middle(ws):
    days = {day: [f"{nth},a,1,{day}T09:00:00"] for nth, day in enumerate(DAYS[:4])}
    days[DAYS[0]] += [f"2,{name},1,{DAYS[0]}T09:00:00" for name in "xy"]
    twins(ws, days, mode="watermark", modified_at="at")
    ws.project.refresh(date=DAYS[0])
    assert ws.project.reviews()
    ws.write(f"data/{DAYS[0]}.csv", table(days[DAYS[0]][0], header=HEADER))
    ws.project.backfill("crm", DAYS[0], DAYS[3])
    assert (ws.project.log()[0].summary, ws.project.reviews()) == ("crm 2024-03-03 to 2024-03-04", [])


@pytest.mark.thorough
def test_a_match_that_lasts_a_day_leaves_the_ids_of_single_runs(ws, monkeypatch):
    days = {day: [f"1,a,1,{day}"] for day in DAYS[:2]} | {DAYS[2]: ["1,a,1,", "2,a,1,"], DAYS[3]: ["1,b,1,", "2,a,1,"]}
    both = twins(ws, days)
    for each in both:
        each.write("matching.yaml", "crm: [{between: [crm, crm], match: [{left: name, right: name}]}]")
    fill_both(*both, monkeypatch, last=DAYS[3])


def test_a_version_that_the_next_day_corrects_is_still_counted(ws):
    days = {day: [f"1,n{nth},{min(nth, 2)},{day}T09:00:00"] for nth, day in enumerate(DAYS[:4])}
    twins(ws, days, mode="watermark", modified_at="at", version="size")
    assert ws.project.backfill("crm", DAYS[0], DAYS[3]).sources["crm"].changed == 4
