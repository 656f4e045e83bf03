"""The pairs of records that one rule links, or nearly does."""

from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, joined, sql, steps_beside
from freshgraph.resolve.matching.comparing import Comparison

STEPS = steps_beside(__file__)


class Pairing:
    """Relations of records have (n, v0, v1, ...), a value for each of the rule's lines. `n` is unique in an entity."""

    def __init__(self, engine: Engine, comparison: Comparison, width: int, max_shared: int, mirrored: bool) -> None:
        """`mirrored` says that both sides are the same records and columns, so a pair is compared only one way."""
        self.engine, self.comparison, self.max_shared = engine, comparison, max_shared
        self.values = [Sql(f"v{index}") for index in range(width)]
        self.block = comparison.blocks(self.values)
        self.sharing = sql(STEPS["sharing"], one_way=Sql("l.n < r.n" if mirrored else "l.n <> r.n"))

    def all_pairs(self, left: Sql, right: Sql) -> Sql:
        """(a, b, score, near), with a < b."""
        blocks = self._blocks([left, right])
        if not self.block.startswith("unnest"):
            self.engine.view("blocked", blocks)
            self._find_crowded()
            return self._compared(self.sharing)
        self.engine.table("blocked", Sql(f"SELECT n, side, block FROM ({blocks})"))
        self._find_crowded()
        return self._compared(sql(STEPS["sharing_any"], sharing=self.sharing, wanted=True, left=left, right=right))

    def changed_pairs(self, now: list[Sql], fresh: list[Sql], before: list[Sql], changed: Sql) -> Sql:
        """`fresh` and `before` have only the changed records. Leaves `rematched`: those whose pairs these replace."""
        engine = self.engine
        engine.table("blocks_before", self._blocks(before))
        self._find_blocked(now, Sql(f"{self._blocks(fresh)} UNION ALL FROM blocks_before"))
        was = sql("(FROM blocked ANTI JOIN $changed USING (n) UNION ALL FROM blocks_before)", changed=changed)
        engine.table("was_crowded", STEPS["crowded"], rows=was, limit=self.max_shared)
        bystanders = engine.table("bystanders", STEPS["bystanders"], changed=changed)
        engine.table("rematched", "SELECT n FROM $changed UNION ALL FROM bystanders", changed=changed)
        if bystanders:
            # Their other blocks count too.
            self._find_blocked(now, self._blocks([Sql(f"(FROM {side} SEMI JOIN rematched USING (n))") for side in now]))
        left, right = (Sql(f"(SELECT DISTINCT * EXCLUDE (block) FROM blocked WHERE side = {side})") for side in (0, 1))
        wanted = Sql("l.n IN (FROM rematched) OR r.n IN (FROM rematched)")
        return self._compared(sql(STEPS["sharing_any"], sharing=self.sharing, wanted=wanted, left=left, right=right))

    def _find_blocked(self, sides: list[Sql], probes: Sql) -> None:
        self.engine.table("probes", Sql(f"SELECT DISTINCT block FROM ({probes})"))
        self.engine.table("blocked", Sql(f"FROM ({self._blocks(sides)}) SEMI JOIN probes USING (block)"))
        self._find_crowded()

    def _find_crowded(self) -> None:
        self.engine.table("crowded", STEPS["crowded"], rows=Sql("blocked"), limit=self.max_shared)

    def _blocks(self, sides: list[Sql]) -> Sql:
        each = (f"SELECT *, {side} AS side, {self.block} AS block FROM {rows}" for side, rows in enumerate(sides))
        return Sql(f"FROM ({joined(each, ' UNION ALL ')}) WHERE block IS NOT NULL")

    def _compared(self, candidates: Sql) -> Sql:
        verdict = self.comparison.verdict(*([Sql(f"{side}.{value}") for value in self.values] for side in "lr"))
        return sql(STEPS["compared"], candidates=candidates, **vars(verdict))
