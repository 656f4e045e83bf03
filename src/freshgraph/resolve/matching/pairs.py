"""The pairs of records that one rule links, or nearly does."""

from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, joined, sql, steps_beside
from freshgraph.resolve.matching.comparing import Comparison

STEPS = steps_beside(__file__)


class Pairing:
    """Relations of records have (n, v0, v1, ...), a value for each of the rule's lines. `n` is unique in an entity."""

    def __init__(self, engine: Engine, comparison: Comparison, width: int, max_shared: int, mirrored: bool) -> None:
        """`mirrored` says that both sides are the same records and columns, so a pair is compared only one way."""
        self.engine, self.comparison, self.max_shared, self.mirrored = engine, comparison, max_shared, mirrored
        self.values = [Sql(f"v{index}") for index in range(width)]

    def all_pairs(self, left: Sql, right: Sql) -> Sql:
        """(a, b, score, near), with a < b."""
        self.engine.table("blocked", self._blocks([left, right]))
        self.engine.table("crowded", STEPS["crowded"], rows=Sql("blocked"), limit=self.max_shared)
        return self._compared(left, right, Sql(STEPS["candidates"]))

    def changed_pairs(self, now: list[Sql], before: list[Sql], changed: Sql) -> Sql:
        """Leaves `rematched`: the records whose pairs these replace. `before` need only have the changed records."""
        engine = self.engine
        fresh = [sql("(FROM $side SEMI JOIN $changed USING (n))", side=side, changed=changed) for side in now]
        engine.table("blocks_before", self._blocks(before))
        engine.table("probes", Sql(f"SELECT block FROM ({self._blocks(fresh)}) UNION SELECT block FROM blocks_before"))
        engine.table("blocked", Sql(f"FROM ({self._blocks(now)}) SEMI JOIN probes USING (block)"))
        engine.table("crowded", STEPS["crowded"], rows=Sql("blocked"), limit=self.max_shared)
        was = sql("(FROM blocked ANTI JOIN $changed USING (n) UNION ALL FROM blocks_before)", changed=changed)
        engine.table("was_crowded", STEPS["crowded"], rows=was, limit=self.max_shared)
        if engine.table("bystanders", STEPS["bystanders"], changed=changed):
            # Their other blocks count too.
            both = sql("(SELECT n FROM $changed UNION SELECT n FROM bystanders)", changed=changed)
            engine.table("rematched", Sql(f"FROM {both}"))
            fresh = [sql("(FROM $side SEMI JOIN rematched USING (n))", side=side) for side in now]
            engine.table("blocked", Sql(f"FROM ({self._blocks(now)}) SEMI JOIN ({self._blocks(fresh)}) USING (block)"))
            engine.table("crowded", STEPS["crowded"], rows=Sql("blocked"), limit=self.max_shared)
        else:
            engine.table("rematched", "SELECT n FROM $changed", changed=changed)
        return self._compared(now[0], now[1], Sql(STEPS["candidates_of_rematched"]))

    def _blocks(self, sides: list[Sql]) -> Sql:
        block = self.comparison.blocks(self.values)
        each = (f"SELECT n, {side} AS side, {block} AS block FROM {rows}" for side, rows in enumerate(sides))
        return Sql(f"FROM ({joined(each, ' UNION ALL ')}) WHERE block IS NOT NULL")

    def _compared(self, left: Sql, right: Sql, candidates: Sql) -> Sql:
        verdict = self.comparison.verdict(*([Sql(f"{side}.{value}") for value in self.values] for side in "lr"))
        return sql(
            STEPS["compared"],
            candidates=candidates,
            one_way=Sql("a < b" if self.mirrored else "a <> b"),
            left=left,
            right=right,
            **vars(verdict),
        )
