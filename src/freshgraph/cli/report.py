"""What a run did, as a table or as JSON."""

from collections.abc import Callable

import typer

from freshgraph.cli.terminal import print_table, printed_json, reported
from freshgraph.results import RunResult, SourceCounts


def report(context: typer.Context, as_json: bool, run: Callable[[], RunResult], *, dry_run: bool = False) -> None:
    def show(result: RunResult) -> None:
        if printed_json(context, as_json, result):
            return
        if result.sources:
            counts = ([name, *(f"{n:,}" for n in vars(each).values())] for name, each in result.sources.items())
            print_table(["source", *vars(SourceCounts())], counts)
        lead = "Dry run, nothing stored" if dry_run else f"Generation {result.generation}"
        print(f"{lead}: {result.added:,} quads added, {result.removed:,} removed.")
        if result.moved or result.asked:
            print(f"{result.moved:,} record(s) joined or left an entity; {result.asked:,} review(s) for stewards.")
        if result.preview:
            rows = ((c.subject, c.predicate, " ".join(c.removed), " ".join(c.added)) for c in result.preview)
            print_table(["for example", "predicate", "from", "to"], rows)
        if decisions := result.decisions:
            print(f"Recorded as decision {', '.join(decisions[:5])}{' and others' if decisions[5:] else ''}.")
        if result.erasures:
            print(f"Logged as erasure {', '.join(result.erasures)}.")
        if result.lapsed:
            print(f"{result.lapsed:,} repair(s) lapsed, since their records changed after the sweep.")
        if result.skipped:
            print(f"No file for {len(result.skipped)} date(s): {', '.join(result.skipped)}")

    reported(run, show)
