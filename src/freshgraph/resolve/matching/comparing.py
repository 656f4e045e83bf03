"""A rule as SQL over normalised values: which records are worth comparing, and what comes of it."""

from dataclasses import dataclass
from typing import Any, Protocol

from freshgraph.config.matching import Line, Rule
from freshgraph.engine.sql import Sql, all_of, joined, sql

NEAR = 0.04
Learned = dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    score: Sql
    """From 0 to 1."""
    holds: Sql
    near: Sql
    """True at least where it almost holds. Both may use `score` by name."""


class Comparison(Protocol):
    """Values are SQL, one for each of the rule's lines. A set has its members sorted, one to a line.

    Nothing may depend on other records, or a run over a few would differ from a full pass.
    """

    def blocks(self, values: list[Sql]) -> Sql:
        """A hash, or an `unnest` of distinct ones. Only records that share one are compared. NULL is none."""

    def verdict(self, left: list[Sql], right: list[Sql]) -> Verdict: ...


def comparison_for(rule: Rule, learned: Learned | None) -> Comparison:
    return Written(rule.match)


@dataclass(frozen=True)
class Written:
    lines: tuple[Line, ...]

    def blocks(self, values: list[Sql]) -> Sql:
        equal = [v for line, v in zip(self.lines, values, strict=True) if _threshold(line) is None and not line.within]
        present = all_of(f"{value} IS NOT NULL" for value in values)
        return Sql(f"CASE WHEN {present} THEN hash({joined(equal, empty='0')}) END")

    def verdict(self, left: list[Sql], right: list[Sql]) -> Verdict:
        scores, holds, near = [], [], []
        for line, a, b in zip(self.lines, left, right, strict=True):
            if threshold := _threshold(line):
                scores.append(score := sql("jaro_winkler_similarity($a, $b)", a=a, b=b))
                holds.append(f"{score} >= {threshold}")
                near.append(f"{score} >= {threshold - NEAR}")
            else:
                holds.append(f"abs({a}::DOUBLE - {b}::DOUBLE) <= {line.within}" if line.within else f"{a} = {b}")
                near.append(holds[-1])
        return Verdict(Sql(f"({joined(scores, ' + ', '1')}) / {len(scores) or 1}"), all_of(holds), all_of(near))


def _threshold(line: Line) -> float | None:
    return line.similar or line.similar_tokens or line.overlap
