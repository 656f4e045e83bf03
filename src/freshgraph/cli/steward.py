"""Stewards' decisions, and the test of matching rules."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from freshgraph.cli.report import report
from freshgraph.cli.terminal import Json, Why, open_project, print_table, printable, printed_json

if TYPE_CHECKING:
    from freshgraph.resolve.decisions import Decision

app = typer.Typer(no_args_is_help=True, help="Decide on values, and on which records are one entity.")
match = typer.Typer(no_args_is_help=True, help="Try the matching rules, or train them again.")
Record = Annotated[str, typer.Argument(metavar="SOURCE/KEY")]
Records = Annotated[list[str], typer.Argument(metavar="SOURCE/KEY...")]
Origin = Annotated[str | None, typer.Option("--from", metavar="SOURCE[/KEY]", help="Take this one's value.")]
Value = Annotated[str | None, typer.Option(help="Or give one. With neither, the published value stays.")]


@app.command()
def pick(
    context: typer.Context,
    record: Record,
    field: str,
    origin: Origin = None,
    value: Value = None,
    why: Why = "",
    as_json: Json = False,
) -> None:
    """Choose a field's value, for as long as the sources' values stay the same."""
    report(context, as_json, lambda: open_project(context).pick(record, field, origin=origin, value=value, why=why))


@app.command()
def verify(
    context: typer.Context,
    record: Record,
    field: str,
    origin: Origin = None,
    value: Value = None,
    why: Why = "",
    as_json: Json = False,
) -> None:
    """Like pick, but for good where the policy has never_overwrite_if: steward_verified."""
    project = open_project(context)
    report(context, as_json, lambda: project.pick(record, field, origin=origin, value=value, verify=True, why=why))


@app.command()
def merge(context: typer.Context, first: Record, others: Records, why: Why = "", as_json: Json = False) -> None:
    """Make these records' entities one."""
    report(context, as_json, lambda: open_project(context).merge(first, *others, why=why))


@app.command()
def split(context: typer.Context, records: Records, why: Why = "", as_json: Json = False) -> None:
    """Take these records out of their entity, and keep them from its other records."""
    report(context, as_json, lambda: open_project(context).split(*records, why=why))


@app.command()
def never(context: typer.Context, first: Record, second: Record, why: Why = "", as_json: Json = False) -> None:
    """Mark two records as never the same."""
    report(context, as_json, lambda: open_project(context).never(first, second, why=why))


@app.command()
def undo(
    context: typer.Context, decision: Annotated[str, typer.Argument(metavar="ID")], why: Why = "", as_json: Json = False
) -> None:
    """Take a decision back. It stays in the log."""
    report(context, as_json, lambda: open_project(context).undo(decision, why=why))


@app.command()
def log(context: typer.Context, as_json: Json = False) -> None:
    """List every decision, the newest first."""
    decisions = open_project(context).decisions()
    if not printed_json(context, as_json, decisions):
        print_decisions(decisions)


@match.command()
def evaluate(
    context: typer.Context,
    entity: str,
    truth: Annotated[Path, typer.Argument(help="CSV with the two keys of a true pair in each row.")],
    between: Annotated[
        tuple[str, str] | None, typer.Option(help="The columns' sources, unless the header or the rules say.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Give pairwise precision, recall and F1 for the rules as they are written now. Nothing is stored."""
    result = open_project(context).evaluate(entity, truth, between or ())
    if printed_json(context, as_json, result):
        return
    print(f"precision {result.precision:.4f}  recall {result.recall:.4f}  F1 {result.f1:.4f}")
    print(f"{result.right_pairs:,} of the {result.found_pairs:,} pairs found are among the {result.true_pairs:,} true.")
    if result.unknown_keys:
        print(f"{result.unknown_keys:,} key(s) in the file are no live record's; their pairs count as missed.")
    for title, pairs in (("Wrong", result.wrong), ("Missed", result.missed)):
        for pair in pairs:
            print(printable(f"{title}: {' '.join(pair)}"))


@match.command()
def relearn(context: typer.Context, entity: str, as_json: Json = False) -> None:
    """Learn the weights of an entity's learn: rules afresh, and match with them."""
    report(context, as_json, lambda: open_project(context).relearn(entity))


def print_decisions(decisions: Iterable[Decision]) -> None:
    print_table(
        ["decision", "kind", "records", "value", "by", "at", "why", "undone by"],
        (
            (
                each.id[:10],
                each.kind,
                " ".join((each.records + each.others)[:4]),
                each.objects,
                each.decided_by,
                f"{each.decided_at:%Y-%m-%d %H:%M}",
                each.why,
                each.undone_by,
            )
            for each in decisions
        ),
    )
