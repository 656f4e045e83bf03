"""An alert's life."""

from typing import TYPE_CHECKING, Annotated

import typer

from freshgraph.cli.terminal import Json, open_project, printable, printed_json

if TYPE_CHECKING:
    from freshgraph.ledger.health import Alert

app = typer.Typer(no_args_is_help=True, help="List, acknowledge, silence and accept alerts.")
Id = Annotated[str, typer.Argument(metavar="ID")]
Note = Annotated[str, typer.Option(help="Why, for whoever looks next.")]


def print_alerts(alerts: list[Alert]) -> None:
    for alert in alerts:
        trouble = alert.trouble
        lines = [f"\n{alert.state.upper()} {alert.id} {alert.source} {alert.kind}", trouble.summary]
        lines += [f"Now: {alert.latest_count}"] * bool(alert.latest_count)
        lines += [f"For example: {', '.join(trouble.samples)}"] * bool(trouble.samples)
        lines += [alert.resolution] if alert.resolution else [trouble.cause, trouble.next_step]
        print(printable("\n  ".join(lines)))


def _show(context: typer.Context, as_json: bool, alert: Alert) -> None:
    if not printed_json(context, as_json, alert):
        print_alerts([alert])


@app.command("list")
def list_alerts(
    context: typer.Context,
    include_resolved: Annotated[bool, typer.Option("--all", help="Resolved ones too.")] = False,
    as_json: Json = False,
) -> None:
    """List the open alerts."""
    alerts = open_project(context).alerts(include_resolved)
    if not printed_json(context, as_json, alerts):
        print(f"{len(alerts)} alert(s).")
        print_alerts(alerts)


@app.command()
def acknowledge(context: typer.Context, alert_id: Id, note: Note = "", as_json: Json = False) -> None:
    """Say that you are on it."""
    _show(context, as_json, open_project(context).acknowledge(alert_id, note))


@app.command()
def silence(
    context: typer.Context,
    alert_id: Id,
    until: Annotated[str, typer.Option(metavar="YYYY-MM-DD", help="Through the end of this UTC day.")],
    note: Note = "",
    as_json: Json = False,
) -> None:
    """Send nothing for this source and kind of alert for a while."""
    _show(context, as_json, open_project(context).silence(alert_id, until, note))


@app.command()
def accept(context: typer.Context, alert_id: Id, note: Note = "", as_json: Json = False) -> None:
    """Resolve the alert by taking the new level as normal."""
    _show(context, as_json, open_project(context).accept(alert_id, note))
