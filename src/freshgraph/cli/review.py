"""The review queue."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from freshgraph.cli.report import report
from freshgraph.cli.terminal import Json, Why, open_project, print_table, printable, printed_json, wants_json
from freshgraph.errors import UsageError

app = typer.Typer(no_args_is_help=True, help="Held batches, bad rows and cells, drift, and questions for stewards.")
Id = Annotated[str, typer.Argument(metavar="ID", help="A review's id, or at least its first six characters.")]
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...")]
Source = Annotated[str | None, typer.Option(help="Only this source's.")]
Kind = Annotated[
    str | None,
    typer.Option(
        help="batch, row, cell, shape, catalog, description, different,"
        " missing_in_source, erasure, conflict, jump, match or cluster."
    ),
]
TABLE_ROWS = 200


@app.command("list")
def list_reviews(
    context: typer.Context,
    source: Source = None,
    kind: Kind = None,
    include_closed: Annotated[bool, typer.Option("--all", help="Closed ones too.")] = False,
    as_json: Json = False,
) -> None:
    """List the open reviews."""
    limit = None if wants_json(context, as_json) else TABLE_ROWS + 1
    reviews = open_project(context).reviews(source, include_closed, limit, kind=kind)
    if printed_json(context, as_json, reviews):
        return
    if not reviews:
        print("No reviews.")
        return
    print_table(
        ["id", "kind", "status", "key", "place", "row", "column", "value", "cause"],
        (
            (r.id[:10], r.kind, r.status, r.key, r.place, r.row, r.column, (r.value or "")[:30], r.cause)
            for r in reviews[:TABLE_ROWS]
        ),
    )
    if reviews[TABLE_ROWS:]:
        print(f"Only the first {TABLE_ROWS} are shown; --json gives all.", file=sys.stderr)


@app.command()
def show(context: typer.Context, review_id: Id, as_json: Json = False) -> None:
    """Show one review in full."""
    review = open_project(context).review(review_id)
    if printed_json(context, as_json, review):
        return
    fields = asdict(review)
    detail = fields.pop("detail")
    fields |= {name: detail[name] for name in ("would_add", "would_remove") if name in detail}
    fields |= detail.get("counts", {})
    fields |= {f"cell {column}": cell["text"] or "" for column, cell in detail.get("cells", {}).items()}
    lines = [f"{name}: {value}" for name, value in fields.items() if value is not None]
    lines += [
        f"{each['predicate']} in {each['part']}: source {each['source'] or []}, graph {each['graph'] or []}"
        for each in detail.get("differences") or ()
    ]
    lines += [
        f"{each['record']} since {each['since']}: {' '.join(each['values'])}" for each in detail.get("claims", ())
    ]
    lines += [f"{'/'.join(each['columns'])}: {each['values']}" for each in detail.get("evidence", ())]
    lines += [f"{name}: {detail[name]}" for name in ("score", "held") if name in detail]
    print(printable("\n".join([*lines, *detail.get("bad_rows", ())])))


@app.command()
def approve(
    context: typer.Context,
    review_ids: Ids = None,
    source: Source = None,
    kind: Kind = None,
    why: Why = "",
    as_json: Json = False,
) -> None:
    """Apply held batches, rows as they were read, a sweep's findings or a steward's answers, and load them."""
    project = open_project(context)
    bulk = _bulk(review_ids, source, kind)
    report(
        context,
        as_json,
        lambda: project.approve_all(*bulk, why=why) if bulk else project.approve(*review_ids or (), why=why),
    )


@app.command()
def reject(
    context: typer.Context,
    review_ids: Ids = None,
    source: Source = None,
    kind: Kind = None,
    why: Why = "",
    as_json: Json = False,
) -> None:
    """Drop held batches, or dismiss other reviews for as long as the values stay the same."""
    project = open_project(context)
    if bulk := _bulk(review_ids, source, kind):
        project.reject_all(*bulk, why=why)
    else:
        project.reject(*review_ids or (), why=why)
    if not printed_json(context, as_json, {"status": "rejected"}):
        print("Rejected. The graph is unchanged.")


def _bulk(review_ids: list[str] | None, source: str | None, kind: str | None) -> tuple[str, str] | None:
    if review_ids and not (source or kind):
        return None
    if source and kind and not review_ids:
        return source, kind
    raise UsageError("Give either ids, or both --source and --kind for all such open reviews.")
