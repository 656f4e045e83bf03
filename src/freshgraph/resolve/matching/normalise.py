"""A cell as rules compare it: text, or NULL for a value that must link nothing."""

from freshgraph.config.matching import Normaliser
from freshgraph.engine.sql import Sql, sql
from freshgraph.quadify import lexical
from freshgraph.quadify.lexical import Value


def normalised(value: Value, how: Normaliser) -> Sql:
    """A time is its epoch seconds."""
    if how == "time":
        return sql("CAST(epoch($time) AS VARCHAR)", time=lexical.timestamp(value))
    if how == "number":
        return lexical.decimal(value)
    return value.sql("nullif($stripped, '')" if how == "exact" else "nullif(lower($stripped), '')")
