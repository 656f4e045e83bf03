"""Starting a project and checking it."""

from pathlib import Path
from typing import Annotated

import typer

import freshgraph
from freshgraph.cli.terminal import Json, open_project, printable, printed_json

app = typer.Typer()


@app.command()
def init(
    context: typer.Context, directory: Annotated[Path, typer.Argument(metavar="DIR")], as_json: Json = False
) -> None:
    """Start a project, with one small source that is ready to run."""
    written = freshgraph.init(directory)
    if not printed_json(context, as_json, written):
        print(*written, f"Next: freshgraph --project {directory} refresh", sep="\n")


@app.command()
def check(context: typer.Context, as_json: Json = False) -> None:
    """Validate the config against the real sources and targets."""
    findings = open_project(context).check()
    if not printed_json(context, as_json, findings):
        for each in findings:
            text = printable(each.message)
            if each.level in ("invalid", "failed"):
                typer.echo(text, err=True)
            else:
                print(f"{each.level}: {each.subject}: {text}")
    levels = {each.level for each in findings}
    raise typer.Exit(2 if "invalid" in levels else 1 if "failed" in levels else 0)
