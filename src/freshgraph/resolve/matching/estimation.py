"""Fellegi-Sunter weights by expectation-maximisation, from counts of agreement patterns.

Plain EM calls any pairs that agree more than chance allows matches: neighbours, or a maker's range of products.
Here columns that go together are counted once, and pairs that merely resemble each other cannot found the class.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from math import log2
from typing import Any

from freshgraph.resolve.matching.agreement import APART, CLOSE, LEVELS

Pattern = tuple[int | None, ...]
"""A level for each column."""
Counts = dict[Pattern, float]

EXPECTED = (0.7, 0.12, 0.07, 0.04, 0.03, 0.04)
"""How matches are taken to agree until the data says otherwise."""
EXPECTED_PAIRS = 5
ROUNDS = 10
SETTLED = 0.0005
UNEXPLAINED = 0.2
"""Two columns go together if this share of the pairs that agree on both have nothing in common on a third."""
NAMESAKES = 3
"""A column identifies if chance gives a record no more close values in it than this."""
COINCIDENT = 0.02
"""Of the pairs that are equal in a column, at least this share is put down to chance."""
RESEMBLANCE = 4
"""Words go with trades and places, so partial agreement is taken to be this much commoner than random pairs show."""


@dataclass(frozen=True)
class Observed:
    lefts: int
    rights: int
    candidates: Counts
    """Of those records, the pairs that share a key."""
    at_random: Counts
    agreeing: dict[int, Counts]
    """For each column, some pairs that are equal in it."""
    equal: list[tuple[int, int]]
    """For each column, how many of all pairs are equal in it, and how many have both values."""


class Estimate:
    def __init__(self, observed: Observed, matches: float) -> None:
        self.observed, self.matches = observed, matches
        self.width = len(observed.equal)
        self.m = [list(EXPECTED)] * self.width
        self.u = self._by_chance(observed.at_random.items())
        self.found, self.drawn = (self._tallies(pairs.items()) for pairs in (observed.candidates, observed.at_random))
        closeness = [sum(u[: CLOSE + 1]) for u in self.u]
        self.rarest_first = sorted(range(self.width), key=closeness.__getitem__)
        self.identifying = {self.rarest_first[0]} | {
            column for column, share in enumerate(closeness) if share * observed.rights <= NAMESAKES
        }
        self.follows: dict[int, tuple[int, list[float]]] = {}
        """For a column, another that explains its agreement (a city's postcode), and its u where that one agrees."""
        for column in reversed(self.rarest_first):
            self._find_leader(column)
        self._refine_rare_levels([[matches * share for share in EXPECTED]] * self.width)
        self._weigh()

    @property
    def even(self) -> float:
        """The weight at which a pair is as likely a match as not."""
        return log2(max(self.observed.lefts * self.observed.rights / self.matches - 1, 1))

    def fit(self, credible: Counts) -> None:
        """`credible` is the candidates less those known not to be matches."""
        # Where most pairs of a pattern are known not to be matches, the rest probably are not either.
        credible = {pattern: count * count / self.observed.candidates[pattern] for pattern, count in credible.items()}
        for _ in range(ROUNDS):
            matched = self._matched(credible)
            before, self.matches = self.matches, max(sum(matched.values()), 1)
            tallies = self._tallies(matched.items())
            self.m = [_shares(tally, [EXPECTED_PAIRS * share for share in EXPECTED]) for tally in tallies]
            self.u = self._by_chance(
                (pattern, count * (1 - self.chance(pattern)) if self._is_anchored(pattern) else count)
                for pattern, count in self.observed.at_random.items()
            )
            self._refine_rare_levels(tallies)
            self._weigh()
            if abs(self.matches - before) < SETTLED * before:
                break

    def weight(self, pattern: Pattern) -> float:
        total = 0.0
        for column, level in zip(self.columns, pattern, strict=True):
            if level is not None:
                led = "follows" in column and _agrees(pattern[column["follows"]])
                total += column["weights_then" if led else "weights"][level]
        return total

    def chance(self, pattern: Pattern) -> float:
        return 1 / (1 + 2 ** min(self.even - self.weight(pattern), 500))

    def threshold(self, credible: Counts) -> float:
        """The weight with the best expected F1, and never one at which a match is less likely than not."""
        matched = self._matched(credible)
        ranked: dict[float, list[float]] = {}
        for pattern, count in self.observed.candidates.items():
            tally = ranked.setdefault(round(self.weight(pattern), 3), [0, 0])
            tally[0] += count
            tally[1] += matched.get(pattern, 0)
        weights = sorted((weight for weight in ranked if weight >= self.even), reverse=True)
        if not weights:
            return self.even
        linked, right = (list(accumulate(ranked[weight][part] for weight in weights)) for part in (0, 1))
        last = max(range(len(weights)), key=lambda i: (right[i] / (linked[i] + self.matches), i))
        return self.even if last + 1 == len(weights) else (weights[last] + weights[last + 1]) / 2

    def _is_anchored(self, pattern: Pattern) -> bool:
        return any(_agrees(pattern[column]) for column in self.identifying)

    def _matched(self, credible: Counts) -> Counts:
        """Pairs that are close in nothing that identifies never outnumber those that are."""
        matched = {pattern: count * self.chance(pattern) for pattern, count in credible.items()}
        loose = [pattern for pattern in matched if not self._is_anchored(pattern)]
        unanchored = sum(matched[pattern] for pattern in loose)
        anchored = max(sum(matched.values()) - unanchored, 0)
        if unanchored > anchored:
            matched |= {pattern: matched[pattern] * anchored / unanchored for pattern in loose}
        return matched

    def _find_leader(self, column: int) -> None:
        order, strongest = self.rarest_first, 2.0
        for leader in order:
            witness = next((other for other in order if other not in (column, leader)), None)
            if witness is None or self._leads(column, leader):
                continue
            if witness not in self.identifying and order.index(witness) > max(map(order.index, (column, leader))):
                continue
            seen = [(p, n) for p, n in self.observed.agreeing.get(leader, {}).items() if p[witness] is not None]
            strangers = [(p, n) for p, n in seen if (p[witness] or 0) >= APART]
            all_levels, their_levels = (self._tallies(pairs)[column] for pairs in (seen, strangers))
            then = self._by_chance(strangers)[column]
            for reach in LEVELS[1:]:
                if sum(their_levels[:reach]) < UNEXPLAINED * sum(all_levels[:reach]):
                    # Agreement this close is found among matches, and stands as evidence of its own.
                    then[reach - 1] = min(then[reach - 1], self.u[column][reach - 1])
                elif sum(their_levels[:reach]) >= 10:
                    # Raised agreement that is still rare matters less than agreement that has become the rule.
                    lift = sum(then[:reach]) / sum(self.u[column][:reach])
                    if lift > 2 and (strength := 2 + sum(then[:reach]) * log2(lift)) > strongest:
                        strongest, self.follows[column] = strength, (leader, then)

    def _leads(self, column: int, other: int) -> bool:
        return column == other or (other in self.follows and self._leads(column, self.follows[other][0]))

    def _refine_rare_levels(self, matched: list[list[float]]) -> None:
        """Random pairs are too few to measure one chance in a million, but equal and close pairs can be counted."""
        for column, (equal, pairs) in enumerate(self.observed.equal):
            u = self.u[column]
            u[0] = (max(equal - matched[column][0], COINCIDENT * equal) + 1) / (pairs + 1)
            for level in range(1, CLOSE + 1):
                if self.drawn[column][level] < 3:
                    # Keys find only some of them.
                    unmatched = 2 * max(self.found[column][level] - matched[column][level], 0) + 1
                    u[level] = min(u[level], max(unmatched / (pairs + 1), u[0]))

    def _by_chance(self, counts: Iterable[tuple[Pattern, float]]) -> list[list[float]]:
        return [_shares(tally, [0.5] * len(LEVELS)) for tally in self._tallies(counts)]

    def _tallies(self, counts: Iterable[tuple[Pattern, float]]) -> list[list[float]]:
        tallies = [[0.0] * len(LEVELS) for _ in range(self.width)]
        for pattern, count in counts:
            for tally, level in zip(tallies, pattern, strict=True):
                if level is not None:
                    tally[level] += count
        return tallies

    def _weigh(self) -> None:
        self.columns: list[dict[str, Any]] = [{"weights": _bits(m, u)} for m, u in zip(self.m, self.u, strict=True)]
        for index, (leader, then) in self.follows.items():
            # Explained agreement counts for less; disagreement counts as it did.
            weights = zip(self.columns[index]["weights"], _bits(self.m[index], then), strict=True)
            self.columns[index] |= {"follows": leader, "weights_then": [min(w, max(t, 0.0)) for w, t in weights]}


def _agrees(level: int | None) -> bool:
    return level is not None and level <= CLOSE


def _shares(tally: list[float], start: list[float]) -> list[float]:
    total = sum(tally) + sum(start)
    return [(count + extra) / total for count, extra in zip(tally, start, strict=True)]


def _bits(m: list[float], u: list[float]) -> list[float]:
    """Neighbouring levels are pooled until closer agreement never counts for less."""
    pools: list[tuple[float, float, int]] = []
    for level, (matched, unmatched) in enumerate(zip(m, u, strict=True)):
        if level > CLOSE and matched > unmatched:
            unmatched = min(matched, unmatched * RESEMBLANCE)
        size = 1
        while pools and pools[-1][0] / pools[-1][1] < matched / unmatched:
            above = pools.pop()
            matched, unmatched, size = matched + above[0], unmatched + above[1], size + above[2]
        pools.append((matched, unmatched, size))
    return [round(log2(matched / unmatched), 3) for matched, unmatched, size in pools for _ in range(size)]
