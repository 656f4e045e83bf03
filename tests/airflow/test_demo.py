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


def test_the_demo_ends_on_what_changed_and_an_answer(demo):
    def day(age):
        return demo.first + timedelta(days=age)

    ecosystem = Ecosystem(demo.first)
    names = {row["id"]: row["name"] for row in ecosystem.companies(demo.first)}
    largest = max(ecosystem.rounds(demo.last), key=lambda row: row["amount_eur"])
    assert re.search(r"What changed.*\n +companies +22 ", demo.output, re.DOTALL)
    assert re.search(rf"{names['C007']} +{day(5)} +{day(12)}", demo.output)
    assert re.search(rf"{names['C012']} +{day(14)} +no", demo.output)
    assert re.search(rf"series A +{largest['amount_eur']:,}", demo.output)


def test_the_graph_holds_every_source(demo):
    answer = freshgraph.Project(demo.project).query("SELECT ?t (COUNT(*) AS ?n) { ?s a ?t } GROUP BY ?t")
    counts = {re.split("[/#]", str(kind))[-1]: int(count) for kind, count in answer.rows}
    assert counts == {"Corporation": 69, "FundingRound": 44, "Organization": 8, "Person": 12, "Concept": 8}


def test_the_bad_cell_and_the_bad_row_wait_for_review(demo):
    done = finish([sys.executable, "-m", "freshgraph", "--project", demo.project, "review", "list", "--json"])
    assert len(json.loads(done.stdout)) == 2
    assert "about forty" in done.stdout


def test_up_replays_harmlessly_serves_and_stops_on_ctrl_c(demo):
    with subprocess.Popen(demo.command("up"), cwd=CHECKOUT, stdout=subprocess.PIPE, text=True) as up:
        try:
            output = "".join(takewhile(lambda line: "Ctrl-C" not in line, up.stdout))
            assert re.search(rf"{demo.last}  quads: (\w+ \+0 -0,?\s+){{5}}", output), output
            url, password = re.search(r"is at (\S+)\n.*password (\S+)", output).groups()
            login = {"username": "admin", "password": password}
            assert httpx.post(f"{url}/auth/token", json=login, trust_env=False).status_code == 201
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
