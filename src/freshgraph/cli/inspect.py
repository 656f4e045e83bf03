"""Commands that read the graph."""

import json
import sys
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import unquote

import typer

from freshgraph.cli.steward import print_decisions
from freshgraph.cli.terminal import Json, Out, open_project, print_table, printable, printed_json
from freshgraph.errors import UsageError
from freshgraph.spreadsheet import write_csv

if TYPE_CHECKING:
    from freshgraph.lookup.describe import Entity

app = typer.Typer()
AsOf = Annotated[
    str | None, typer.Option(metavar="TIME", help="What was true then. A bare date is the end of that UTC day.")
]
KnownAt = Annotated[
    str | None, typer.Option(metavar="TIME|GENERATION", help="Go by what the ledger knew then, not by all it knows.")
]
_ROWS_PER_TABLE = 1000


@app.command()
def query(
    context: typer.Context,
    sparql: Annotated[str, typer.Argument(help="The query, or - to read it from stdin.")],
    style: Annotated[Literal["table", "csv", "json"], typer.Option("--format")] = "table",
    target: Annotated[str | None, typer.Option(help="Default: the first.")] = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """Run a SPARQL query, with `current` as the default graph and the built-in prefixes declared."""
    text = sys.stdin.read() if sparql == "-" else sparql
    answer = open_project(context).query(text, target, as_of=as_of, known_at=known_at)
    if style == "json" or as_json or context.obj.as_json:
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


@app.command()
def diff(
    context: typer.Context,
    first: Annotated[str, typer.Argument(metavar="T1")],
    second: Annotated[str, typer.Argument(metavar="T2")],
    known: Annotated[
        bool, typer.Option("--known", help="Compare what was known at T1 and T2, which may be generations.")
    ] = False,
    known_at: KnownAt = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="With --known: the valid time to compare.")] = None,
    entity: Annotated[list[str] | None, typer.Option(metavar="KIND", help="Only this kind. Can be repeated.")] = None,
    as_json: Json = False,
) -> None:
    """List what changed in `current` between two times."""
    project = open_project(context)
    kinds = entity or ()
    if as_json or context.obj.as_json:
        project.write_diff(sys.stdout.buffer, first, second, known=known, as_of=as_of, known_at=known_at, kinds=kinds)
        return
    changes = project.diff(first, second, known=known, as_of=as_of, known_at=known_at, kinds=kinds)
    if start := list(islice(changes, 1)):
        _print_changes(chain(start, changes), project.config.settings.base)
    else:
        print("Nothing changed.")


@app.command()
def events(
    context: typer.Context,
    since: Annotated[str | None, typer.Option(metavar="GENERATION|TIME", help="Start after this.")] = None,
    until: Annotated[str | None, typer.Option(metavar="GENERATION|TIME", help="End with this.")] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Write the log of changes as JSON Lines, oldest first."""
    written = open_project(context).events(out or sys.stdout.buffer, since=since, until=until)
    if out and not printed_json(context, as_json, written):
        print(f"Wrote {written.events:,} events to {out}. Go on with --since {written.generation}.")


@app.command()
def show(
    context: typer.Context,
    source: str,
    key: Annotated[list[str], typer.Argument(help="A composite key is given part by part.")],
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """Show one record's entity: its records, why each value won, its history and its open reviews."""
    entity = open_project(context).show(source, *key, as_of=as_of, known_at=known_at)
    if printed_json(context, as_json, entity):
        return
    _print_heading(entity, f"{source}/{'/'.join(key)}", past=as_of is not None or known_at is not None)
    members = ((each.iri, each.life.in_words, "; ".join(each.links)) for each in entity.members)
    print_table(["record", "state", "linked by"], members)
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
    if entity.relationships:
        _print_relationships(entity)
    if entity.neighbours:
        edges = ((n.field, "to" if n.outgoing else "from", n.record, n.label) for n in entity.neighbours)
        print_table(["edge", "", "record", "label"], edges)
        print()
    changes: list[tuple[str, str, str, str]] = []
    before: set[tuple[str, str]] = set()
    for version in entity.history:
        now = {(predicate, value) for predicate, values in version.every_fact.items() for value in values}
        if version.withdrawn:
            changes.append((version.day, "withdrawn", "", version.delete or ""))
        else:
            changes += [(version.day, "+" if fact in now else "-", *fact) for fact in sorted(now ^ before)]
        before = now
    print_table(["day", "change", "predicate", "value"], changes)
    if entity.decisions:
        print()
        print_decisions(entity.decisions)
    for review in entity.reviews:
        print(printable(f"\nOpen review {review.id}: {review.cause}"))


def _print_heading(entity: "Entity", record: str, *, past: bool) -> None:
    from freshgraph.resolve.lives import spoken_time

    print(entity.entity + (" (withdrawn)" if entity.withdrawn and entity.life.state == "withdrawn" else ""))
    if past:
        valid = f"As of {spoken_time(entity.as_of)} UTC, as" if entity.as_of else "As"
        print(f"{valid} known at generation {entity.generation}.")
    if entity.life.state != "live":
        print(printable(f"{record}: {entity.life.in_words}."))
    print()


def _print_relationships(entity: "Entity") -> None:
    from freshgraph.resolve.lives import spoken_time

    rows = (
        (
            each.name,
            unquote(each.target) if each.target else each.object,
            *(moment and spoken_time(moment) for moment in (each.valid_from, each.valid_to)),
            "; ".join(f"{name} {' '.join(values)}" for name, values in each.attributes.items()),
        )
        for each in entity.relationships
    )
    print_table(["relationship", "to", "from", "until", "attributes"], rows)
    print()


def _print_changes(changes: Iterator[dict[str, Any]], base: str) -> None:
    """A table at a time, since its widths need all its rows."""
    from freshgraph.config.vocabulary import PREFIXES

    starts = {f"{name}:": start for name, start in PREFIXES.items()} | {"": base}

    def short(iri: str) -> str:
        return next((name + iri.removeprefix(start) for name, start in starts.items() if iri.startswith(start)), iri)

    def listed(values: list[dict[str, Any]]) -> str:
        return ", ".join(map(worded, values))

    def worded(value: dict[str, Any]) -> str:
        if "attributes" in value:
            return "; ".join(f"{short(name)} {listed(values)}" for name, values in value["attributes"].items())
        return short(value["iri"]) if "iri" in value else str(value["value"])

    def row(change: dict[str, Any]) -> tuple[str, str, str, str]:
        old, new, what = listed(change.get("old", [])), listed(change.get("new", [])), change["type"].partition("_")[2]
        value = " -> ".join(filter(None, (old, new)))
        if "object" in change:
            value = short(change["object"]) + (f" ({value})" if value else "")
        elif change.get("into"):
            value = f"into {short(change['into'])}"
        elif "predicate" in change and not (change["old"] and change["new"]):
            what = "added" if change["new"] else "removed"
        return (
            unquote(change["record"] or "") or short(change["entity"]),
            what,
            short(change.get("predicate", "")),
            value,
        )

    rows = map(row, changes)
    for nth, table in enumerate(iter(lambda: list(islice(rows, _ROWS_PER_TABLE)), [])):
        print(end="\n" if nth else "")
        print_table(["record", "change", "predicate", "value"], table)
