"""The command line. Commands import the engine only when they run."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from freshgraph import progress
from freshgraph.cli import (
    alert,
    catalog,
    changes,
    entity,
    erase,
    graph,
    health,
    review,
    run,
    setup,
    steward,
    terminal,
    upkeep,
)
from freshgraph.errors import FreshgraphError
from freshgraph.failures import disk_failure

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for commands in (setup, run, health, graph, entity, changes, catalog, erase, upkeep):
    app.add_typer(commands.app)
app.add_typer(review.app, name="review")
app.add_typer(alert.app, name="alert")
app.add_typer(steward.app, name="steward")
app.add_typer(steward.match, name="match")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"freshgraph {version('freshgraph')}")
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    project: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The project folder. Default: FRESHGRAPH_PROJECT, else here."),
    ] = None,
    as_json: terminal.Json = False,
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the release.")] = False,
) -> None:
    """Keep an RDF knowledge graph in step with its sources.

    Exit codes: 0 done, 1 failed, 2 bad usage or config, 3 batch held for review.
    """
    context.obj = terminal.Options(project, as_json)


def main() -> None:
    # Imports make most of a command's objects, and collecting among them, now or at exit, takes a tenth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    terminal.log_to_stderr()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with progress.shown_on(terminal.progress_bar):
            app(prog_name="freshgraph")
    except FreshgraphError as error:
        print(terminal.printable(str(error)), file=sys.stderr)
        sys.exit(error.exit_code)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        sys.exit(terminal.printable(str(disk_failure(error))))
    except MemoryError:
        sys.exit("The machine ran out of memory. Give it more, or split the source; nothing already stored is lost.")
