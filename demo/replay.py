"""Plays the example's days through its DAGs, from where the last call stopped up to today."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from demo.ecosystem import Ecosystem
from demo.instance import Instance
from demo.runner import dag_runner
from demo.sources import last_sunday, publish

HISTORY = timedelta(weeks=3)


@dataclass
class Replay:
    ecosystem: Ecosystem
    days: list[date]
    counts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For each source, its runs and the sum of what they reported."""


def today() -> date:
    return datetime.now(UTC).date()


def replay(instance: Instance, console: Console) -> Replay:
    # Kept beside the ledger, so that removing state/ starts the story afresh.
    bookmark = instance.project / "state" / "demo.json"
    first, reached = _read_bookmark(bookmark)
    played = Replay(Ecosystem(first), [reached + timedelta(n) for n in range((today() - reached).days + 1)])
    console.print(f"Running the DAGs from {reached} to {today()}. Airflow's logs go to {instance.home / 'logs'}")
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Starting Airflow", total=len(played.days))
        with dag_runner(instance) as run:
            for day in played.days:
                publish(played.ecosystem, day, instance.project)
                news = []
                for source, logical_day in _due(day, everything=day == reached):
                    returned = run(f"freshgraph_{source}", datetime.combine(logical_day, time.min, UTC))
                    counts = returned["quadify"]
                    played.counts[source].update(counts, runs=1)
                    news.append(f"{source} +{counts['added']} -{counts['removed']}")
                    progress.update(bar, description=f"{day} {source:9}")
                bookmark.write_text(json.dumps({"first": str(first), "reached": str(day)}))
                console.print(f"  {day}  quads: {', '.join(news)}")
                progress.advance(bar)
    return played


def _read_bookmark(path: Path) -> tuple[date, date]:
    if not path.exists():
        return today() - HISTORY, today() - HISTORY
    saved = json.loads(path.read_text())
    return date.fromisoformat(saved["first"]), min(date.fromisoformat(saved["reached"]), today())


def _due(day: date, everything: bool) -> Iterator[tuple[str, date]]:
    """What the scheduler would start that day."""
    if everything or day.day == 1:
        yield "sectors", day
    if everything or day == last_sunday(day):
        yield "investors", last_sunday(day)
        yield "people", last_sunday(day)
    yield "companies", day
    # Its watermark lets an hourly source be read weekly, which keeps the demo short, and lose no row.
    if everything or day in (last_sunday(day), today()):
        yield "rounds", day
