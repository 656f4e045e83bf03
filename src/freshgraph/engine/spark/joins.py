"""Joins: a small side goes to every task, and otherwise both sides are shuffled by their equal columns."""

from dataclasses import dataclass

from freshgraph.engine.spark.exchange import Exchange
from freshgraph.engine.spark.relation import Relation, combined, new_name
from freshgraph.engine.spark.syntax import Node, Syntax, Unsupported, columns_in
from freshgraph.engine.sql import identifier, joined

_EQUAL = ("COMPARE_EQUAL", "COMPARE_NOT_DISTINCT_FROM")
_LED_BY_THE_LEFT = ("INNER", "LEFT", "SEMI", "ANTI", "MARK", "SINGLE")
"""Each left row's result depends on no other left row."""
_BOTH_SIDES = ("INNER", "LEFT", "RIGHT", "FULL", "OUTER", "SINGLE")
_MARK = "__mark_join_marker"


@dataclass(frozen=True)
class Side:
    relation: Relation
    names: list[str]


class Joins:
    def __init__(self, syntax: Syntax, exchange: Exchange) -> None:
        self._syntax, self._exchange = syntax, exchange

    def joined(self, join: Node, left: Side, right: Side) -> Side:
        kind = join["join_type"]
        if kind not in (*_LED_BY_THE_LEFT, *_BOTH_SIDES) or join["ref_type"] not in ("REGULAR", "CROSS", "ASOF"):
            raise Unsupported(f"a {join['ref_type']} {kind} join")
        names = left.names + (right.names if kind in _BOTH_SIDES else [_MARK] if kind == "MARK" else [])
        sides = dict(zip((new_name(), new_name()), self._placed(join, left, right), strict=True))
        first, second = map(self._syntax.named, sides)
        text = self._syntax.table(join | {"left": first, "right": second})
        for name, side in sides.items():
            text = text.replace(name, f"({side.query})")
        return Side(combined(f"SELECT {joined(map(identifier, names))} FROM {text}", *sides.values()), names)

    def _placed(self, join: Node, left_side: Side, right_side: Side) -> tuple[Relation, Relation]:
        exchange, kind, left, right = self._exchange, join["join_type"], left_side.relation, right_side.relation
        if not (left.spread or right.spread):
            return left, right
        if not right.spread and kind in _LED_BY_THE_LEFT:
            return left, exchange.whole(right)
        if not left.spread and kind in ("INNER", "RIGHT") and join["ref_type"] != "ASOF":
            return exchange.whole(left), right
        conditions = _conjuncts(join["condition"])
        pairs = [pair for each in conditions if (pair := self._equated(each, left_side, right_side))]
        lefts, rights = [a for a, _ in pairs], [b for _, b in pairs]
        if pairs and kind != "MARK":
            return exchange.by(lefts, left), exchange.by(rights, right)
        if pairs and len(conditions) == 1 and not self._is_nested(rights[0], right):
            # IN is NULL, not false, if the list has a NULL, or if a NULL is sought in a list that has anything.
            telling = f"({rights[0]}) IS NULL OR row_number() OVER () = 1"
            return exchange.by(lefts, left), exchange.by(rights, right, to_all=telling)
        return left if kind in _LED_BY_THE_LEFT else exchange.by([], left), exchange.by([], right)

    def _equated(self, condition: Node, left: Side, right: Side) -> tuple[str, str] | None:
        if condition["type"] in _EQUAL:
            for a, b in (condition["left"], condition["right"]), (condition["right"], condition["left"]):
                if _is_of(a, left, right) and _is_of(b, right, left):
                    return self._syntax.expression(a), self._syntax.expression(b)
        return None

    def _is_nested(self, key: str, relation: Relation) -> bool:
        """A NULL inside a row or list can make a comparison NULL, whichever task its other members lead to."""
        [kind] = self._exchange.columns(relation.within(f"SELECT {key}")).types
        return kind.startswith(("STRUCT", "TUPLE", "MAP")) or kind.endswith("]")


def _conjuncts(condition: Node | None) -> list[Node]:
    if condition and condition["type"] == "CONJUNCTION_AND":
        return [each for child in condition["children"] for each in _conjuncts(child)]
    return [condition] if condition else []


def _is_of(expression: Node, side: Side, other: Side) -> bool:
    used = columns_in(expression)
    return not used.isdisjoint(side.names) and used.isdisjoint(other.names)
