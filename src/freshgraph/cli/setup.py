"""Starting a project, adding sources to it and checking it."""

from pathlib import Path
from typing import Annotated

import typer

import freshgraph
from freshgraph.cli.terminal import Json, next_step, open_project, printable, printed_json

app = typer.Typer()
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be written, and write nothing.")]


@app.command()
def init(
    context: typer.Context, directory: Annotated[Path, typer.Argument(metavar="DIR")], as_json: Json = False
) -> None:
    """Start a project, with one small source that is ready to run."""
    written = freshgraph.init(directory)
    if not printed_json(context, as_json, written):
        print(*written, next_step(directory, "refresh"), sep="\n")


@app.command()
def add(
    context: typer.Context,
    file: Annotated[str | None, typer.Argument(help="CSV, xlsx, JSON Lines or Parquet.")] = None,
    conn_id: Annotated[str | None, typer.Option(metavar="ID", help="An Airflow connection.")] = None,
    table: Annotated[str | None, typer.Option(metavar="NAME", help="Its table, in place of a file.")] = None,
    name: Annotated[str | None, typer.Option(help="The source's. Default: from the file's or table's.")] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Profile a file or table, and write a mapping of it."""
    added = open_project(context).add(file, conn_id=conn_id, table=table, name=name, dry_run=dry_run)
    if not printed_json(context, as_json, added):
        print(printable(added.mapping), "Its first rows give:", *map(printable, added.quads), "", sep="\n")
        print(f"{'Would write' if dry_run else 'Wrote'} {added.file}, with {len(added.unsure)} thing(s) marked UNSURE.")
        if not dry_run:
            print(next_step(context.obj.project, "refresh", added.source))


@app.command()
def import_r2rml(
    context: typer.Context,
    mapping: Path,
    conn_id: Annotated[str, typer.Option(metavar="ID", help="The Airflow connection that has its tables.")],
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Turn an R2RML mapping into scheduled sources, and name what they leave out."""
    imported = open_project(context).import_r2rml(mapping, conn_id, dry_run=dry_run)
    if not printed_json(context, as_json, imported):
        for file, text in imported.files.items():
            print(printable(f"Would write {file}:\n{text}" if dry_run else f"Wrote {file}"))
        for each in imported.not_carried_over:
            print(printable(f"Not carried over: {each}"))


@app.command()
def schemas(context: typer.Context, as_json: Json = False) -> None:
    """Write, or renew, the JSON Schemas by which an editor completes and checks the config files."""
    written = open_project(context).write_schemas()
    if not printed_json(context, as_json, written):
        print(*written, sep="\n")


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
