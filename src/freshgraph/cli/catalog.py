"""The catalog's command."""

from pathlib import Path
from typing import Annotated

import typer

from freshgraph.cli.terminal import Json, open_project, print_table, printable, printed_json

app = typer.Typer()
_COUNTED = ("observed", "excluded", "failed", "awaiting_review", "published")


@app.command()
def catalog(
    context: typer.Context,
    sources: Annotated[list[str] | None, typer.Argument(help="Those to inventory. Default: all.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="Write the bundle here.")] = None,
    partition: Annotated[str | None, typer.Option(help="Whose bundle, if there are several.")] = None,
    due: Annotated[bool, typer.Option("--due", help="Only sources whose trigger or sweep is due.")] = False,
    rollback: Annotated[int | None, typer.Option(metavar="GENERATION", help="Publish this one again instead.")] = None,
    as_json: Json = False,
) -> None:
    """Inventory the sources' metadata, and publish it in the Open Knowledge Format."""
    project = open_project(context)
    if rollback is None:
        result = project.catalog(sources or (), out, partition=partition, due=due)
    else:
        result = project.rollback_catalog(rollback, out, partition=partition)
    if not printed_json(context, as_json, result):
        print_table(
            ["source", *_COUNTED], ([name, *(len(each[c]) for c in _COUNTED)] for name, each in result.sources.items())
        )
        for name, each in result.partitions.items():
            changes = f"{len(each.regenerated):,} regenerated, {len(each.dirty):,} dirty, {len(each.removed):,} removed"
            print(f"Catalog generation {result.generation}, partition {name}: {each.concepts:,} concepts; {changes}.")
        if result.asked:
            print(f"{result.asked:,} review(s) opened.")
    for line in [*(f"{name}: {each}" for name, drift in result.drift.items() for each in drift), *result.failed]:
        typer.echo(printable(line), err=True)
    raise typer.Exit(1 if result.failed else 0)
