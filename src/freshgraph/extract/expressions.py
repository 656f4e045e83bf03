"""A mapping's own SQL: one expression over one row, and nothing else."""

import json
import re
from collections.abc import Iterator
from typing import Any

from freshgraph.config.values import fold
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, identifier

_BEYOND_THE_ROW = {"SUBQUERY": "a subquery", "WINDOW": "a window", "STAR": "*", "PARAMETER": "a parameter"}
# These plan a query of their own, which may open files, or tell of the session.
_LOOKS_ELSEWHERE = re.compile(r"json_(de)?serialize_\w+|pg_get_\w+|get_block_size|current_(database|catalog|schemas?)")
_NOT_FROM_THE_ROW = re.compile(
    r"now|today|(get_)?current_(date|time|timestamp|localtime|localtimestamp|setting)|transaction_timestamp"
    r"|localtime(stamp)?|getenv|getvariable|random|uuid(v\d)?|gen_random_uuid|ago|txid_current|version|pg_\w+_time"
)
_SELECT_ALONE = {"type", "cte_map", "select_list", "from_table", "aggregate_handling"}


def text_column(column: str) -> Sql:
    """Where an expression finds a column's text."""
    return identifier(f"v:{column}")


def parse_expression(engine: Engine, text: str) -> tuple[Sql, list[str]]:
    """Its SQL over `text_column`s, and the columns that it names. Raises ValueError with the cause."""
    serialize = "SELECT json_serialize_sql($text, skip_default := $short, skip_empty := $short, skip_null := $short)"
    brief, tree = (json.loads(engine.value(serialize, text=f"SELECT {text}\n", short=each)) for each in (True, False))
    if tree["error"]:
        raise ValueError(f"it is not valid SQL ({tree['error_message']}). Put text in 'single' quotes")
    node = brief["statements"][0]["node"]
    alone = set(node) <= _SELECT_ALONE and not node["cte_map"] and node["from_table"] == {"type": "EMPTY"}
    if brief["statements"][1:] or not alone or node["select_list"][1:] or "alias" in node["select_list"][0]:
        raise ValueError('it is not one expression. Put a name with spaces in "double" quotes')
    columns = list(dict.fromkeys(_renamed(tree["statements"][0]["node"]["select_list"], frozenset())))
    return Sql(f"({engine.value('SELECT json_deserialize_sql($tree)', tree=json.dumps(tree))[7:]})"), columns


def _renamed(node: Any, variables: frozenset[str]) -> Iterator[str]:
    """Points each column at its text, and gives its name."""
    if isinstance(node, list):
        for each in node:
            yield from _renamed(each, variables)
    if not isinstance(node, dict):
        return
    kind, names = node.get("class"), node.get("column_names", [])
    if kind in _BEYOND_THE_ROW:
        raise ValueError(f'it has {_BEYOND_THE_ROW[kind]}, but sees only one row. Do that in the source\'s "query:"')
    if _NOT_FROM_THE_ROW.fullmatch(name := str(node.get("function_name") or "".join(names)).lower()) and (
        kind == "FUNCTION" or name.startswith(("current_", "localtime"))
    ):
        raise ValueError(f"{name} differs from run to run, so every sweep would find drift. Take it from a column")
    if kind == "FUNCTION" and name == "age" and len(node.get("children") or node.get("arguments") or ()) < 2:
        raise ValueError("age with one time differs from day to day, so every sweep would find drift. Give it two")
    if kind == "FUNCTION" and _LOOKS_ELSEWHERE.fullmatch(name):
        raise ValueError(f"{name} looks beyond the row. Take the value from a column")
    if kind == "POSITIONAL_REFERENCE":
        raise ValueError("it has a column's number. Give its name")
    if kind == "FUNCTION" and node.get("schema") not in (None, "", "main"):
        raise ValueError(f"a column cannot come before a function. Write {name}({node['schema']})")
    if kind == "COLUMN_REF" and fold(names[0]) not in variables:
        if names[1:]:
            raise ValueError(f'{".".join(names)} is inside a column. Derive it with "path:" first, or quote the name')
        node["column_names"] = [f"v:{fold(names[0])}"]
        yield fold(names[0])
    elif kind == "LAMBDA" and node["syntax_type"] == "LAMBDA_KEYWORD":
        own = re.findall(r'"column_names": \["(\w+)"', json.dumps(node["lhs"]))
        yield from _renamed(node["expr"], variables.union(map(fold, own)))
    else:
        yield from _renamed(list(node.values()), variables)
