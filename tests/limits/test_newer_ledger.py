"""A ledger that a later release has written to is refused at every entry, and left as it is."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from freshgraph.errors import LedgerError
from freshgraph.ledger.manifest import FORMAT
from tests.limits.capped import assert_says, assert_whole_and_working, files_in, refusal
from tests.promises.helpers import DAY1
from tests.web.site import Site, text

WORDS = f"state/ledger has format {FORMAT + 1}, and this release reads up to {FORMAT}", "Upgrade freshgraph"


@pytest.fixture
def newer(loaded):
    manifest = loaded.write("state/ledger/manifests/000000000002.json", json.dumps({"format": FORMAT + 1, "new": []}))
    before = files_in(loaded.root / "state/ledger")
    yield loaded
    assert files_in(loaded.root / "state/ledger") == before
    manifest.unlink()
    assert_whole_and_working(loaded)


COMMANDS = ["status", "verify", "export", "maintain", "rebuild graph", "review list", "erase crm 1 --reason r --yes"]


@pytest.mark.parametrize(
    "command", [f"refresh --date {DAY1}", *(pytest.param(each, marks=pytest.mark.thorough) for each in COMMANDS)]
)
def test_the_command_line(newer, command):
    assert_says(refusal(newer, *command.split()), *WORDS)


def test_python_and_the_pages(newer):
    project = newer.project
    calls = {
        "refresh": lambda: project.refresh(date=DAY1),
        "extract": lambda: project.extract("crm", DAY1),
        "backfill": lambda: project.backfill("crm", DAY1, DAY1),
        "load": lambda: project.load("graph"),
        "rebuild": project.rebuild,
        "reconcile": project.reconcile,
        "status": project.status,
        "check_health": project.check_health,
        "verify": project.verify,
        "maintain": project.maintain,
        "reviews": project.reviews,
        "erasures": project.erasures,
        "catalog": project.catalog,
        "log": project.log,
        "retire": lambda: project.retire("crm"),
        "rollback": lambda: project.rollback(1),
        "query": lambda: project.query("ASK {}"),
        "show": lambda: project.show("crm", 1),
        "export": lambda: project.export(newer.root / "all.nq"),
        "erase": lambda: project.erase("crm", 1, reason="asked"),
    }
    messages = {}
    for name, call in calls.items():
        try:
            messages[name] = repr(call())
        except LedgerError as error:
            messages[name] = str(error)
    assert {name: message for name, message in messages.items() if WORDS[0] not in message} == {}
    site = Site(newer)
    for page in ("/", "/sources/crm", "/reviews/", "/alerts/", "/entities/crm?key=1"):
        assert_says(text(site.get(page, status=409)), *WORDS)


def test_tasks_fail_with_no_retry(newer):
    from airflow.sdk.exceptions import AirflowFailException

    from freshgraph.airflow.dags import build_dags

    context = {
        "dag_run": SimpleNamespace(
            run_type="manual", logical_date=None, run_after=datetime.now(UTC), conf={"date": DAY1}
        ),
        "ti": SimpleNamespace(xcom_pull=lambda task_ids: "batch"),
    }
    dags = build_dags(newer.root)
    for task in (*dags["freshgraph_crm"].tasks, *dags["freshgraph_maintenance"].tasks):
        with pytest.raises(AirflowFailException, match=WORDS[0]):
            task.execute(context)
