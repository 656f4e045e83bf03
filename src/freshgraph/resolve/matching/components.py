"""Connected components, by contracting each node into its least neighbour until no edge is left."""

from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, identifier

_JUMP = "SELECT c.n, coalesce(p.root, c.root) AS root FROM {0} AS c LEFT JOIN parents AS p ON c.root = p.n"
_CONTRACT = """
    SELECT DISTINCT least(x, y) AS a, greatest(x, y) AS b FROM (
        SELECT coalesce(pa.root, a) AS x, y
        FROM (SELECT a, root AS y FROM edges JOIN parents ON b = n WHERE a <> root) LEFT JOIN parents AS pa ON a = pa.n
    ) WHERE x <> y
"""


def find_components(engine: Engine, name: str, edges: Sql) -> None:
    """From (a, b) with a < b, leaves `name` as (n, root): the least node that each is joined to, if not itself."""
    engine.table(name, "SELECT CAST(0 AS BIGINT) AS n, n AS root WHERE false")
    engine.view("edges", Sql(f"SELECT a, b FROM ({edges})"))
    while engine.table("parents", "SELECT b AS n, min(a) AS root FROM edges GROUP BY b"):
        while engine.value("SELECT EXISTS (FROM parents WHERE root IN (SELECT n FROM parents))"):
            engine.table("parents", _JUMP.format("parents"))
        engine.table(name, Sql(f"{_JUMP.format(identifier(name))} UNION ALL FROM parents"))
        engine.table("contracted", _CONTRACT)
        engine.table("edges", "FROM contracted")
