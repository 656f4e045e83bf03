"""`make demo` and `make up`, on a copy of the example."""

import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import date, timedelta
from itertools import takewhile
from types import SimpleNamespace

import httpx
import psutil
import pytest

import freshgraph
from demo.ecosystem import Ecosystem
from demo.instance import CHECKOUT
from demo.sources import last_sunday

pytestmark = pytest.mark.thorough


def finish(command):
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    project = shutil.copytree(CHECKOUT / "include", folder / "include", ignore=shutil.ignore_patterns("data", "state"))

    def command(name):
        return [
            sys.executable,
            "-m",
            "demo",
            name,
            "--project",
            project,
            "--home",
            folder / "home",
            "--port=0",
        ]

    done = finish(command("run"))
    assert (done.returncode, done.stderr) == (0, "")
    first, last = map(date.fromisoformat, re.search(r"from (\S+) to (\S+)\.", done.stdout).groups())
    return SimpleNamespace(project=project, command=command, output=done.stdout, first=first, last=last)


def test_the_demo_shows_what_changed_and_an_answer(demo):
    def day(age):
        return demo.first + timedelta(days=age)

    ecosystem = Ecosystem(demo.first)
    names = {row["id"]: row["name"] for row in ecosystem.companies(demo.first)}
    largest = max(ecosystem.rounds(demo.last), key=lambda row: row["amount_eur"])
    assert re.search(r"What changed.*\n +companies +15 ", demo.output, re.DOTALL)
    assert re.search(rf"{names['C007']} +{day(3)} +{day(8)}", demo.output)
    assert re.search(rf"{names['C012']} +{day(9)} +no", demo.output)
    assert re.search(rf"series A +{largest['amount_eur']:,}", demo.output)


def test_the_graph_holds_every_source(demo):
    answer = freshgraph.Project(demo.project).query("SELECT ?t (COUNT(*) AS ?n) { ?s a ?t } GROUP BY ?t")
    counts = {re.split("[/#]", str(kind))[-1]: int(count) for kind, count in answer.rows}
    # The eighth fund is in a spreadsheet saved on the last day, if that is a Sunday.
    funds = 7 + (demo.last.isoweekday() == 7)
    jobs = len(Ecosystem(demo.first).jobs(last_sunday(demo.last)))
    fixed = {"Corporation": 66, "FundingRound": 30, "Person": 12, "Concept": 8, "Event": 21}
    assert counts == {**fixed, "Organization": funds, "JobPosting": jobs}


def test_the_demo_ends_on_its_one_alert(demo):
    project = freshgraph.Project(demo.project)
    assert [sweep.counts.different for sweep in project.health("jobs").sweeps] == [0, 0, 0, 0, 0, 0, 6, 12]
    assert [(a.source, a.kind, a.state) for a in project.alerts(True)] == [("jobs", "different", "firing")]
    ending = demo.output[demo.output.index("[freshgraph] FIRING: jobs different") :]
    assert "'J001'" in ending and "without updated_at moving" in ending
    assert ending.endswith("`make up` shows its records.\n")
    others = {name: each.counts for name, each in project.status().sources.items() if name != "jobs" and each.counts}
    assert {(each.missing_in_graph, each.missing_in_source, each.different) for each in others.values()} == {(0, 0, 0)}


def test_every_meeting_is_one_entity_with_its_transcript_once_that_has_come(demo):
    answer = freshgraph.Project(demo.project).query(
        "SELECT (COUNT(?minutes) AS ?m) (COUNT(?text) AS ?t) (COUNT(?name) AS ?n) { ?s a schema:Event"
        " ; ex:minutes ?minutes"
        " OPTIONAL { ?s schema:transcript ?text } OPTIONAL { ?s schema:about/schema:legalName ?name } }"
    )
    assert answer.rows == [(21, 19, 16)]


def test_bad_data_conflicts_and_a_jump_wait_for_review(demo):
    review_list = ["review", "list", "--json"]
    done = finish([sys.executable, "-m", "freshgraph", "--project", demo.project, *review_list])
    kinds = sorted(review["kind"] for review in json.loads(done.stdout) if review["source"] != "jobs")
    assert kinds == ["cell", "conflict", "conflict", "jump", "row"]
    assert "about forty" in done.stdout


def test_up_replays_nothing_serves_the_alert_and_stops_on_ctrl_c(demo):
    with subprocess.Popen(demo.command("up"), cwd=CHECKOUT, stdout=subprocess.PIPE, text=True) as up:
        try:
            output = "".join(takewhile(lambda line: "Ctrl-C" not in line, up.stdout))
            assert f"{demo.last}  quads" not in output
            url, password = re.search(r"is at (\S+)\n.*password (\S+)", output).groups()
            login = {"username": "admin", "password": password}
            token = httpx.post(f"{url}/auth/token", json=login, trust_env=False, timeout=60).json()["access_token"]
            (link,) = re.findall(rf"{url}/freshgraph/alerts/\w+", output)
            page = httpx.get(link, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60)
            assert page.status_code == 200 and "J001" in page.text
            assert "Stop that one first" in finish(demo.command("run")).stderr

            started = psutil.Process(up.pid).children(recursive=True)
            listening = set()
            for process in started:
                with suppress(psutil.NoSuchProcess):
                    listening |= {c.laddr for c in process.net_connections() if c.status == "LISTEN"}
            assert [f"http://{ip}:{port}" for ip, port in listening] == [url]
            assert url.startswith("http://127.0.0.1:")
        finally:
            up.send_signal(signal.SIGINT)
        assert up.wait(60) == 0
    _, alive = psutil.wait_procs(started, timeout=5)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
