"""Commands that turn rows into quads."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import freshgraph
from freshgraph.cli.report import report
from freshgraph.cli.terminal import Json, Out, open_project, print_table, printed_json
from freshgraph.errors import UsageError

app = typer.Typer()
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and store nothing.")]
Date = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="Default: today, in UTC.")]


@app.command()
def quadify(
    context: typer.Context,
    mapping: Path,
    file: Annotated[Path | None, typer.Argument(help="For a mapping in YAML or JSON.")] = None,
    conn_id: Annotated[str | None, typer.Option(metavar="ID", help="For an R2RML mapping: the database.")] = None,
    date: Date = None,
    base: Annotated[str, typer.Option(metavar="IRI", help="What every IRI starts with.")] = "https://kg.example.com/",
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Turn one file into N-Quads, or by R2RML a database. Needs no project and keeps no state."""
    is_r2rml = mapping.suffix.lower() in (".ttl", ".r2rml", ".nt")
    if is_r2rml and conn_id and not (file or date):
        result = freshgraph.quadify_r2rml(mapping, conn_id, out or sys.stdout.buffer, base=base)
    elif file and not (is_r2rml or conn_id):
        result = freshgraph.quadify_file(mapping, file, out or sys.stdout.buffer, date=date, base=base)
    else:
        raise UsageError("Give a mapping in YAML or JSON a FILE. Give one in R2RML (.ttl) --conn-id, and no --date.")
    if out:
        printed_json(context, as_json, result)


@app.command()
def refresh(
    context: typer.Context,
    sources: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    date: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="Read this day, not what is new.")] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Extract, quadify and load what changed."""
    report(context, as_json, lambda: open_project(context).refresh(sources or (), date, dry_run), dry_run=dry_run)


@app.command()
def backfill(
    context: typer.Context,
    source: str,
    first: Annotated[str, typer.Option("--from", metavar="YYYY-MM-DD")],
    last: Annotated[str, typer.Option("--to", metavar="YYYY-MM-DD")],
    as_json: Json = False,
) -> None:
    """Refresh each date of a range, both ends included."""
    report(context, as_json, lambda: open_project(context).backfill(source, first, last))


@app.command()
def reread(context: typer.Context, source: str, as_json: Json = False) -> None:
    """Have the model read all of a source's documents again, as after a new release of it."""
    report(context, as_json, lambda: open_project(context).reread(source))


@app.command()
def retire(context: typer.Context, source: str, as_json: Json = False) -> None:
    """Withdraw all of a source's records. Its history stays."""
    report(context, as_json, lambda: open_project(context).retire(source))


@app.command()
def log(
    context: typer.Context, limit: Annotated[int, typer.Option(min=1, help="How many.")] = 50, as_json: Json = False
) -> None:
    """List the last generations, newest first."""
    generations = open_project(context).log(limit)
    if not printed_json(context, as_json, generations):
        rows = ((g.generation, f"{g.committed_at:%Y-%m-%d %H:%M:%S}", f"{g.changes:,}", g.summary) for g in generations)
        print_table(["generation", "committed (UTC)", "quads changed", "what"], rows)


@app.command()
def rollback(
    context: typer.Context,
    generation: Annotated[int, typer.Argument(help="See `freshgraph log`.")],
    date: Annotated[str | None, typer.Option(help="Only this snapshot, of several that a backfill loaded.")] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Undo a load, or an earlier rollback, by a new generation."""
    report(context, as_json, lambda: open_project(context).rollback(generation, dry_run, date), dry_run=dry_run)
