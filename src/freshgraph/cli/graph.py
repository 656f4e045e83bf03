"""Commands that read the whole graph."""

import json
import sys
from typing import Annotated, Literal

import typer

from freshgraph.cli.terminal import (
    AsOf,
    Json,
    KnownAt,
    Out,
    Target,
    open_project,
    print_table,
    printed_json,
    wants_json,
)
from freshgraph.errors import UsageError
from freshgraph.spreadsheet import write_csv

app = typer.Typer()


@app.command()
def query(
    context: typer.Context,
    sparql: Annotated[str, typer.Argument(help="The query, or - to read it from stdin.")],
    style: Annotated[Literal["table", "csv", "json"], typer.Option("--format")] = "table",
    target: Target = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """Run a SPARQL query, with `current` as the default graph and the built-in prefixes declared."""
    text = sys.stdin.read() if sparql == "-" else sparql
    answer = open_project(context).query(text, target, as_of=as_of, known_at=known_at)
    if style == "json" or wants_json(context, as_json):
        print(json.dumps(answer.to_sparql_json(), indent=2))
    elif style == "csv":
        write_csv(sys.stdout, answer.columns, answer.texts)
    else:
        print_table(answer.columns, answer.texts)


@app.command()
def export(
    context: typer.Context,
    out: Out = None,
    style: Annotated[
        Literal["nquads", "trig", "turtle", "jsonld", "arangodb"] | None,
        typer.Option("--format", help="Default: by the name of OUT, else nquads. Turtle has only `current`."),
    ] = None,
    shapes: Annotated[bool, typer.Option("--shapes", help="Write SHACL shapes and a vocabulary instead.")] = False,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """Write every graph as RDF, or a folder of vertices and edges for ArangoDB, from the ledger."""
    if shapes:
        if style not in (None, "turtle") or as_of or known_at:
            raise UsageError("--shapes writes Turtle, from today's mappings. Leave out the other options.")
        written = open_project(context).export_shapes(out or sys.stdout.buffer)
        if out and not printed_json(context, as_json, {"shapes": written}):
            print(f"Wrote {written:,} shapes to {out}.")
        return
    if style != "arangodb":
        quads = open_project(context).export(out or sys.stdout.buffer, format=style, as_of=as_of, known_at=known_at)
        if out and not printed_json(context, as_json, {"quads": quads}):
            print(f"Wrote {quads:,} quads to {out}.")
        return
    if not out:
        raise UsageError("--format arangodb writes a file for each collection. Name their folder with -o DIR.")
    if as_of is not None:
        raise UsageError("--format arangodb holds every valid time. Leave out --as-of, and filter by time in AQL.")
    sizes = open_project(context).export_arangodb(out, known_at=known_at)
    if not printed_json(context, as_json, {"collections": sizes}):
        print_table(["collection", "documents"], ((name, f"{size:,}") for name, size in sizes.items()))
