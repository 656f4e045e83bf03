"""Cuts a bound query into relations that tasks can work on side by side."""

from collections.abc import Iterator

from freshgraph.engine.spark.exchange import Exchange, reading
from freshgraph.engine.spark.joins import Joins, Side
from freshgraph.engine.spark.relation import Relation, combined
from freshgraph.engine.spark.scans import Scan, Scans
from freshgraph.engine.spark.selects import Selects
from freshgraph.engine.spark.syntax import Node, Syntax, columns_in, joined_tables, replaced, substitute, tables_in
from freshgraph.engine.sql import identifier, joined

_PIECES_PER_TASK = 4


class Planner:
    """For one step. What it must know the size of, or read twice, it has the executors store on the way."""

    def __init__(self, syntax: Syntax, exchange: Exchange, rows_per_task: int) -> None:
        self._syntax, self._exchange, self._rows_per_task = syntax, exchange, rows_per_task
        self._scans = Scans(syntax)
        self._joins, self._selects = Joins(syntax, exchange), Selects(syntax, exchange)

    def planned(self, query: str) -> Relation:
        bound = self._syntax.bound(query)
        for table in tables_in(bound):
            if table["type"] == "BASE_TABLE" and table["catalog_name"]:
                name = joined(map(identifier, table["qualified_name"]["path"]), ".")
                substitute(table, self._syntax.bound(self._exchange.handed_over(f"FROM {name}").query))
        return self._query(bound)

    def _query(self, query: Node) -> Relation:
        scans = list(self._scans_in(query))
        rows = sum(scan.rows for scan in scans)
        ctes = query["cte_map"]["map"]
        recursive = any(cte["value"]["query_node"]["type"] == "RECURSIVE_CTE_NODE" for cte in ctes)
        if rows <= self._rows_per_task or recursive or (query["type"] != "SELECT_NODE" and query["modifiers"]):
            files = frozenset(file for scan in scans for file, _ in scan.files)
            return Relation(self._syntax.text(query), files=files, rows=rows)
        if ctes:
            return self._query(self._without_first_cte(query))
        return self._select(query) if query["type"] == "SELECT_NODE" else self._set_operation(query)

    def _scans_in(self, query: Node) -> Iterator[Scan]:
        for table in tables_in(query):
            if table["type"] == "TABLE_FUNCTION" and (scan := self._scans.of(table)):
                yield scan

    def _without_first_cte(self, query: Node) -> Node:
        first, *others = query["cte_map"]["map"]
        rows = self._syntax.bound(self._exchange.interim(self._query(first["value"]["query_node"])).query)
        rest = query | {"cte_map": {"map": others}}
        for table in tables_in(rest):
            if table["type"] == "BASE_TABLE" and table["table_name"] == first["key"]:
                substitute(table, rows)
        return rest

    def _set_operation(self, query: Node) -> Relation:
        parts = list(map(self._query, query["children"]))
        operator = query["setop_type"] + (" ALL" if query["setop_all"] else "")
        if any(part.spread for part in parts):
            if operator == "UNION ALL":
                once = "WHERE getvariable('task') = 0"
                parts = [part if part.spread else part.within("SELECT *", once) for part in parts]
            else:
                parts = [self._exchange.by(["*COLUMNS(*)"], part) for part in parts]
        return combined(joined((f"({part.query})" for part in parts), f" {operator} "), *parts)

    def _select(self, select: Node) -> Relation:
        """Column `c0` of table `r1` becomes "r1.c0", a name that it can keep through any shuffle."""
        tables = {table["alias"] for table in joined_tables(select["from_table"])}

        def flattened(node: Node) -> Node | None:
            if node.get("class") == "COLUMN_REF" and node["column_names"][1:] and node["column_names"][0] in tables:
                table, name, *fields = node["column_names"]
                return node | {"column_names": [f"{table}.{name}", *fields]}
            return None

        select = replaced(select, flattened)
        return self._selects.applied(select, self._from(select["from_table"], columns_in(select)).relation)

    def _from(self, table: Node, used: set[str]) -> Side:
        if table["type"] != "JOIN":
            names, selection = _selection(table, used)
            return Side(self._table(table).within(f"SELECT {selection}", _alias(table)), names)
        left, right = self._from(table["left"], used), table["right"]
        if right["type"] == "TABLE_FUNCTION" and not columns_in(right).isdisjoint(left.names):
            # A lateral call, such as unnest, needs only the row that it stands beside.
            names, selection = _selection(right, used)
            lateral = self._syntax.table(table | {"left": self._syntax.named("lateral_rows")})
            kept = joined(map(identifier, left.names))
            query = f"WITH lateral_rows AS ({left.relation.query}) SELECT {kept}, {selection} FROM {lateral}"
            return Side(combined(query, left.relation), left.names + names)
        return self._joins.joined(table, left, self._from(right, used))

    def _table(self, table: Node) -> Relation:
        if table["type"] == "SUBQUERY":
            return self._query(table["subquery"]["node"])
        if not (scan := self._scans.of(table)):
            return Relation(f"FROM {self._syntax.table(table)}")
        share = scan.shared_out(self._syntax, -(-self._rows_per_task // _PIECES_PER_TASK))
        if scan.rows > self._rows_per_task:
            return reading(share, scan.rows)
        whole = f"SELECT {joined(map(identifier, share.columns.names))} FROM {self._syntax.expression(scan.call)}"
        return Relation(whole, files=frozenset(file for file, _ in scan.files), rows=scan.rows)


def _alias(table: Node) -> str:
    names = joined(map(identifier, table["column_name_alias"]))
    return f"AS {identifier(table['alias'])}" + (f"({names})" if names else "")


def _selection(table: Node, used: set[str]) -> tuple[list[str], str]:
    """The table's columns that are used, and the list that selects them. A table that is only counted gets one."""
    alias = table["alias"]
    names = sorted(name for name in used if name.startswith(f"{alias}."))
    values = {name: f"{identifier(alias)}.{identifier(name.removeprefix(f'{alias}.'))}" for name in names}
    values = values or {f"{alias}.row": "true"}
    return list(values), joined(f"{value} AS {identifier(name)}" for name, value in values.items())
