"""Commands that read the graph."""

import json
import sys
from typing import Annotated, Literal

import typer

from freshgraph.cli.steward import print_decisions
from freshgraph.cli.terminal import Json, Out, open_project, print_table, printable, printed_json
from freshgraph.spreadsheet import write_csv

app = typer.Typer()


@app.command()
def query(
    context: typer.Context,
    sparql: Annotated[str, typer.Argument(help="The query, or - to read it from stdin.")],
    style: Annotated[Literal["table", "csv", "json"], typer.Option("--format")] = "table",
    target: Annotated[str | None, typer.Option(help="Default: the first.")] = None,
    as_json: Json = False,
) -> None:
    """Run a SPARQL query, with `current` as the default graph and the built-in prefixes declared."""
    answer = open_project(context).query(sys.stdin.read() if sparql == "-" else sparql, target)
    if style == "json" or as_json or context.obj.as_json:
        print(json.dumps(answer.to_sparql_json(), indent=2))
    elif style == "csv":
        write_csv(sys.stdout, answer.columns, answer.texts)
    else:
        print_table(answer.columns, answer.texts)


@app.command()
def export(context: typer.Context, out: Out = None, as_json: Json = False) -> None:
    """Write every graph as N-Quads, from the ledger."""
    quads = open_project(context).export(out or sys.stdout.buffer)
    if out and not printed_json(context, as_json, {"quads": quads}):
        print(f"Wrote {quads:,} quads to {out}.")


@app.command()
def show(
    context: typer.Context,
    source: str,
    key: Annotated[list[str], typer.Argument(help="A composite key is given part by part.")],
    as_json: Json = False,
) -> None:
    """Show one record's entity: its records, why each value won, its history and its open reviews."""
    entity = open_project(context).show(source, *key)
    if printed_json(context, as_json, entity):
        return
    print(entity.entity + (" (withdrawn)" if entity.withdrawn else ""), end="\n\n")
    print_table(
        ["record", "linked by"],
        ((each.iri + (" (withdrawn)" if each.withdrawn else ""), "; ".join(each.links)) for each in entity.members),
    )
    print()
    if entity.fields:
        values: list[tuple[str, str, str]] = []
        for field in entity.fields:
            values.append((field.predicate, " ".join(field.values), field.why))
            values += [
                ("", " ".join(claim.values), f"not used: {claim.record}") for claim in field.claims if not claim.won
            ]
        print_table(["predicate", "value", "why"], values)
        print()
    if entity.neighbours:
        edges = ((n.field, "to" if n.outgoing else "from", n.record, n.label) for n in entity.neighbours)
        print_table(["edge", "", "record", "label"], edges)
        print()
    changes: list[tuple[str, str, str, str]] = []
    before: set[tuple[str, str]] = set()
    for version in entity.history:
        now = {(predicate, value) for predicate, values in version.facts.items() for value in values}
        if version.withdrawn:
            changes.append((version.day, "withdrawn", "", ""))
        else:
            changes += [(version.day, "+" if fact in now else "-", *fact) for fact in sorted(now ^ before)]
        before = now
    print_table(["day", "change", "predicate", "value"], changes)
    if entity.decisions:
        print()
        print_decisions(entity.decisions)
    for review in entity.reviews:
        print(printable(f"\nOpen review {review.id}: {review.cause}"))
