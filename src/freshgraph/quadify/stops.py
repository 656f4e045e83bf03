"""What shapes keep out of the graph, as marks on a batch.

A stopped cell is stored, and renders like one that does not fit. A stopped row is set aside. So quads remain a function
of the stored statements, and no later step needs the shapes.
"""

from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, joined, literal, sql, steps_beside
from freshgraph.extract.cells import STOPPED, cell, cell_column
from freshgraph.ledger.draft import Draft
from freshgraph.quadify.screen import content_of
from freshgraph.resolve.reviews import BY_A_SHAPE, latest_reviews

STEPS = steps_beside(__file__)


class Stops:
    """Keeps the table `stops`: (_key, col, value, cause). For a whole row, `col` is NULL and `value` its content."""

    def __init__(self, engine: Engine, mapping: Mapping) -> None:
        self.engine, self.mapping = engine, mapping
        engine.table("stops", "SELECT '' AS _key, '' AS col, '' AS value, '' AS cause WHERE false")

    def add(self, stops: Sql) -> int:
        return int(self.engine.value(Sql(f"INSERT INTO stops {stops}")))

    def add_reviewed(self, draft: Draft) -> None:
        """Those that earlier runs made and nobody has lifted."""
        texts = (
            sql("detail ->> $pointer", pointer=f"/cells/{column.replace('~', '~0').replace('/', '~1')}/text")
            for column in sorted(self.mapping.columns)
        )
        reviews = latest_reviews(draft, self.mapping.source_name)
        self.add(sql(STEPS["reviewed"], reviews=reviews, texts=joined(f"({t})" for t in texts), start=BY_A_SHAPE))

    def marked(self, rows: Sql) -> Sql:
        found = [column for (column,) in self.engine.rows("SELECT DISTINCT col FROM stops")]
        if not found:
            return rows
        cells = (
            sql(
                "CASE WHEN _stop IS NULL"
                " AND list_contains(_cells, $column || '=' || coalesce(left($cell.text, 500), ''))"
                " THEN $stopped ELSE $cell END AS $cell",
                column=column,
                cell=(name := cell_column(column)),
                stopped=cell(Sql(f"{name}.text"), Sql(f"coalesce({name}.kind, 0) % {STOPPED} + {STOPPED}")),
            )
            for column in self.mapping.columns
            if column in found
        )
        replaced = joined(["coalesce(_fault, _stop) AS _fault", *cells])
        return sql(STEPS["marked"], rows=rows, replaced=replaced, content=content_of(self.mapping.columns))


def is_stopped(column: str) -> Sql:
    return Sql(f"coalesce({cell_column(column)}.kind >= {STOPPED}, false)")


def released(stored: Sql, column: str, value: str | None, generation: int) -> Sql:
    """One key's statements that hold this stopped value, stated again without the mark."""
    name = cell_column(column)
    return sql(
        STEPS["released"],
        stored=stored,
        stopped=is_stopped(column),
        cell=name,
        value=literal(value),
        plain=cell(Sql(f"{name}.text"), Sql(f"{name}.kind - {STOPPED}")),
        generation=generation,
    )
