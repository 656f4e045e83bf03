"""A simulated half year under a real scheduler. Each test then looks at a part of the outcome.

FRESHGRAPH_THOROUGH=1 pytest tests/soak -s
FRESHGRAPH_SOAK_DAYS (15 or more) sets its length, and FRESHGRAPH_SOAK_SEED its data and kills.
"""

import os
import time
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from freshgraph.results import DRIFT
from tests.soak import disk, truth
from tests.soak.feeds import Feeds
from tests.soak.killer import Killer
from tests.soak.project import write_dag_file, write_project
from tests.soak.scheduler import Scheduler
from tests.soak.store import Store
from tests.soak.story import STORE_IS_DOWN, Story
from tests.soak.world import DISPUTED, ERASED, ERASED_NAME, FIRST_DAY, JUMPED, SOURCES, World, key_of, number_of
from tests.support.airflow import on_postgres, running_airflow
from tests.support.needs import need
from tests.support.postgres import postgres  # noqa: F401
from tests.support.traces import traces_in
from tests.support.workspace import CURRENT, META, SCHEMA, Workspace

pytestmark = pytest.mark.thorough

DAYS = int(os.environ.get("FRESHGRAPH_SOAK_DAYS", 182))
SEED = int(os.environ.get("FRESHGRAPH_SOAK_SEED", 1))
PASSING_FAULTS = (STORE_IS_DOWN, "The target graph gave no whole answer", "was erased while", "an erasure has been")


@pytest.fixture(scope="module")
def story(tmp_path_factory, postgres):  # noqa: F811
    need(os.access("/proc/locks", os.R_OK), "Linux's /proc/locks")
    folder = tmp_path_factory.mktemp("soak")
    ws, store = Workspace(folder / "project"), Store(folder / "store")
    with ExitStack() as stack:

        def database(name):
            uri = postgres.new_database(name)
            return uri, stack.enter_context(psycopg.connect(uri, autocommit=True))

        (sources_uri, sources), (airflow_uri, metadata) = database("soak_sources"), database("soak_airflow")
        stack.callback(store.stop)
        store.start()
        write_project(ws, store.url)
        (folder / "tmp").mkdir()
        env = {
            "TMPDIR": str(folder / "tmp"),
            "AIRFLOW_CONN_SOURCES": sources_uri,
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "true",
            **on_postgres(airflow_uri),
        }
        dags = write_dag_file(ws, FIRST_DAY + timedelta(days=DAYS - 1))
        airflow = stack.enter_context(running_airflow(folder / "airflow", ws.root, dags=dags, env=env))
        scheduler = Scheduler(airflow, metadata)
        story = Story(DAYS, Feeds(World(SEED), ws, sources), store, scheduler, Killer(scheduler, SEED))
        story.play()
        print(f"\n{disk.table(story.usage.values())}")
        yield story
        print(f"\n{figures(story)}")


@pytest.fixture(scope="module")
def ending(story):
    """As the story left things, before any drift is planted."""
    quads = story.store.quads()
    entities = truth.entities_by_key(quads)
    return SimpleNamespace(
        quads=quads,
        entities=entities,
        true_entities=truth.true_entities(story.world),
        true_current=truth.true_current(story.world, entities),
        true_history=truth.true_history(story.feeds.history),
        open_reviews=story.ws.project.reviews(),
        aged=disk.aged_copy(story.ws, story.ws.root.with_name("rebuilt")),
        sweep=story.scheduler.sweep(),
    )


def figures(story):
    runs = dict(story.scheduler.rows("SELECT run_type, count(*) FROM dag_run GROUP BY run_type"))
    tries = {state: len(story.scheduler.tries(state)) for state in ("success", "failed")}
    kills = dict(Counter(attempt.task_id for attempt in story.killer.killed))
    return (
        f"{DAYS} days in {time.monotonic() - story.began:.0f} s. Runs: {runs}. Tries of tasks: {tries}. Kills: {kills}."
        f" Loads that met the outage: {len(story.loads_that_met_the_outage())}."
        f" Rows in snapshots: {story.feeds.snapshot_rows}."
    )


def assert_same(found, wanted):
    """pytest's own comparison of sets this large takes minutes."""
    surplus, lacking = (sorted(map(str, quads)) for quads in (found - wanted, wanted - found))
    assert (len(surplus), len(lacking)) == (0, 0), "\n".join(["Surplus:", *surplus[:10], "Lacking:", *lacking[:10]])


def test_the_store_equals_a_rebuild(ending):
    ending.aged.project.rebuild()
    print(f"\n{len(ending.quads)} quads")
    assert_same(ending.quads, ending.aged.quads())


def test_the_ledger_is_whole_with_and_without_its_superseded_files(story, ending):
    for ws in (story.ws, ending.aged):
        done = ws.cli("verify")
        assert done.returncode == 0, done.stdout + done.stderr


def test_records_form_the_true_entities(ending):
    ids = [{ending.entities[key] for key in keys} for _, keys, _ in ending.true_entities]
    assert {len(each) for each in ids} == {1}
    assert len(set().union(*ids)) == len(ids)


def test_current_holds_what_is_true(ending):
    assert_same({quad for quad in ending.quads if quad.graph_name.value == CURRENT}, ending.true_current)


def test_the_dated_graphs_hold_what_the_sources_said(ending):
    """But for titles: versions that had gone before the mapping asked for those have none."""
    history = {quad for quad in ending.quads if quad.graph_name.value not in (CURRENT, META)}
    titles = {quad for quad in history | ending.true_history if quad.predicate.value == f"{SCHEMA}jobTitle"}
    assert_same(history - titles, ending.true_history - titles)


