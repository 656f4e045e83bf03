"""A rule as SQL over normalised values: which records are worth comparing, and what comes of it."""

from dataclasses import dataclass

from freshgraph.config.matching import Line, Rule
from freshgraph.engine.sql import Sql, all_of, joined, sql
from freshgraph.resolve.matching.comparison import Comparison, Verdict
from freshgraph.resolve.matching.learned import Learned, Unlearned, Weighted

__all__ = ["Comparison", "Learned", "Verdict", "Written", "comparison_for"]

NEAR_CHARACTERS = 0.02
NEAR_SHARE = 0.05
"""Shares of words or members move in larger steps than Jaro-Winkler does."""
NEAR_TOLERANCE = 1.1
ROUNDING = 1e-9
BUCKETED_LINES = 2
"""Each doubles a record's keys."""


def comparison_for(rule: Rule, learned: Learned | None) -> Comparison:
    if rule.match:
        return Written(rule.match)
    return Weighted(rule.learn, learned) if learned else Unlearned()


@dataclass(frozen=True)
class Written:
    lines: tuple[Line, ...]

    def blocks(self, values: list[Sql]) -> Sql:
        present = all_of(f"{value} IS NOT NULL" for value in values)
        whole = f"hash({joined(values)})"
        lines = list(zip(self.lines, values, strict=True))
        equal = [value for line, value in lines if _is_equality(line)]
        if len(equal) == len(lines):
            return Sql(f"CASE WHEN {present} THEN {whole} END")
        buckets = [
            f"bucket_keys({_number(value)}, {line.within * NEAR_TOLERANCE + ROUNDING})"
            for line, value in lines
            if line.within
        ]
        parts = [f"salted_keys({keys}, {i})" for i, (line, value) in enumerate(lines) if (keys := _keys(line, value))]
        if equal or buckets:
            # Where the other lines leave few records, all of them are compared.
            parts.append("[hash(0)]")
        keys = f"list_concat({joined(parts)})"
        if equal:
            keys = f"crossed_keys({keys}, [hash({joined(equal)})])"
        for bucket in buckets[:BUCKETED_LINES]:
            keys = f"crossed_keys({keys}, {bucket})"
        return Sql(f"unnest(CASE WHEN {present} THEN list_distinct(list_append({keys}, {whole})) END)")

    def verdict(self, left: list[Sql], right: list[Sql]) -> Verdict:
        lines = list(zip(self.lines, left, right, strict=True))
        equal = [Sql(f"{a} = {b}") for line, a, b in lines if _is_equality(line)]
        graded = [_graded(line, a, b) for line, a, b in lines if not _is_equality(line)]
        return Verdict(
            Sql(f"({joined((each.score for each in graded), ' + ', '1')}) / {len(graded) or 1}"),
            all_of([*equal, *(each.holds for each in graded)]),
            all_of([*equal, *(each.near for each in graded)]),
        )


def _is_equality(line: Line) -> bool:
    return not (line.similar or line.similar_tokens or line.overlap or line.within)


def _number(value: Sql) -> Sql:
    return Sql(f"TRY_CAST({value} AS DOUBLE)")


def _keys(line: Line, value: Sql) -> str | None:
    if line.similar:
        return f"end_keys({value}) || word_keys({value}, 6)"
    if line.similar_tokens:
        return f"word_keys({value}, 16)"
    return f"list_append(member_keys({value}), hash({value}))" if line.overlap else None


def _graded(line: Line, a: Sql, b: Sql) -> Verdict:
    if line.within:
        x, y = _number(a), _number(b)
        # In floating point 1.1 - 1.0 is over 0.1.
        gap = f"(abs({x} - {y}) - 2e-16 * (abs({x}) + abs({y})))"
        return Verdict(
            Sql(f"{line.within} / ({line.within} + abs({x} - {y}))"),
            Sql(f"{gap} <= {line.within}"),
            Sql(f"{gap} <= {line.within * NEAR_TOLERANCE}"),
        )
    function, threshold, margin = (
        ("character_similarity", line.similar, NEAR_CHARACTERS)
        if line.similar
        else ("word_similarity", line.similar_tokens, NEAR_SHARE)
        if line.similar_tokens
        else ("member_overlap", line.overlap or 1, NEAR_SHARE)
    )
    score = Sql(f"{function}({a}, {b})")
    sound = Sql("true") if line.overlap else sql("NOT numerals_differ($a, $b)", a=a, b=b)
    return Verdict(
        score,
        Sql(f"CASE WHEN {score} >= {threshold - ROUNDING} THEN {sound} ELSE false END"),
        Sql(f"{score} >= {max(threshold - margin, threshold / 2) - ROUNDING}"),
    )
