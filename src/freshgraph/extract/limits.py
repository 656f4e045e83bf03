"""How large and how deep one value may be, and SQL that tells when it is not."""

from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, sql
from freshgraph.errors import SourceError

MAX_CELL_BYTES = 16_000_000
MAX_DEPTH = 64
MAX_MEMBERS = 250_000

_REFUSED = "freshgraph refuses: "
_FLAT = r'[^"\[\]{}]|"(?:[^"\\]|\\.)*"'
# One level inside another, which a regular expression can follow to a fixed depth in a single pass.
_SHALLOW = rf"(?:{_FLAT}|[\[{{]" * MAX_DEPTH + f"(?:{_FLAT})*" + r"[\]}])*" * MAX_DEPTH


def unless_too_long(value: Sql, text: Sql, place: Sql, row: Sql, column: str) -> Sql:
    """The value, or an error for `refusal_in`, so that a query can check it as it reads it."""
    return sql(
        "CASE WHEN strlen($text) > $limit THEN error(concat($mark, $place, ', row ', $row, $cause)) ELSE $value END",
        text=text,
        limit=MAX_CELL_BYTES,
        mark=_REFUSED,
        place=place,
        row=row,
        cause=f': a value of "{column}" is over {MAX_CELL_BYTES:,} bytes long. Shorten it, or do not map the column.',
        value=value,
    )


def check_length(engine: Engine, rows: Sql, text: Sql, place: Sql, row: Sql, column: str) -> None:
    """The same check, in a pass of its own."""
    checked = unless_too_long(Sql("true"), text, place, row, column)
    engine.run("SELECT bool_and($checked) FROM $rows", checked=checked, rows=rows)


def refusal_in(error: Exception) -> SourceError | None:
    _, found, message = str(error).partition(_REFUSED)
    return SourceError(message.partition("\n")[0]) if found else None


def too_deep(json: Sql) -> Sql:
    """Of valid JSON. Few values have brackets enough to be worth the pattern."""
    return sql(
        "CASE WHEN strlen($json) - strlen(replace(replace($json, '[', ''), '{', '')) > $limit"
        " THEN NOT regexp_full_match($json, $shallow) ELSE false END",
        json=json,
        limit=MAX_DEPTH,
        shallow=_SHALLOW,
    )
