"""The reasons for which a whole batch waits for review."""

from collections.abc import Iterator

from freshgraph.compiler.rendering import Rendering
from freshgraph.config.mapping import Guards
from freshgraph.quadify.intake import Loss

MIN_ROWS = 10


def _over(part: int, whole: int, share: float) -> bool:
    return part >= MIN_ROWS and share < 1 and part > share * whole


def too_much_loss(guards: Guards, losses: list[Loss]) -> Iterator[str]:
    excessive = [loss for loss in losses if _over(loss.going, loss.of, guards.max_withdrawn)]
    # When the records go, so do all their values: saying it once is enough.
    for loss in [each for each in excessive if each.what == "records"][:1] or excessive:
        yield (
            f"{loss.going:,} of {loss.of:,} {loss.what} would go "
            f"({loss.going / max(loss.of, 1):.0%}; max_withdrawn is {guards.max_withdrawn:.0%})."
        )


def too_many_bad_rows(guards: Guards, bad: int, rows: int) -> Iterator[str]:
    if _over(bad, rows, guards.max_rejected):
        yield f"{bad:,} of {rows:,} rows are bad ({bad / max(rows, 1):.0%}; max_rejected is {guards.max_rejected:.0%})."


def changed_identity(old: Rendering | None, new: Rendering) -> Iterator[str]:
    if old and old.mapping.entity_name != new.mapping.entity_name:
        yield f"entity changed from {old.mapping.entity_name} to {new.mapping.entity_name}, which renames every entity."
    if old and old.mapping.primary_key != new.mapping.primary_key:
        was, now = (", ".join(each.mapping.primary_key) for each in (old, new))
        yield f"primary_key changed from {was} to {now}, which gives every record a new identity."


def changed_base(bases: list[str], base: str) -> Iterator[str]:
    if bases and bases[-1] != base:
        yield f"base changed from {bases[-1]} to {base}, which renames everything in the graph."
