"""One SELECT over a spread relation: groups, windows, DISTINCT and ORDER BY each bring their rows together first."""

from freshgraph.engine.spark.exchange import Exchange
from freshgraph.engine.spark.relation import Relation
from freshgraph.engine.spark.syntax import Node, Syntax, column, is_aggregate, nodes, replaced
from freshgraph.engine.sql import joined

MERGED_BY = {
    "count_star": "CAST(coalesce(sum({}), 0) AS BIGINT)",
    "count": "CAST(coalesce(sum({}), 0) AS BIGINT)",
    "sum": "sum({})",
    "min": "min({})",
    "max": "max({})",
    "bool_and": "bool_and({})",
    "bool_or": "bool_or({})",
}
"""Aggregates that each task can start on its own rows. All others have their rows shuffled first."""


class Selects:
    def __init__(self, syntax: Syntax, exchange: Exchange) -> None:
        self._syntax, self._exchange = syntax, exchange

    def applied(self, select: Node, rows: Relation) -> Relation:
        if not rows.spread:
            return self._over(select, rows)
        if where := select["where_clause"]:
            rows = rows.within("SELECT *", f"WHERE {self._syntax.expression(where)}")
            select = select | {"where_clause": None}
        inner = list(nodes([select["select_list"], select["modifiers"]]))
        aggregates = _distinct([each for each in inner if is_aggregate(each)])
        windows = _distinct([each for each in inner if each.get("class") == "WINDOW"])
        grouped = bool(aggregates or select["group_expressions"])
        unusual = select["having"] or select["qualify"] or select["sample"] or len(select["group_sets"]) > 1
        if unusual or grouped + bool(windows) + bool(select["modifiers"]) > 1:
            return self._over(select, self._by([], rows))
        if grouped:
            return self._grouped(select, aggregates, rows)
        if windows:
            return self._windowed(select, windows, rows)
        return self._modified(select, rows) if select["modifiers"] else self._over(select, rows)

    def _grouped(self, select: Node, aggregates: list[Node], rows: Relation) -> Relation:
        groups = select["group_expressions"]
        if not all(map(_can_merge, aggregates)):
            return self._over(select, self._by(groups, rows))
        keys, started = [f"k{n}" for n in range(len(groups))], groups + aggregates
        names = keys + [f"a{n}" for n in range(len(aggregates))]
        grouping = f"GROUP BY {joined(keys)}" if keys else ""
        each_task = (f"{self._syntax.expression(each)} AS {name}" for each, name in zip(started, names, strict=True))
        rows = self._exchange.by(keys, rows.within(f"SELECT {joined(each_task)}", grouping))
        merged = (f"{MERGED_BY[each['function_name']].format(f'a{n}')} AS a{n}" for n, each in enumerate(aggregates))
        rows = rows.within(f"SELECT {joined([*keys, *merged])}", grouping)
        return self._over(_using(select | {"group_expressions": [], "group_sets": []}, started, names), rows)

    def _windowed(self, select: Node, windows: list[Node], rows: Relation) -> Relation:
        """Windows share a shuffle if their partitions have a column in common."""
        waiting = dict(enumerate(sorted(windows, key=lambda each: -len(each["partitions"]))))
        select = _using(select, list(waiting.values()), [f"w{n}" for n in waiting])
        while waiting:
            keys, together = next(iter(waiting.values()))["partitions"], []
            for n, window in list(waiting.items()):
                if (common := [key for key in keys if key in window["partitions"]]) or not keys:
                    keys = common
                    together.append(f"{self._syntax.expression(waiting.pop(n))} AS w{n}")
            rows = self._by(keys, rows).within(f"SELECT *, {joined(together)}")
        return self._over(select, rows)

    def _modified(self, select: Node, rows: Relation) -> Relation:
        modifiers = {each["type"]: each for each in select["modifiers"]}
        distinct, limit = modifiers.get("DISTINCT_MODIFIER"), modifiers.get("LIMIT_MODIFIER")
        if distinct and not limit:
            # Beside DISTINCT ON, an ORDER BY only chooses each key's row.
            return self._over(select, self._by(distinct["distinct_on_targets"], rows))
        if limit and not distinct and not limit["offset"] and limit["limit_type"] == "ROW_COUNT":
            rows = rows.within("SELECT *", self._syntax.around(self._syntax.select(modifiers=select["modifiers"]))[1])
        return self._over(select, self._by([], rows))

    def _by(self, keys: list[Node], rows: Relation) -> Relation:
        return self._exchange.by(list(map(self._syntax.expression, keys)), rows)

    def _over(self, select: Node, rows: Relation) -> Relation:
        return rows.within(*self._syntax.around(select))


def _can_merge(aggregate: Node) -> bool:
    return aggregate["function_name"] in MERGED_BY and not aggregate["distinct"] and len(aggregate["arguments"]) < 2


def _unnamed(expression: Node) -> Node:
    return expression | {"alias": ""}


def _distinct(expressions: list[Node]) -> list[Node]:
    return list({repr(each): each for each in map(_unnamed, expressions)}.values())


def _using(select: Node, expressions: list[Node], names: list[str]) -> Node:
    """The SELECT, taking these expressions from columns that already hold them."""

    def held(node: Node) -> Node | None:
        if "class" in node and (bare := _unnamed(node)) in expressions:
            return column(names[expressions.index(bare)], node["alias"])
        return None

    return select | {"select_list": replaced(select["select_list"], held)}
