"""The review queue."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from freshgraph.cli.run import report
from freshgraph.cli.terminal import Json, open_project, print_table, printable, printed_json

app = typer.Typer(no_args_is_help=True, help="Held batches, rows set aside and cells that do not fit.")
Id = Annotated[str, typer.Argument(metavar="ID", help="A review's id, or at least its first six characters.")]
TABLE_ROWS = 200


@app.command("list")
def list_reviews(
    context: typer.Context,
    source: Annotated[str | None, typer.Option(help="Only this source's.")] = None,
    include_closed: Annotated[bool, typer.Option("--all", help="Closed ones too.")] = False,
    as_json: Json = False,
) -> None:
    """List the open reviews."""
    limit = None if as_json or context.obj.as_json else TABLE_ROWS + 1
    reviews = open_project(context).reviews(source, include_closed, limit)
    if printed_json(context, as_json, reviews):
        return
    if not reviews:
        print("No reviews.")
        return
    print_table(
        ["id", "kind", "status", "place", "row", "column", "value", "cause"],
        (
            (r.id[:10], r.kind, r.status, r.place, r.row, r.column, (r.value or "")[:30], r.cause)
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
    print(printable("\n".join([*lines, *detail.get("bad_rows", ())])))


@app.command()
def approve(context: typer.Context, review_id: Id, as_json: Json = False) -> None:
    """Apply a held batch, or a row as it was read, and load the result."""
    report(context, as_json, lambda: open_project(context).approve(review_id))


@app.command()
def reject(context: typer.Context, review_id: Id, as_json: Json = False) -> None:
    """Drop a held batch, or dismiss a bad row or cell for good."""
    open_project(context).reject(review_id)
    if not printed_json(context, as_json, {"id": review_id, "status": "rejected"}):
        print("Rejected. The graph is unchanged.")
