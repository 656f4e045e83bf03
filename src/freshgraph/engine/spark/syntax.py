"""Queries as trees. DuckDB binds them first, so stars, macros, views, USING, QUALIFY and subqueries are gone."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import duckdb

from freshgraph.engine.spark.relation import new_name
from freshgraph.engine.sql import sql
from freshgraph.errors import FreshgraphError

Node = dict[str, Any]

_USEFUL_OPTIMIZERS = ["cte_inlining", "deliminator", "empty_result_pullup", "filter_pushdown", "unused_columns"]
"""They lessen what is shuffled. The others are left to each task, which knows its own rows."""
_NOT_ENTERED = ("subquery", "type_expr", "qualified_name")


class Unsupported(FreshgraphError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"engine: spark cannot run {what}. Nothing was changed by this step. "
            'Set "engine: duckdb" in freshgraph.yaml for this command.'
        )


class Syntax:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        others = sql("SELECT string_agg(name) FROM duckdb_optimizers() WHERE name NOT IN $u", u=_USEFUL_OPTIMIZERS)
        self._other_optimizers = self._value(others)
        self._blank = self.parsed("SELECT 1 FROM blank")

    def bound(self, query: str) -> Node:
        self.connection.execute(sql("SET disabled_optimizers = $others", others=self._other_optimizers))
        try:
            [(_, plain)] = self.connection.execute(f"EXPLAIN (SQL) {query}").fetchall()
        except duckdb.NotImplementedException as error:
            raise Unsupported(f"the step `{query.strip()[:200]}` ({error})") from error
        finally:
            self.connection.execute("RESET disabled_optimizers")
        return self.parsed(plain.replace("\0", "' || chr(0) || '"))  # In a tree, text would end at a NUL.

    def parsed(self, query: str) -> Node:
        tree = json.loads(self._value("SELECT json_serialize_sql(?)", query), object_hook=_without_location)
        if tree["error"]:
            raise Unsupported(f"the step `{query[:200]}` ({tree['error_message']})")
        node: Node = tree["statements"][0]["node"]
        return node

    def text(self, query: Node) -> str:
        tree = {"error": False, "statements": [{"node": query, "named_param_map": []}]}
        return self._value("SELECT json_deserialize_sql(?)", json.dumps(tree))

    def expression(self, expression: Node) -> str:
        alone = self._blank | {"select_list": [expression | {"alias": ""}]}
        return self.text(alone).removeprefix("SELECT ").removesuffix(" FROM blank")

    def table(self, table: Node) -> str:
        return self.text(self._blank | {"from_table": table}).removeprefix("SELECT 1 FROM ")

    def around(self, select: Node) -> tuple[str, str]:
        """A SELECT's text before and after its FROM clause."""
        before, after = self.text(select | {"from_table": self.named(name := new_name())}).split(f" FROM {name}")
        return before, after

    def select(self, **clauses: Any) -> Node:
        return self._blank | clauses

    def named(self, name: str) -> Node:
        return {**self._blank["from_table"], "table_name": name, "qualified_name": {"path": [name]}}

    def _value(self, query: str, *parameters: str) -> str:
        return str(self.connection.execute(query, parameters).fetchall()[0][0])


def _without_location(node: Node) -> Node:
    """So that equal expressions compare equal."""
    if node.get("class") == "SUBQUERY":
        raise Unsupported("a subquery that DuckDB does not turn into a join")
    node.pop("query_location", None)
    node.pop("query_location_length", None)
    return node


def tables_in(query: Node) -> Iterator[Node]:
    """Every table and table function that the query reads, at any depth."""
    inner = [cte["value"]["query_node"] for cte in query["cte_map"]["map"]]
    for table in joined_tables(query["from_table"]) if query["type"] == "SELECT_NODE" else ():
        if table["type"] == "SUBQUERY":
            inner.append(table["subquery"]["node"])
        else:
            yield table
    for each in inner + query.get("children", []) + [query[side] for side in ("left", "right") if query.get(side)]:
        yield from tables_in(each)


def joined_tables(table: Node) -> list[Node]:
    return joined_tables(table["left"]) + joined_tables(table["right"]) if table["type"] == "JOIN" else [table]


def nodes(tree: Any) -> Iterator[Node]:
    """Those of this query, and not of its subqueries."""
    waiting = [tree]
    while waiting:
        if isinstance(each := waiting.pop(), dict):
            yield each
            waiting += (value for key, value in each.items() if key not in _NOT_ENTERED)
        elif isinstance(each, list):
            waiting += each


def replaced(tree: Any, replacement: Callable[[Node], Node | None]) -> Any:
    """A copy with the outermost nodes replaced for which there is a replacement."""
    if isinstance(tree, dict):
        return replacement(tree) or {
            key: value if key in _NOT_ENTERED else replaced(value, replacement) for key, value in tree.items()
        }
    return [replaced(each, replacement) for each in tree] if isinstance(tree, list) else tree


def column(name: str, alias: str = "") -> Node:
    return {"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": alias, "column_names": [name]}


def columns_in(tree: Any) -> set[str]:
    return {each["column_names"][0] for each in nodes(tree) if each.get("class") == "COLUMN_REF"}


def substitute(table: Node, query: Node) -> None:
    """Put the query in the table's place, under the names that the table goes by."""
    names = {"alias": table["alias"], "column_name_alias": table["column_name_alias"]}
    table.clear()
    table.update(names, type="SUBQUERY", sample=None, subquery={"node": query, "named_param_map": []})


def is_aggregate(node: Node) -> bool:
    return node.get("class") == "FUNCTION" and node["function_name"] in _aggregate_names()


@cache
def _aggregate_names() -> set[str]:
    with duckdb.connect() as connection:
        found = connection.execute("SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'")
        return {name for (name,) in found.fetchall()}
