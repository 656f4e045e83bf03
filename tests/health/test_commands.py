"""The sweep, its alerts and its reviews from the command line."""

import csv
import json

import pytest

from tests.promises.helpers import DAY1, DAY2, DAY3, numbered, poll, table, watermarked

FIVE = ("missing_in_graph", "missing_in_source", "different", "by_policy", "pending")


@pytest.mark.thorough
def test_from_a_sweep_to_its_alert_and_its_repair(ws):
    watermarked(ws)
    last = f"last,Last,{DAY2}"
    poll(ws, *(f"{row},{DAY1}" for row in numbered(12)), last)
    ws.project.reconcile(date=DAY2)
    ws.write("data/crm.csv", table(f"0,=1+1,{DAY1}", f"1,n1,{DAY1}", f"new,New,{DAY1}", last, header="id,name,at"))

    swept = ws.cli_json("reconcile", "--date", DAY3, "--repair")
    assert (swept["sources"], swept["repaired"]) == ({"crm": dict(zip(FIVE, (1, 10, 1, 0, 0), strict=True))}, 1)
    [alert] = swept["alerts"]
    assert (alert["source"], alert["kind"], alert["state"]) == ("crm", "missing_in_source", "firing")

    rows = list(csv.DictReader(ws.cli("findings", "crm").stdout.splitlines()))
    assert {(row["source_value"], row["graph_value"]) for row in rows if row["key"] == "0"} == {("'=1+1", "n0")}
    status = ws.cli_json("status")
    assert status["sources"]["crm"]["slopes"]["missing_in_source"] == 10
    assert (status["open_reviews"], status["targets"]["graph"]["generation"]) == (11, status["generation"])
    assert "FIRING" in (text := ws.cli("status").stdout) and "10 (+10.0/day)" in text

    assert ws.cli_json("alert", "silence", alert["id"], "--until", "2999-01-01")["state"] == "silenced"
    assert "accepted the new level" in ws.cli("alert", "accept", alert["id"], "--note", "A purge").stdout
    assert ws.cli("alert", "acknowledge", alert["id"]).returncode == 2
    assert ws.cli("review", "approve", "--source", "crm").returncode == 2
    assert ws.cli_json("review", "approve", "--source", "crm", "--kind", "missing_in_source")["repaired"] == 10
    assert ws.cli("review", "reject", "--source", "crm", "--kind", "different").returncode == 0
    assert (ws.project.reviews(), ws.values()) == ([], ["Last", "New", "n0", "n1"])
    assert ws.cli_json("maintain")["checkpointed"] == ["crm"]


def test_a_failed_sweep_exits_1_with_the_other_sources_counts(ws):
    for name in ("a", "b"):
        ws.mapping(name)
    ws.snapshot(DAY1, table("1,A"), "b")
    done = ws.cli("reconcile", "--json")
    assert (done.returncode, list(json.loads(done.stdout)["sources"])) == (1, ["b"])
    assert "Traceback" not in done.stderr
    assert ws.cli("reconcile", "nobody").returncode == 2
    assert ws.cli("findings", "a").returncode == 2
