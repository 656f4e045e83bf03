"""Weights and a threshold for a `learn:` rule, from the records alone."""

from collections import Counter, defaultdict

from freshgraph.config.matching import Rule
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, joined, sql, steps_beside
from freshgraph.resolve.matching import agreement
from freshgraph.resolve.matching.estimation import Counts, Estimate, Observed
from freshgraph.resolve.matching.learned import DOUBT, Learned, weight

STEPS = steps_beside(__file__)

FEWEST_RECORDS = 20
MOST_LEFT, MOST_RIGHT = 20_000, 200_000
"""Of five million records a side with a partner each, these samples hold 800 matches."""
MOST_SHARED_KEYS = 1_000_000
RANDOM_PAIRS = 50_000
AGREEING_PAIRS = 2000
CONTESTS = 3
MOST_COMPARED_PER_FIND = 1000
"""In a large source, a key that finds the last few matches is not worth more."""


def learn(engine: Engine, rule: Rule, left: Sql, right: Sql, max_shared: int) -> Learned | None:
    """Both relations have (n, v0, v1, ...). None if they are too small to learn from, and the rule links nothing."""
    engine.define("matching")
    sample = _Sample(engine, rule, left, right)
    if min(sample.lefts, sample.rights) < FEWEST_RECORDS:
        return None
    probes = sample.find_candidates(max_shared)
    credible = sample.counts(Sql("learning_candidates"))
    observed = Observed(probes, sample.rights, credible, sample.at_random(), sample.agreeing(), sample.equal(probes))
    # To start with, each record of the smaller side has a partner.
    estimate = Estimate(observed, max(probes * sample.rights / sample.larger_side, 1))
    for _ in range(CONTESTS):
        if left != right:
            credible = sample.contested(estimate)
        estimate.fit(credible)
    threshold = round(estimate.threshold(credible), 4)
    return {"columns": estimate.columns, "threshold": threshold, "keys": sample.best_keys(estimate, threshold - DOUBT)}


class _Sample:
    def __init__(self, engine: Engine, rule: Rule, left: Sql, right: Sql) -> None:
        self.engine, self.lines = engine, rule.learn
        self.values = [Sql(f"v{index}") for index in range(len(rule.learn))]
        self.keys = agreement.block_keys(self.lines, self.values)
        values = joined(self.values)
        self.lefts, self.rights = (
            engine.table(f"learning_{side}", STEPS["sample"], values=values, salt=side, records=records, size=size)
            for side, records, size in (("left", left, MOST_LEFT), ("right", right, MOST_RIGHT))
        )
        count = "SELECT count(*) FROM $side WHERE coalesce($values) IS NOT NULL"
        sizes: list[int] = [engine.value(count, side=side, values=values) for side in (left, right)]
        self.larger_side, self.share = max(sizes), self.rights / max(sizes[1], 1)

    def find_candidates(self, max_shared: int) -> int:
        """Returns how many of the left side's records they are for."""
        engine = self.engine
        engine.table("learning_left_blocks", self._blocks("learning_left"))
        limit = max(max_shared * self.share, min(max_shared, 10))
        engine.table("learning_right_blocks", STEPS["usable"], blocks=self._blocks("learning_right"), limit=limit)
        probes = max(engine.value(STEPS["affordable"], budget=MOST_SHARED_KEYS, all=self.lefts), 1)
        engine.table("learning_candidates", self._compared(sql(STEPS["candidates"], probes=probes)))
        return int(probes)

    def counts(self, compared: Sql) -> Counts:
        rows = self.engine.rows("SELECT levels, count(*) FROM $compared GROUP BY ALL ORDER BY ALL", compared=compared)
        return {tuple(levels): count for levels, count in rows}

    def at_random(self) -> Counts:
        pairs = sql(STEPS["at_random"], lefts=self.lefts, rights=self.rights, count=RANDOM_PAIRS)
        return self.counts(Sql(f"({self._compared(pairs)})"))

    def agreeing(self) -> dict[int, Counts]:
        each = (sql(STEPS["agreeing"], column=i, value=v, count=AGREEING_PAIRS) for i, v in enumerate(self.values))
        compared = self._compared(joined((f"({pairs})" for pairs in each), " UNION ALL "))
        found: dict[int, Counts] = defaultdict(dict)
        query = "SELECT shared, levels, count(*) FROM ($compared) GROUP BY ALL ORDER BY ALL"
        for column, levels, count in self.engine.rows(query, compared=compared):
            found[column][tuple(levels)] = count
        return found

    def equal(self, probes: int) -> list[tuple[int, int]]:
        return [self.engine.rows(STEPS["equal"], value=value, probes=probes)[0] for value in self.values]

    def contested(self, estimate: Estimate) -> Counts:
        counts: Counts = defaultdict(float)
        for levels, ties, count in self.engine.rows(STEPS["contested"], weight=weight(estimate.columns, Sql("levels"))):
            counts[tuple(levels)] += count / ties
        return counts

    def best_keys(self, estimate: Estimate, floor: float) -> list[int]:
        """Kinds of key that between them find the pairs worth comparing, the least wasteful first."""
        groups = self.engine.rows(STEPS["found_by"], weight=weight(estimate.columns, Sql("levels")), floor=floor)
        # Later records may match in ways that the sample does not show, so the whole and its rarest columns stay.
        chosen = {0, *(1 + column for column in estimate.rarest_first[:2] if column in estimate.identifying)}
        while True:
            groups = [group for group in groups if chosen.isdisjoint(group[0])]
            cost, gain = Counter[int](), Counter[int]()
            for kinds, count, wanted in groups:
                for kind in kinds:
                    cost[kind] += count
                    gain[kind] += wanted
            useful = [kind for kind in sorted(gain) if gain[kind]]
            if self.lefts == MOST_LEFT or self.share < 1:
                useful = [kind for kind in useful if cost[kind] <= MOST_COMPARED_PER_FIND * gain[kind]]
            if not useful:
                return sorted(chosen)
            # A key costs something to make even where it finds nothing.
            chosen.add(max(useful, key=lambda kind: gain[kind] / (cost[kind] + self.lefts / 10)))

    def _blocks(self, records: str) -> Sql:
        each = (sql(STEPS["blocks"], kind=i, keys=keys, records=Sql(records)) for i, keys in enumerate(self.keys))
        return joined(each, " UNION ALL ")

    def _compared(self, pairs: Sql) -> Sql:
        left, right = ([Sql(f"{side}.{value}") for value in self.values] for side in "lr")
        return sql(STEPS["compared"], pairs=pairs, levels=agreement.levels(self.lines, left, right))
