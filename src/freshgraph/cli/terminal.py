"""What every command shares: results to stdout, progress and warnings to stderr."""

import json
import logging
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, is_dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import freshgraph
from freshgraph.errors import FreshgraphError
from freshgraph.progress import Advance

if TYPE_CHECKING:
    from rich.progress import Progress

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Why = Annotated[str, typer.Option(metavar="TEXT", help="The reason, kept with a steward's decision.")]
Out = Annotated[Path | None, typer.Option("--out", "-o", help="Write here instead of stdout; .gz compresses.")]
AsOf = Annotated[
    str | None, typer.Option(metavar="TIME", help="What was true then. A bare date is the end of that UTC day.")
]
KnownAt = Annotated[
    str | None, typer.Option(metavar="TIME|GENERATION", help="Go by what the ledger knew then, not by all it knows.")
]
Target = Annotated[str | None, typer.Option(help="Default: the first.")]


@dataclass(frozen=True)
class Options:
    project: Path | None
    as_json: bool


def open_project(context: typer.Context) -> freshgraph.Project:
    return freshgraph.Project(context.obj.project)


def next_step(project: Path | None, *command: str) -> str:
    return "Next: " + shlex.join(["freshgraph", *(("--project", str(project)) if project else ()), *command])


def wants_json(context: typer.Context, as_json: bool) -> bool:
    """It can be asked for before or after the command's name."""
    return as_json or bool(context.obj.as_json)


def printed_json(context: typer.Context, as_json: bool, result: Any) -> bool:
    if wants_json(context, as_json):
        print(json.dumps(result, indent=2, default=_plain))
        return True
    return False


def reported[T](run: Callable[[], T], show: Callable[[T], None]) -> None:
    """Show what a run did, also when part of it failed."""
    try:
        show(run())
    except FreshgraphError as error:
        if error.result:
            show(error.result)
        raise


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    # As pydantic and the event log spell UTC.
    return value.isoformat().replace("+00:00", "Z") if hasattr(value, "isoformat") else str(value)


def printable(text: str) -> str:
    """A source's control characters must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [["" if value is None else printable(str(value)).replace("\n", "\\n") for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(columns, *cells, strict=True)]
    for row in [columns, ["-" * min(width, 80) for width in widths], *cells]:
        print("  ".join(text.ljust(min(width, 80)) for text, width in zip(row, widths, strict=True)).rstrip())


class _Stderr(logging.Handler):
    """Looks stderr up each time, since a progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def log_to_stderr() -> None:
    logger = logging.getLogger("freshgraph")
    logger.handlers, logger.propagate = [_Stderr()], False
    logger.setLevel(logging.INFO)


@cache
def _bars() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[done]}")
    return Progress(*columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def progress_bar(title: str, total: int | None) -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield lambda _amount: None
        return
    bars, done = _bars(), 0
    task = bars.add_task(title, total=total, done="")
    bars.start()

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        bars.update(task, completed=done, done=f"{done:,}" + (f" of {total:,}" if total else ""))

    try:
        yield advance
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()
