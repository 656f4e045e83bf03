"""A timeline's rows with plain values in place of RDF terms, for stores that know nothing of RDF."""

from freshgraph.config.vocabulary import XSD
from freshgraph.engine.sql import Sql, sql, steps_beside

STEPS = steps_beside(__file__)
TABLE_OF = {
    "entity": "entities",
    "record": "aliases",
    "redirect": "aliases",
    "fact": "facts",
    "relationship": "relationships",
}
_INTEGERS = ["integer", "long", "int", "short", "byte", "unsignedLong", "unsignedInt", "unsignedShort", "unsignedByte"]
_INTEGERS += [f"{sign}Integer" for sign in ("positive", "negative", "nonPositive", "nonNegative")]
_NUMBERS = [*_INTEGERS, "decimal", "double", "float"]


def plain_rows(table: str, timeline: Sql) -> Sql:
    """The rows of `entities`, `aliases`, `facts` or `relationships`."""
    rows = Sql(f"SELECT * REPLACE (entity[2 : -2] AS entity) FROM ({timeline})")
    if table == "facts":
        return sql(STEPS[table], values=_values(Sql(f"FROM ({rows}) WHERE what = 'fact'")))
    if table == "relationships":
        return sql(STEPS[table], rows=rows, values=_values(sql(STEPS["attribute_lines"], rows=rows)))
    return sql(STEPS[table], rows=rows)


def _values(rows: Sql) -> Sql:
    return sql(STEPS["values"], rows=rows, xsd=XSD, numbers=_NUMBERS)