def test_only_the_unanswered_questions_are_open(ending):
    found = sorted((review.kind, number_of(review.key)) for review in ending.open_reviews)
    assert found == [("conflict", DISPUTED["open"]), ("jump", JUMPED["open"])]


def test_the_erased_person_is_only_in_the_source(story, ending):
    key = key_of("people", ERASED)
    (name,) = story.feeds.database.execute("SELECT name FROM people WHERE id = %s AND NOT deleted", [key]).fetchone()
    assert ERASED_NAME in name
    assert [erasure.state for erasure in story.ws.project.erasures()] == ["closed"]
    assert [line for line in map(str, ending.quads) if key in line or ERASED_NAME in line] == []
    neighbour = key_of("people", ERASED + 1)
    assert {marker for _, marker in traces_in(story.ws.root / "state", key, ERASED_NAME, neighbour)} == {neighbour}


def test_backfills_overlapped_in_both_directions_beside_regular_runs(story):
    overlaps = story.scheduler.rows(
        """
        SELECT DISTINCT a.dag_id = b.dag_id, b.run_type = 'backfill' FROM dag_run AS a, dag_run AS b
        WHERE a.id <> b.id AND a.run_type = 'backfill' AND b.dag_id = ANY(%s)
          AND (a.start_date, a.end_date) OVERLAPS (b.start_date, b.end_date)
        """,
        [f"freshgraph_{source}" for source in SOURCES],
    )
    assert set(overlaps) == {(True, True), (True, False), (False, True), (False, False)}
    orders = story.scheduler.rows(
        """
        SELECT DISTINCT a.logical_date < b.logical_date FROM backfill_dag_run AS a JOIN backfill_dag_run AS b
        ON a.backfill_id = b.backfill_id AND a.sort_ordinal < b.sort_ordinal
        """
    )
    assert set(orders) == {(True,), (False,)}
    commits = Counter(attempt[:2] for attempt in story.scheduler.tries("success") if attempt.task_id == "quadify")
    assert max(commits.values()) == 2, "No run was reprocessed."


def test_kills_hit_running_tasks_of_every_kind(story):
    assert set(story.killer.killed) <= story.scheduler.tries("failed")
    assert {attempt.task_id for attempt in story.killer.killed} == {"extract", "quadify", "load_graph", "erase"}


def test_killed_tasks_left_no_scratch_folder(story, ending):
    temporary = Path(story.scheduler.airflow.instance.env["TMPDIR"])
    # A health check may be using one.
    story.scheduler.airflow.wait_for(lambda: not list(temporary.glob("freshgraph-*")), "the scratch folders to go", 60)


def test_runs_went_on_committing_while_loads_failed(story):
    assert story.loads_that_met_the_outage()
    assert story.published_after_outage > story.published_before_outage


def test_retries_hid_no_other_fault(story):
    failed = story.scheduler.tries("failed") - set(story.killer.killed)
    assert [each for each in failed if not any(fault in story.scheduler.log(each) for fault in PASSING_FAULTS)] == []


def test_upkeep_and_the_catalog_ran(story):
    succeeded = {attempt.task_id for attempt in story.scheduler.tries("success")}
    assert {"maintain", "publish"} <= succeeded
    assert any("checkpoint" in generation.summary for generation in story.ws.project.log(10**6))
    (bundle,) = (story.ws.root / "state/catalog").glob("*/coverage.md")
    assert {page.stem for page in bundle.with_name("sources").glob("*.md")} >= set(SOURCES)
    assert any("jobTitle" in page.read_text() for page in bundle.with_name("fields").glob("people/*.md"))


def test_the_ledger_grows_with_the_changes_and_not_with_the_days(story):
    """The last two chapters are as long as each other and read as much, but only in the last does anything change."""
    first, before, quiet, busy = (story.usage[name] for name in ("first", "outage", "quiet", "last"))
    assert quiet.changes == before.changes and quiet.generations > before.generations
    assert quiet.kept - before.kept < (busy.kept - quiet.kept) / 4
    # A change costs more than a first version: it also removes quads, and comes in a smaller file.
    assert (busy.kept - quiet.kept) / (busy.changes - quiet.changes) < 5 * first.kept / first.changes


def test_a_sweep_finds_no_drift(ending):
    found = {source: [counts[kind] for kind in (*DRIFT, "pending")] for source, counts in ending.sweep.items()}
    assert found == {source: [0, 0, 0, 0] for source in SOURCES}
    assert ending.sweep["people"]["by_policy"] == 1


def test_a_sweep_finds_exactly_the_planted_drift(story, ending):
    planted = {
        source: story.feeds.plant_drift(source, story.last_day, added=2 + n, removed=7 + n, edited=12 + n)
        for n, source in enumerate(SOURCES)
    }
    for key in (key_of("products", number) for number in range(3)):
        story.store.update(f'INSERT DATA {{ GRAPH <{CURRENT}> {{ {ending.entities[key]} <{SCHEMA}name> "Stray" }} }}')
        planted["products"]["different"].add(key)

    counts, project = story.scheduler.sweep(), story.ws.project
    for source, keys in planted.items():
        assert {kind: counts[source][kind] for kind in DRIFT} == {kind: len(keys[kind]) for kind in DRIFT}, source
        assert {kind: {each.key for each in project.discrepancies(source, kind=kind)} for kind in DRIFT} == keys
