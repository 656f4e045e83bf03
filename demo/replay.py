"""Plays the example's days through its DAGs, from where the last call stopped up to today."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from demo.ecosystem import Ecosystem
from demo.instance import Instance
from demo.runner import RunDag, dag_runner
from demo.sources import last_sunday, publish
from freshgraph.results import DRIFT

HISTORY = timedelta(weeks=2)
DAY = timedelta(days=1)


@dataclass
class Replay:
    ecosystem: Ecosystem
    reached: date
    """The last day that was played whole."""
    counts: dict[str, Counter[str]] = field(default_factory=dict)
    """For each source, its runs and the sum of what they reported."""


def today() -> date:
    return datetime.now(UTC).date()


def replay(instance: Instance, console: Console) -> Replay:
    # Kept beside the ledger, so that removing state/ starts the story afresh.
    bookmark = instance.project / "state" / "demo.json"
    played = _read_bookmark(bookmark)
    if played.reached >= today():
        console.print(f"The DAGs have already run up to {played.reached}.")
        return played
    start = played.reached + DAY
    console.print(f"Running the DAGs from {start} to {today()}. Airflow's logs go to {instance.home / 'logs'}")
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Starting Airflow", total=(today() - played.reached).days)
        with dag_runner(instance) as run:
            while played.reached < today():
                day = played.reached + DAY
                publish(played.ecosystem, day, instance.project)
                console.print(f"  {day}  quads: {', '.join(_load(run, played, day))}")
                if swept := list(_sweep(run, played, day)):
                    console.print(f"{'':14}drift: {', '.join(swept)}")
                if day == today():
                    run("freshgraph_health", datetime.now(UTC))
                played.reached = day
                saved = {"first": str(played.ecosystem.first), "reached": str(day), "counts": played.counts}
                bookmark.write_text(json.dumps(saved))
                progress.update(bar, advance=1, description=str(day))
    return played


def _read_bookmark(path: Path) -> Replay:
    if not path.exists():
        return Replay(Ecosystem(today() - HISTORY), today() - HISTORY - DAY)
    saved = json.loads(path.read_text())
    counts = {source: Counter(each) for source, each in saved.get("counts", {}).items()}
    return Replay(Ecosystem(date.fromisoformat(saved["first"])), date.fromisoformat(saved["reached"]), counts)


def _load(run: RunDag, played: Replay, day: date) -> Iterator[str]:
    for source, logical_day in _due(day, played.ecosystem.age(day)):
        counts = run(f"freshgraph_{source}", _midnight(logical_day), ago=today() - day)["quadify"]
        played.counts.setdefault(source, Counter()).update(counts, runs=1)
        yield f"{source} +{counts['added']} -{counts['removed']}"


def _due(day: date, age: int) -> Iterator[tuple[str, date]]:
    """What the scheduler would start that day."""
    if age == 0 or day.day == 1:
        yield "sectors", day
    if age == 0 or day == last_sunday(day):
        yield from ((source, last_sunday(day)) for source in ("investors", "people", "jobs"))
    yield "companies", day
    # Its watermark lets an hourly source be read weekly, which keeps the demo short, and lose no row.
    # Yesterday's run keeps those long waits out of today's freshness.
    if age % 7 == 0 or today() - day <= DAY:
        yield "rounds", day
    if age == 7 or day == today():
        yield "register", day
    # The transcripts come before the calls that they belong to, and link up all the same.
    if day == today():
        yield from ((source, day) for source in ("calendar", "transcripts", "recorder", "activities"))


def _sweep(run: RunDag, played: Replay, day: date) -> Iterator[str]:
    age = played.ecosystem.age(day)
    # The daily sweep is played every other day, again for brevity.
    due = {"freshgraph_reconcile": age > 0 and age % 7 == 0, "freshgraph_reconcile.daily": age % 2 == 0}
    for dag_id in filter(due.get, due):
        for swept in run(dag_id, _midnight(day), ago=today() - day)["sweep"]:
            yield f"{swept['source']} {sum(each[kind] for each in swept['targets'].values() for kind in DRIFT)}"


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)
