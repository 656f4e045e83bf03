"""Hard deletes."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from freshgraph.cli.report import report
from freshgraph.cli.terminal import Json, open_project, print_table, printable, printed_json
from freshgraph.errors import UsageError

if TYPE_CHECKING:
    from freshgraph.erasure.preview import Preview

app = typer.Typer()


@app.command()
def erase(
    context: typer.Context,
    source: str,
    key: Annotated[list[str], typer.Argument(help="A composite key is given part by part.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Logged for good, so name a ticket, not a person.")] = "",
    yes: Annotated[bool, typer.Option("--yes", help="Do it. Without this, only show what would go.")] = False,
    as_json: Json = False,
) -> None:
    """Remove a record and all that came of it from the ledger and every target. It cannot be undone."""
    project = open_project(context)
    found = project.preview_erasure(source, *key)
    if yes:
        print(_in_words(found), file=sys.stderr)
        report(context, as_json, lambda: project.erase(source, *key, reason=reason))
        return
    if not printed_json(context, as_json, found):
        print(_in_words(found))
    raise UsageError("Nothing was erased. To go ahead, add --reason TEXT --yes. It cannot be undone.")


@app.command()
def erasures(
    context: typer.Context,
    resume: Annotated[bool, typer.Option("--resume", help="First finish those that are open.")] = False,
    as_json: Json = False,
) -> None:
    """List who erased how much, when and why."""
    project = open_project(context)
    if resume:
        project.resume_erasures()
    if not printed_json(context, as_json, logged := project.erasures()):
        print_table(
            ["id", "source", "by", "at (UTC)", "records", "state", "reason"],
            (
                (e.id, e.source, e.erased_by, f"{e.erased_at:%Y-%m-%d %H:%M}", e.records, e.state, e.reason)
                for e in logged
            ),
        )


def _in_words(found: Preview) -> str:
    return printable("\n".join(found.lines))
