"""What the demo ends on: the runs' counts, answers read back from the graph, and the alert."""

from collections.abc import Iterable
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

import freshgraph
from demo.replay import Replay
from freshgraph.health.notices import Notice

QUERIES = Path(__file__).parent / "queries"
COUNTS = ("runs", "read", "changed", "withdrawn", "rejected", "added", "removed")


def report(played: Replay, project: Path, console: Console) -> None:
    rows = [(source, *(counts[name] for name in COUNTS)) for source, counts in played.counts.items()]
    headings = ("source", "runs", "read", "changed", "withdrawn", "rejected", "+quads", "-quads")
    _show(console, "What changed", headings, rows)
    for path in sorted(QUERIES.glob("*.rq")):
        sparql = path.read_text(encoding="utf-8")
        answer = freshgraph.Project(project).query(sparql)
        _show(console, sparql.splitlines()[0].removeprefix("# "), answer.columns, answer.rows)


def show_alerts(project: Path, console: Console, airflow_url: str | None = None) -> None:
    """In the words of the mail that whoever is on call would get."""
    opened = freshgraph.Project(project)
    for alert in opened.alerts():
        mapping = opened.config.mappings.get(alert.source)
        notice = Notice(alert, mapping.owner if mapping else None)
        link = f"{airflow_url}/freshgraph/alerts/{alert.id}" if airflow_url else "`make up` shows its records."
        console.print(f"\n{notice.subject}", style="bold red")
        console.print(notice.text(link))


def _show(console: Console, title: str, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else str(cell or "") for cell in row))
    console.print(f"\n{title}", style="bold")
    console.print(table, soft_wrap=False)
