"""Commands that say what has changed."""

import sys
from collections.abc import Iterator
from itertools import chain, islice
from typing import Annotated, Any
from urllib.parse import unquote

import typer

from freshgraph.cli.terminal import Json, KnownAt, Out, open_project, print_table, printed_json, wants_json

app = typer.Typer()
_ROWS_PER_TABLE = 1000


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
    if wants_json(context, as_json):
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
