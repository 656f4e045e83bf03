"""A cell as rules compare it: text, or NULL for a value that must link nothing."""

from freshgraph.compiler import lexical
from freshgraph.compiler.lexical import Value
from freshgraph.config.matching import Normaliser
from freshgraph.engine.sql import Sql, sql


def normalised(value: Value, how: Normaliser) -> Sql:
    """A time is its epoch seconds. Needs the engine's `matching` functions."""
    match how:
        case "time":
            return sql("CAST(epoch($time) AS VARCHAR)", time=lexical.timestamp(value))
        case "number":
            return lexical.decimal(value)
        case "exact" | "text" | "email" | "domain" | "phone" | "company_name":
            return value.sql("$function($text)", function=Sql(f"as_{how}"))
