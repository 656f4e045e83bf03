"""A description's life: drafted, reviewed, published, and lapsed once its table changes."""

from freshgraph.catalog.inventory import Table
from freshgraph.catalog.ladder import Ladder
from freshgraph.catalog.reviews import Queue
from freshgraph.catalog.store import Description, State
from freshgraph.hashing import digest


def follow_verdicts(state: State, queue: Queue, tables: dict[str, Table]) -> None:
    """Of several drafts of one table, the one that was approved last stands, and the others lapse."""
    own = {review: each for review, each in state.descriptions.items() if each.source == queue.source}
    for review, each in own.items():
        if queue.status(review) == "approved" and not each.verified_by:
            each.verified_by, each.verified_at = queue.verdicts[review].by, queue.verdicts[review].at
            state.accepted[queue.source] = state.accepted.get(queue.source, 0) + 1
    approved = sorted((each.verified_at, review, each.table) for review, each in own.items() if each.verified_at)
    chosen = {table: review for _, review, table in approved}
    for review, each in own.items():
        is_current = each.table in tables and tables[each.table].digest == each.covers
        if not is_current or queue.status(review) == "rejected" or chosen.get(each.table, review) != review:
            del state.descriptions[review]


def undescribed(state: State, source: str, tables: dict[str, Table]) -> list[Table]:
    asked = set(state.drafted)
    return [each for each in tables.values() if not each.comment and subject(source, each.digest) not in asked]


def subject(source: str, covers: str) -> str:
    return digest(f"{source}/{covers}")[:16]


def describe(state: State, queue: Queue, ladder: Ladder, table: Table) -> None:
    climb, source = ladder.climb(table), queue.source
    state.drafted.append(subject(source, table.digest))
    state.tokens[source] = state.tokens.get(source, 0) + climb.tokens
    for each in climb.drafts:
        review = digest(f"{source}/{table.digest}/{each.text}/{state.generation}")[:24]
        state.descriptions[review] = Description(
            source=source, table=table.name, covers=table.digest, text=each.text, model=each.model
        )
        cause = f"{each.model} drafted this description{', and was unsure' * each.unsure}."
        cause += " The two models disagree: approve one draft at most." * bool(climb.drafts[1:])
        queue.ask(review, "description", table.name, cause, each.text, tokens=climb.tokens, models=climb.models)
