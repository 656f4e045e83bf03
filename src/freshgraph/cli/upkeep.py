"""Commands that look after the ledger and the targets."""

from typing import Annotated

import typer

from freshgraph.cli.terminal import Json, open_project, printed_json

app = typer.Typer()


@app.command()
def load(
    context: typer.Context,
    target: Annotated[str | None, typer.Argument(help="Default: the first.")] = None,
    as_json: Json = False,
) -> None:
    """Catch a target up with the ledger, without reading any source."""
    result = open_project(context).load(target)
    if not printed_json(context, as_json, result):
        change = f"{result.added:,} added, {result.removed:,} removed"
        print(f"{result.target} is at generation {result.generation}: {change}.")


@app.command()
def rebuild(context: typer.Context, target: str, as_json: Json = False) -> None:
    """Replace this project's graphs in a target with a fresh projection of the ledger."""
    result = open_project(context).rebuild(target)
    if not printed_json(context, as_json, result):
        print(f"{target} is at generation {result.generation}, with {result.added:,} quads.")


@app.command()
def verify(context: typer.Context, as_json: Json = False) -> None:
    """Check the ledger's files against their manifests, and name any damage."""
    found = open_project(context).verify()
    if not printed_json(context, as_json, found):
        print(f"{found.generations:,} generation(s), {found.files:,} file(s) of data, {len(found.damage):,} damaged.")
        for each in found.damage:
            typer.echo(each, err=True)
    raise typer.Exit(1 if found.damage else 0)


@app.command()
def maintain(context: typer.Context, as_json: Json = False) -> None:
    """Checkpoint the ledger, and remove abandoned batches and superseded files."""
    done = open_project(context).maintain()
    if not printed_json(context, as_json, done):
        print(
            f"Checkpointed {len(done.checkpointed)} source(s); removed {done.batches_expired} batch(es) "
            f"and {done.files_removed} file(s)."
        )
