"""A last row of totals. It is set aside and not dropped, since Total may be a record's name."""

import re
from collections.abc import Iterable

from freshgraph.engine.sql import Sql, sql

_CAUSE = (
    'The last row looks like one of totals. Remove it, or leave it out by "filter:". '
    "If it is a record, approve it or move it up."
)
_LABEL = re.compile(r"(grand |sub-?)?totals?:?|(sum|summe|gesamt|totale|totaal):?")


def starts_like_totals(row: Iterable[object]) -> bool:
    first = next((text for value in row if value is not None and (text := str(value).strip())), "")
    return bool(_LABEL.fullmatch(first.lower()))


def with_last_rows_set_aside(rows: Sql, places: list[str]) -> Sql:
    return sql(
        "SELECT * EXCLUDE (_last) REPLACE (coalesce(_fault, if(_row = _last, $cause, NULL)) AS _fault) FROM ($rows)"
        " LEFT JOIN (SELECT _place, max(_row) AS _last FROM ($rows) WHERE _place IN $places GROUP BY _place)"
        " USING (_place)",
        rows=rows,
        places=places,
        cause=_CAUSE,
    )


def is_other_fault(fault: Sql) -> Sql:
    """A row of totals was read whole, so a filter can judge it."""
    return sql("coalesce($fault <> $cause, false)", fault=fault, cause=_CAUSE)
