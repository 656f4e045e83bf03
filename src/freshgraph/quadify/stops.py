"""What shapes keep out of the graph, as marks on a batch.

A stopped cell is stored, and renders like one that does not fit. A stopped row is set aside. So quads remain a function
of the stored statements, and no later step needs the shapes.
"""

from freshgraph.compiler.cells import STOPPED, cell, cell_column
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, any_of, joined, json_pointer, literal, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.reviews import BY_A_SHAPE, latest_reviews
from freshgraph.quadify.screen import content_of

STEPS = steps_beside(__file__)


class Stops:
    """Keeps the table `stops`: (_key, col, value, cause). For a whole row, `col` is NULL and `value` its content."""

    def __init__(self, engine: Engine, mapping: Mapping) -> None:
        self.engine, self.mapping, self.content = engine, mapping, mapping.columns
        engine.table("stops", "SELECT '' AS _key, '' AS col, '' AS value, '' AS cause WHERE false")

    def add(self, stops: Sql) -> int:
        return int(self.engine.value(Sql(f"INSERT INTO stops {stops}")))

    def add_reviewed(self, draft: Draft) -> None:
        """Those that earlier runs made and nobody has lifted, for a full read. That lacks a stream's own columns."""
        mapping = self.mapping
        own = set(mapping.extract.columns) - {*mapping.key_columns, *mapping.predicate_mapping}
        self.content = [column for column in mapping.columns if column not in own]
        texts = (
            sql("detail ->> $pointer", pointer=json_pointer("cells", column, "text")) for column in sorted(self.content)
        )
        reviews = latest_reviews(draft, mapping.source_name)
        self.add(sql(STEPS["reviewed"], reviews=reviews, texts=joined(f"({t})" for t in texts), start=BY_A_SHAPE))

    def marked(self, rows: Sql, *, can_end: bool = False) -> Sql:
        """With `can_end`, rows have an `_op`: a delete may repeat the cells of a stopped row, and must go on."""
        found = [column for (column,) in self.engine.rows("SELECT DISTINCT col FROM stops")]
        if not found:
            return rows
        cells = (
            f"CASE WHEN _stop IS NULL AND {_listed(column, '_cells')} THEN {_with_mark(column, STOPPED)}"
            f" ELSE {cell_column(column)} END AS {cell_column(column)}"
            for column in self.mapping.columns
            if column in found
        )
        return sql(
            STEPS["marked"],
            rows=rows,
            replaced=joined(["coalesce(_fault, _stop) AS _fault", *cells]),
            content=content_of(self.content),
            is_row=Sql("_op = 'row'" if can_end else "true"),
        )

    def restated(self, draft: Draft, stored: Sql) -> Sql:
        """Statements to add to `fresh` when the mapping has changed, since stored cells then give other values."""
        marks = {
            column: (
                f"({_listed(column, '_cells')} AND NOT {is_stopped(column)})",
                f"({_listed(column, '_retried')} AND NOT {_listed(column, '_cells')} AND {is_stopped(column)})",
            )
            for column in self.mapping.columns
        }
        return sql(
            STEPS["restated"],
            stored=stored,
            reviews=latest_reviews(draft, self.mapping.source_name),
            start=BY_A_SHAPE,
            generation=draft.generation,
            differs=any_of(each for both in marks.values() for each in both),
            cells=joined(
                f"CASE WHEN {gains} THEN {_with_mark(column, STOPPED)} WHEN {loses} THEN {_with_mark(column, 0)}"
                f" ELSE {cell_column(column)} END AS {cell_column(column)}"
                for column, (gains, loses) in marks.items()
            ),
        )


def _listed(column: str, names: str) -> Sql:
    return sql(
        "coalesce(list_contains($names, $column || '=' || coalesce(left($cell.text, 500), '')), false)",
        names=Sql(names),
        column=column,
        cell=cell_column(column),
    )


def _with_mark(column: str, mark: int) -> Sql:
    name = cell_column(column)
    return cell(Sql(f"{name}.text"), Sql(f"coalesce({name}.kind, 0) % {STOPPED} + {mark}"))


def is_stopped(column: str) -> Sql:
    return Sql(f"coalesce({cell_column(column)}.kind >= {STOPPED}, false)")


def released(stored: Sql, column: str, value: str | None, generation: int) -> Sql:
    """One key's statements that hold this stopped value, stated again without the mark."""
    return sql(
        STEPS["released"],
        stored=stored,
        stopped=is_stopped(column),
        cell=cell_column(column),
        value=literal(value),
        plain=_with_mark(column, 0),
        generation=generation,
    )


def voided(draft: Draft, mapping: Mapping, stored: Sql, load: int) -> Sql:
    """Statements that take back a load's rows where a later generation stated them again with other marks."""
    stopped = any_of(map(is_stopped, mapping.columns))
    return sql(STEPS["voided"], stored=stored, load=load, stopped=stopped, generation=draft.generation)
