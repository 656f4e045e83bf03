"""The half year, in chapters. In each the world moves on, all runs start together, and something happens meanwhile."""

import time
from contextlib import contextmanager
from datetime import timedelta

from tests.soak import disk
from tests.soak.project import SNAPSHOTS, is_due, write_people, write_products
from tests.soak.world import DISPUTED, ERASED, FIRST_DAY, JUMPED, MERGED, NEVER, PICKED, SOURCES, SPLIT, key_of

CHAPTERS = ("questions", "stewards", "erasure", "mapping", "outage", "quiet", "last")
TASKS = ("extract", "quadify", "load_graph")
STORE_IS_DOWN = "The target graph cannot be reached"
REPROCESSED = timedelta(days=7)


class Story:
    def __init__(self, days, feeds, store, scheduler, killer):
        self.feeds, self.store, self.scheduler, self.killer = feeds, store, scheduler, killer
        self.world, self.ws = feeds.world, feeds.ws
        later = [FIRST_DAY + timedelta(days=number) for number in range(1, days)]
        cuts = [len(later) * number // len(CHAPTERS) for number in range(len(CHAPTERS) + 1)]
        self.days = {name: later[cuts[number] : cuts[number + 1]] for number, name in enumerate(CHAPTERS)}
        self.last_day = later[-1]
        self.usage = {}
        self.began = time.monotonic()

    def play(self):
        self._first_day()
        self.world.begin(self.days["questions"][0] - timedelta(days=1))
        self.world.raise_questions()
        with self._chapter("questions"):
            self.scheduler.trigger("catalog")
        with self._chapter("stewards"):
            self._decide()
        with self._chapter("erasure", also_kill=[("freshgraph_erase", "erase")]):
            person = {"source": "people", "key": [key_of("people", ERASED)]}
            self.scheduler.trigger("erase", **person, reason="Ticket 7", confirm=True)
        write_people(self.ws, title="schema:jobTitle")
        with self._chapter("mapping"):
            self._wait_for_commits(2)
            write_products(self.ws, obj_datatype="decimal")
            self.scheduler.trigger("products", date=str(self.days["mapping"][-1]))
        with self._chapter("outage"):
            self._outage()
        with self._chapter("quiet", churn=False, reach_back=REPROCESSED):
            pass
        with self._chapter("last"):
            self.scheduler.trigger("catalog")

    def loads_that_met_the_outage(self):
        loads = (attempt for attempt in self.scheduler.tries("failed") if attempt.task_id == "load_graph")
        return [attempt for attempt in loads if STORE_IS_DOWN in self.scheduler.log(attempt)]

    def _first_day(self):
        self.feeds.publish_tables()
        for source in SNAPSHOTS:
            self.feeds.publish_snapshot(source, FIRST_DAY)
            self.scheduler.trigger(source, date=str(FIRST_DAY))
        # The others are read by the scheduled run that this starts.
        for source in SOURCES:
            self.scheduler.airflow.unpause(f"freshgraph_{source}")
        started = "SELECT DISTINCT dag_id FROM dag_run WHERE dag_id = ANY(%s)"
        dag_ids = [f"freshgraph_{source}" for source in SOURCES]
        self.scheduler.wait_for(lambda: len(self.scheduler.rows(started, dag_ids)) == len(SOURCES), "the first runs")
        self.scheduler.settle()
        self._measure("first", FIRST_DAY)

    @contextmanager
    def _chapter(self, name, *, churn=True, reach_back=timedelta(0), also_kill=()):
        days = self.days[name]
        for day in days:
            self.world.begin(day)
            if churn:
                self.world.churn()
            for source in SNAPSHOTS:
                if is_due(source, day) or day == days[-1]:
                    self.feeds.publish_snapshot(source, day)
        self.feeds.publish_tables()
        turn = CHAPTERS.index(name)
        victims = [(f"freshgraph_{SOURCES[(turn + step) % len(SOURCES)]}", task) for task in TASKS for step in (0, 2)]
        with self.killer.killing([*victims, *also_kill]):
            self._start_runs(days[0] - reach_back, days[-1], turn)
            yield
            self.scheduler.trigger("maintenance")
            self.scheduler.settle()
        self._measure(name, days[-1])

    def _start_runs(self, first, last, turn):
        days = [first + timedelta(days=number) for number in range((last - first).days + 1)]
        for number, source in enumerate(SOURCES):
            if any(is_due(source, day) for day in days):
                self.scheduler.backfill(source, first, last, backwards=(turn + number) % 2 == 1)
            if source not in SNAPSHOTS:
                self.scheduler.trigger(source)
            elif not is_due(source, last):
                self.scheduler.trigger(source, date=str(last))

    def _decide(self):
        def records(number):
            return [f"{source}/{key_of(source, number)}" for source in ("crm", "register")]

        project = self.ws.project
        project.pick(records(PICKED)[0], "name", origin="crm")
        project.split(records(SPLIT)[0])
        project.never(*records(NEVER))
        project.merge(*records(MERGED))
        for kind, numbers in [("conflict", DISPUTED), ("jump", JUMPED)]:
            reviews = {review.key[-6:]: review.id for review in project.reviews(kind=kind)}
            assert sorted(map(int, reviews)) == sorted(numbers.values())
            project.approve(reviews[f"{numbers['approve']:06}"])
            project.reject(reviews[f"{numbers['reject']:06}"])

    def _outage(self):
        ledger = self.ws.project.ledger
        self._wait_for_commits(1)
        self.store.stop()
        self.published_before_outage = ledger.head().published
        self.scheduler.wait_for(lambda: len(self.loads_that_met_the_outage()) >= 3, "loads to fail")
        self.published_after_outage = ledger.head().published
        self.store.start()

    def _wait_for_commits(self, count):
        ledger = self.ws.project.ledger
        goal = ledger.head().generation + count
        self.scheduler.wait_for(lambda: ledger.head().generation >= goal, "runs to commit")

    def _measure(self, name, day):
        aged = disk.aged_copy(self.ws, self.ws.root.with_name("aged"))
        days, generations = (day - FIRST_DAY).days + 1, self.ws.project.ledger.head().generation
        sizes = disk.bytes_by_kind(self.ws), disk.bytes_by_kind(aged)
        self.usage[name] = disk.Usage(name, days, self.feeds.changes, generations, *sizes)
        print(f"\n{time.monotonic() - self.began:5.0f} s: {name}, day {days}, generation {generations}", end="")
