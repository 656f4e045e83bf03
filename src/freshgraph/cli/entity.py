"""Commands that find and show one entity."""

from typing import TYPE_CHECKING, Annotated
from urllib.parse import unquote

import typer

from freshgraph.cli.steward import print_decisions
from freshgraph.cli.terminal import AsOf, Json, KnownAt, open_project, print_table, printable, printed_json

if TYPE_CHECKING:
    from freshgraph.lookup.describe import Entity

app = typer.Typer()


@app.command()
def search(
    context: typer.Context,
    text: str,
    source: Annotated[str | None, typer.Option(help="Only this source's.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many.")] = 50,
    as_json: Json = False,
) -> None:
    """Find records whose key or a recent value holds the text, in any letter case."""
    hits = open_project(context).search(text, source, limit)
    if not printed_json(context, as_json, hits):
        rows = ((each.source, each.key, each.label, "withdrawn" if each.withdrawn else "live") for each in hits)
        print_table(["source", "key", "value", "state"], rows)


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


def _print_heading(entity: Entity, record: str, *, past: bool) -> None:
    from freshgraph.resolve.lives import spoken_time

    print(entity.entity + (" (withdrawn)" if entity.withdrawn and entity.life.state == "withdrawn" else ""))
    if past:
        valid = f"As of {spoken_time(entity.as_of)} UTC, as" if entity.as_of else "As"
        print(f"{valid} known at generation {entity.generation}.")
    if entity.life.state != "live":
        print(printable(f"{record}: {entity.life.in_words}."))
    print()


def _print_relationships(entity: Entity) -> None:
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
