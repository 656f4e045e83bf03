"""A source's statements, as a mapping sees them, and the checkpoint that keeps old ones out of the way."""

from datetime import date

from freshgraph.compiler.cells import Kind, cell_column, cell_columns
from freshgraph.compiler.rendering import Rendering
from freshgraph.compiler.validity import is_live
from freshgraph.engine.sql import Sql, all_of, any_of, joined, sql, steps_beside
from freshgraph.ledger.draft import Draft, merge_start
from freshgraph.ledger.tables import column_names

STEPS = steps_beside(__file__)
_LONG_TAIL_ROWS = 50_000


def statements(draft: Draft, rendering: Rendering, *, deep: bool) -> Sql:
    """With `deep`, all of them. Without, enough to add versions that are newer than the horizon."""
    return sql(
        "(SELECT * REPLACE (CASE WHEN _state = 'twins' AND NOT $conflict THEN 'row' ELSE _state END AS _state)"
        " FROM $stored)",
        conflict=any_of(
            f"{cell_column(column)}.kind IS NOT DISTINCT FROM {Kind.CONFLICT:d}" for column in rendering.mapping.columns
        ),
        stored=as_mapped(draft, rendering, "rows", *(["archive"] if deep else [])),
    )


def latest_statements(rows: Sql) -> Sql:
    return sql(STEPS["latest"], rows=rows)


def as_mapped(draft: Draft, rendering: Rendering, *tables: str, everything: bool = False) -> Sql:
    """Tables with one cell for each of the mapping's columns, under whichever name it was stored."""
    names = {column: rendering.stored_names(column) for column in rendering.mapping.columns}
    every_name = list(dict.fromkeys(name for each in names.values() for name in each))
    cells = joined(
        f"{f'coalesce({cell_columns(stored)})' if stored[1:] else cell_column(column)} AS {cell_column(column)}"
        for column, stored in names.items()
    )
    scan = draft.scan(rendering.mapping.source_name, *tables, cells=every_name, everything=everything)
    return Sql(f"(SELECT {column_names(tables[0])}, {cells} FROM {scan})")


def checkpoint_if_due(draft: Draft, rendering: Rendering, *, from_scratch: bool) -> None:
    """`from_scratch` after a change of mapping or of stored statements, which both decide what may be an anchor."""
    state = draft.state(rendering.mapping.source_name)
    segments = state.tables.get("rows", [])
    tail = sum(segment.rows for segment in segments[1:])
    if from_scratch and state.tables.get("archive"):
        state.tables["rows"] = state.tables.pop("archive") + segments
    elif not segments or not (merge_start(segments) == 0 or tail > max(segments[0].rows, _LONG_TAIL_ROWS)):
        return
    checkpoint(draft, rendering)


def checkpoint(draft: Draft, rendering: Rendering) -> None:
    source, engine = rendering.mapping.source_name, draft.engine
    state = draft.state(source)
    rows = draft.scan(source, "rows", everything=True)
    latest_day = engine.value("SELECT CAST(max(_at) AS DATE) FROM $rows", rows=rows)
    state.horizon = max(state.horizon or date.min, min(latest_day, draft.now.date()))
    engine.table(
        "anchors",
        STEPS["anchors"],
        stored=statements(draft, rendering, deep=False),
        all_fit=all_of([is_live(rendering), *(f"{term.expression} IS NOT NULL" for term in rendering.terms)]),
        horizon=state.horizon,
    )
    draft.append(source, "archive", sql(STEPS["split"], rows=rows, below=True))
    state.tables["rows"] = []
    draft.append(source, "rows", sql(STEPS["split"], rows=rows, below=False))
