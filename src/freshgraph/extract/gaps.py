"""A gap is a stretch of a change stream that cannot be read. It travels as a row set aside, known by its cause."""

from freshgraph.engine.sql import Sql, sql

GAP = "Changes may be missing."


def gap_row(place: str, cause: str) -> Sql:
    return sql(
        "SELECT $place AS _place, CAST(0 AS BIGINT) AS _row, $cause AS _fault", place=place, cause=f"{GAP} {cause}"
    )


def is_gap(cause: str) -> Sql:
    """`cause` names a column."""
    return sql("starts_with($cause, $gap)", cause=Sql(cause), gap=GAP)
