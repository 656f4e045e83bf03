"""A learned model as a comparison."""

from dataclasses import dataclass
from typing import Any

from freshgraph.config.matching import ColumnPair
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.resolve.matching import agreement
from freshgraph.resolve.matching.comparison import Verdict

Learned = dict[str, Any]
"""`columns` (each with `weights` in bits by level, and perhaps `follows` and `weights_then`), `threshold`, `keys`."""

DOUBT = 2.0
"""Bits under the threshold within which a pair is worth a steward's look."""
SPREAD = 10.0
"""Bits over the threshold that score 0.75."""
TIE_BREAK = 0.0004
"""Within a level the closer spelling wins. Weights have three decimals, so this carries none over the threshold."""


def weight(columns: list[dict[str, Any]], levels: Sql) -> Sql:
    """In bits, from a list of levels."""
    terms = []
    for index, column in enumerate(columns):
        weights = sql("CAST($weights AS DOUBLE[])", weights=column["weights"])
        if "follows" in column:
            weights = sql(
                "(CASE WHEN $levels[$leader] <= $close THEN CAST($then AS DOUBLE[]) ELSE $weights END)",
                levels=levels,
                leader=column["follows"] + 1,
                close=agreement.CLOSE,
                then=column["weights_then"],
                weights=weights,
            )
        terms.append(f"coalesce({weights}[{levels}[{index + 1}] + 1], 0)")
    return Sql(f"({joined(terms, ' + ')})")


@dataclass(frozen=True)
class Weighted:
    lines: tuple[ColumnPair, ...]
    model: Learned

    def blocks(self, values: list[Sql]) -> Sql:
        every = agreement.block_keys(self.lines, values)
        keys = joined(f"salted_keys({every[kind]}, {kind})" for kind in self.model["keys"])
        present = f"coalesce({joined(values)}) IS NOT NULL"
        return Sql(f"unnest(CASE WHEN {present} THEN list_distinct(list_concat({keys})) END)")

    def verdict(self, left: list[Sql], right: list[Sql]) -> Verdict:
        # A probability would round to 1 for most links, and leave one_to_one nothing to choose by.
        score = sql(
            "list_transform(list_transform(list_transform([$shares], lambda shares:"
            "   {'levels': list_transform(shares, lambda share: $level), 'closeness': list_avg(shares)}),"
            "   lambda pair: $weight + $tie_break * pair.closeness - $threshold),"
            " lambda bits: 0.5 + 0.5 * bits / (abs(bits) + $spread))[1]",
            shares=agreement.agreements(self.lines, left, right),
            level=agreement.level(Sql("share")),
            weight=weight(self.model["columns"], Sql("pair.levels")),
            tie_break=TIE_BREAK,
            threshold=self.model["threshold"],
            spread=SPREAD,
        )
        series = agreement.in_series(self.lines, left, right)
        return Verdict(
            score,
            Sql(f"CASE WHEN score >= 0.5 THEN NOT {series} ELSE false END"),
            Sql(f"score >= {0.5 - 0.5 * DOUBT / (DOUBT + SPREAD)}"),
        )


class Unlearned:
    """With too few records to learn from, nothing is compared."""

    def blocks(self, values: list[Sql]) -> Sql:
        return Sql("CAST(NULL AS UBIGINT)")

    def verdict(self, left: list[Sql], right: list[Sql]) -> Verdict:
        return Verdict(Sql("0"), Sql("false"), Sql("false"))
