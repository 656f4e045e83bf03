"""Rows that carry their own versions. A key that a batch does not mention is left as it is."""

from datetime import date, datetime
from decimal import Decimal

from freshgraph.compiler.cells import cell_columns
from freshgraph.compiler.eras import era_offset, in_era
from freshgraph.compiler.keys import VERSION_LIMIT
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.quadify.intake import Intake, cells_differ

STEPS = steps_beside(__file__)


def take_versions(
    draft: Draft,
    rendering: Rendering,
    read_at: datetime,
    *,
    keep_rereads: bool = False,
    end_others: bool = False,
) -> Intake:
    """Takes in `good`.

    A re-read is no news, but with `keep_rereads` it is stored so that it outranks an earlier read still to come.
    `end_others` withdraws every key that the batch lacks.
    """
    engine, columns = draft.engine, rendering.mapping.columns
    state = draft.state(rendering.mapping.source_name)
    foot = in_era(Decimal(-VERSION_LIMIT), state.era)

    def offer(*, deep: bool) -> tuple[int, int, int]:
        engine.table(
            "known",
            "SELECT * FROM $stored $only",
            stored=statements(draft, rendering, deep=deep),
            only=Sql(
                "" if end_others else "SEMI JOIN (SELECT _key FROM good UNION ALL SELECT _key FROM twins) USING (_key)"
            ),
        )
        engine.table(
            "offered",
            STEPS["offered"],
            offset=era_offset(state.era),
            state=Sql("_op") if rendering.mapping.rows_can_end else "row",
            heads=sql(STEPS["heads"], horizon=state.horizon or date.min, era_foot=foot),
            read_at=read_at,
            generation=draft.generation,
            horizon=state.horizon or date.min,
            cells=cell_columns(columns, "g"),
            cells_differ=cells_differ(columns, "g", "r"),
        )
        return engine.rows(
            "SELECT count(*) FILTER (_reread), count(*) FILTER (_stale AND NOT _reread),"
            " count(*) FILTER (_reaches_back AND NOT _reread) FROM offered"
        )[0]

    reread, stale, reaching_back = offer(deep=end_others)
    if reaching_back and not end_others and state.tables.get("archive"):
        reread, stale, _ = offer(deep=True)

    news = "SELECT * EXCLUDE (_reread, _stale, _reaches_back) FROM offered WHERE NOT _reread"
    fresh = news + (" OR true" if keep_rereads else "")
    if end_others:
        ends = sql(STEPS["tombstones"], version=foot, read_at=read_at, generation=draft.generation)
        news, fresh = (f"{query} UNION ALL BY NAME {ends}" for query in (news, fresh))
    engine.table("fresh", fresh)
    return Intake(engine.table("affected", f"SELECT DISTINCT _key FROM ({news})"), stale, reread)
