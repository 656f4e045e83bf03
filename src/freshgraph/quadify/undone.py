"""What a rollback means for later reads of a source whose rows have versions, and for its truncates."""

from collections import defaultdict
from decimal import Decimal

from freshgraph.compiler.eras import era_offset
from freshgraph.compiler.keys import VERSION_LIMIT
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import as_mapped, statements
from freshgraph.quadify.screen import content_of

STEPS = steps_beside(__file__)
_OWN_VERSION = sql("(_version + $limit) % $era - $limit", limit=Decimal(VERSION_LIMIT), era=era_offset(1))


def leave_out_rolled_back(draft: Draft, rendering: Rendering) -> None:
    """Takes out of `good` and `truncating` what a rollback set aside, if it still says the same."""
    engine, mapping, loads = draft.engine, rendering.mapping, defaultdict(list)
    for load in (each for each in draft.state(mapping.source_name).rolled_back if not each.read_at):
        # A column that has been mapped since does not make a row another.
        loads[tuple(c for c in mapping.columns if set(rendering.stored_names(c)) & set(load.columns))].append(load)
    for columns, alike in loads.items():
        engine.table(
            "still_good",
            STEPS["rows"],
            everything=as_mapped(draft, rendering, "rows", "archive", everything=True),
            standing=statements(draft, rendering, deep=True),
            loads=[each.generation for each in alike],
            version=_OWN_VERSION,
            content=content_of(list(columns)),
        )
        engine.view("good", "FROM still_good")
    if loads and mapping.extract.has_events:
        engine.table("still_truncating", STEPS["truncates"], version=_OWN_VERSION, **_truncates(draft, rendering))
        engine.view("truncating", "FROM still_truncating")


def restate_truncates(draft: Draft, rendering: Rendering) -> None:
    """Adds to `fresh`, which has what a restore states again."""
    if draft.segments(rendering.mapping.source_name, "truncates"):
        stated = Sql(f"(FROM {statements(draft, rendering, deep=True)} UNION ALL BY NAME FROM fresh)")
        draft.engine.table("implied", STEPS["implied"], statements=stated, **_truncates(draft, rendering))
        draft.engine.table(
            "fresh",
            "FROM fresh ANTI JOIN implied USING (_key, _version, _read_at)"
            f" UNION ALL BY NAME SELECT *, {draft.generation}::BIGINT AS _generation FROM implied",
        )


def _truncates(draft: Draft, rendering: Rendering) -> dict[str, Sql]:
    source = rendering.mapping.source_name
    return {"everything": draft.scan(source, "truncates", everything=True), "standing": draft.scan(source, "truncates")}
