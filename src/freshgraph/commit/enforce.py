"""Applies a batch so that it brings no new violation: tries it, stops what is to blame, and tries again."""

import logging
from collections.abc import Callable

from freshgraph.commit.applied import Applied
from freshgraph.compiler.cells import cell_column
from freshgraph.compiler.rendering import Rendering
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.sql import Sql, joined, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.ledger.manifest import Segment
from freshgraph.ledger.reviews import BY_A_SHAPE, latest_reviews, record_reviews
from freshgraph.quadify.screen import content_of
from freshgraph.quadify.stops import Stops
from freshgraph.shapes.judge import Judge
from freshgraph.shapes.library import Shapes

log = logging.getLogger(__name__)
STEPS = steps_beside(__file__)
MAX_ROUNDS = 8


def apply_within_shapes(
    draft: Draft, config: ProjectConfig, mapping: Mapping, apply: Callable[[Stops], Applied]
) -> Applied:
    engine, start = draft.engine, draft.fork()
    shapes = Shapes(config.shapes)
    for sentence in shapes.skipped:
        log.info("%s", sentence)
    judge, stops = Judge(draft, config, shapes), Stops(engine, mapping)
    engine.table("ever_judged", "SELECT '' AS source, '' AS _key WHERE false")
    engine.table("passed", "FROM ever_judged")
    for nth in range(MAX_ROUNDS):
        draft.return_to(start)
        applied = apply(stops)
        concerned = _rows(draft, draft.concerned[len(start.concerned) :], "'' AS source, '' AS _key")
        # What passed in an earlier round is not validated twice, which for a first load is nearly everything.
        records = Sql(f"SELECT source, _key FROM ({concerned}) ANTI JOIN passed USING (source, _key)")
        changes = _rows(draft, draft.changes[len(start.changes) :], _CHANGES)
        found = judge.find(records, changes)
        engine.run("INSERT INTO ever_judged SELECT source, _key FROM judged")
        if found and nth:
            # Stopping a value laid bare another bad one, and any number may be waiting behind it.
            judge.try_values(_waiting(draft, mapping))
        if not (found and stops.add(_to_blame(draft, mapping, start))):
            _review_the_rest(draft, applied)
            return applied
        engine.run(
            "INSERT INTO passed SELECT source, _key FROM judged WHERE entity NOT IN (SELECT entity FROM violations)"
        )
    applied.objections.append(f"After {MAX_ROUNDS} rounds of stopping values, the batch still breaks a shape.")
    return applied


_CHANGES = "true AS added, '' AS part, '' AS subject, '' AS predicate, '' AS object"


def _rows(draft: Draft, segments: list[Segment], columns: str) -> Sql:
    return Sql(f"FROM {draft.read(segments)}" if segments else f"SELECT {columns} WHERE false")


def _waiting(draft: Draft, mapping: Mapping) -> Sql:
    rendering = draft.state(mapping.source_name).rendering
    assert rendering
    return sql(
        STEPS["waiting"],
        source=mapping.source_name,
        stored=statements(draft, rendering, deep=True),
        generation=draft.generation,
        cells=_cells(rendering),
    )


def _cells(rendering: Rendering) -> Sql:
    """Only a plain value can be stopped alone: erasure and valid time must see the other cells."""
    mapping = rendering.mapping
    needed = {*mapping.key_columns, *mapping.extract.columns, *mapping.deletes.columns, *mapping.time_columns}
    needed |= {column for column, spec in mapping.properties if spec.references}
    return joined(
        sql(
            "{'col': $column, 'predicate': $predicate, 'text': left($cell.text, 500), 'term': $term, 'alone': $alone}",
            column=each.column,
            predicate=each.predicate,
            cell=cell_column(each.column),
            term=each.expression,
            alone=each.column not in needed,
        )
        for each in rendering.terms
        if each.role == "fact"
    )


def _to_blame(draft: Draft, mapping: Mapping, start: Draft) -> Sql:
    """Further stops."""
    was, rendering = (each.state(mapping.source_name).rendering for each in (start, draft))
    assert rendering
    draft.engine.table(
        "blamed",
        STEPS["blamed"],
        source=mapping.source_name,
        stored=statements(draft, rendering, deep=True),
        generation=draft.generation,
        anew=bool(was and was.signature != rendering.signature),
        content=content_of(mapping.columns),
        cells=_cells(rendering),
    )
    return sql(STEPS["stops"], start=BY_A_SHAPE)


def _review_the_rest(draft: Draft, applied: Applied) -> None:
    """Violations that no row of this batch brought, and warnings. Those that are gone are resolved."""
    engine = draft.engine
    sources = [source for (source,) in engine.rows("SELECT DISTINCT source FROM ever_judged ORDER BY 1")]
    approved = (sql(STEPS["let_in"], reviews=latest_reviews(draft, source), source=source) for source in sources)
    engine.table("let_in", joined(approved, " UNION ALL ", "SELECT '' AS entity, '' AS cause WHERE false"))
    for source in sources:
        engine.table("shape_reviews", f"FROM {latest_reviews(draft, source)}")
        if engine.table("shape_news", STEPS["reviews"], source=source):
            record_reviews(draft, source, Sql("FROM shape_news"))
            applied.result.asked += engine.value("SELECT count(*) FROM shape_news WHERE status = 'open'")
