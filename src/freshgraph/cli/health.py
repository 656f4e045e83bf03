"""The sweep, and the state of the project."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from freshgraph.cli.alert import print_alerts
from freshgraph.cli.terminal import (
    Json,
    Target,
    open_project,
    print_table,
    printable,
    printed_json,
    reported,
    wants_json,
)
from freshgraph.results import DRIFT, SweepCounts

if TYPE_CHECKING:
    from freshgraph.api.health import SweepResult

app = typer.Typer()


@app.command()
def reconcile(
    context: typer.Context,
    sources: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    date: Annotated[
        str | None,
        typer.Option(metavar="YYYY-MM-DD", help="Dates the sweep and fills {ds}. Default: the latest loaded."),
    ] = None,
    target: Target = None,
    repair: Annotated[bool, typer.Option("--repair", help="Add the records that are missing from the graph.")] = False,
    as_json: Json = False,
) -> None:
    """Compare a fresh, full read of each source with what the store holds."""

    def show(result: SweepResult) -> None:
        if printed_json(context, as_json, result):
            return
        counts = ([name, *(f"{n:,}" for n in vars(each).values())] for name, each in result.sources.items())
        print_table(["source", *vars(SweepCounts())], counts)
        if result.repaired:
            print(f"Repaired {result.repaired:,} missing record(s).")
        print_alerts(result.alerts)

    reported(lambda: open_project(context).reconcile(sources or (), date, target, repair), show)


@app.command()
def findings(
    context: typer.Context,
    source: str,
    sweep: Annotated[int | None, typer.Option(help="A sweep's id. Default: the last.")] = None,
    as_json: Json = False,
) -> None:
    """Print the records that a sweep found, with both values, as CSV."""
    from freshgraph.health.findings import CSV_COLUMNS, csv_rows
    from freshgraph.spreadsheet import write_csv

    found = open_project(context).discrepancies(source, sweep)
    if wants_json(context, as_json):
        printed_json(context, True, list(found))
    else:
        write_csv(sys.stdout, CSV_COLUMNS, csv_rows(found))


@app.command()
def status(context: typer.Context, as_json: Json = False) -> None:
    """Check freshness, and show counts, slopes, open alerts and reviews, and each target's generation."""
    from freshgraph.health.freshness import spoken

    project = open_project(context)
    project.check_health()
    found = project.status()
    if printed_json(context, as_json, found):
        return

    def count(source: Any, kind: str) -> str:
        slope = f" ({source.slopes[kind]:+.1f}/day)" if source.slopes[kind] else ""
        return f"{getattr(source.counts, kind):,}{slope}" if source.counts else "-"

    print_table(
        ["source", "records", "p50", "p95", "worst", "target", *DRIFT, "reviews"],
        (
            [
                name,
                f"{each.records:,}",
                *map(spoken, (each.freshness.p50, each.freshness.p95, each.freshness.worst, each.freshness.target)),
                *(count(each, kind) for kind in DRIFT),
                f"{sum(each.open_reviews.values()):,}",
            ]
            for name, each in found.sources.items()
        ),
    )
    print()
    for name, target in found.targets.items():
        lag = f", {target.behind} behind for {spoken(target.lag)}" if target.behind else ""
        print(f"{name} is at generation {target.generation} of {found.generation}{lag}.")
    for name, each in found.sources.items():
        if each.problem:
            print(printable(f"{name}: {each.problem}"))
    for erasure in found.open_erasures:
        print(f"Erasure {erasure} is open. Finish it with `freshgraph erasures --resume`.")
    print_alerts(found.alerts)
