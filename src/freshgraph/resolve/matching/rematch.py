"""Brings an entity's members in step with its records, rules and decisions, touching only what they can reach."""

from dataclasses import dataclass, field

from freshgraph.config.matching import Rule
from freshgraph.engine.sql import Sql, any_of, steps_beside
from freshgraph.hashing import digest
from freshgraph.ledger.manifest import Learning
from freshgraph.ledger.tables import column_names, no_rows
from freshgraph.resolve.kinds import OWN_ID, Kind, decisions_table
from freshgraph.resolve.matching.changes import find_changed
from freshgraph.resolve.matching.clusters import find_clusters
from freshgraph.resolve.matching.comparing import comparison_for
from freshgraph.resolve.matching.features import Features
from freshgraph.resolve.matching.learning import learn
from freshgraph.resolve.matching.pairs import Pairing

STEPS = steps_beside(__file__)
_LAST = 2**60


@dataclass(frozen=True)
class Nudge:
    """Records, as source/key, whose decisions have changed."""

    reconsidered: list[str] = field(default_factory=list)
    strangers: list[str] = field(default_factory=list)
    """Those that are no longer vouched for, and so count as new to their entities."""
    erased: list[str] = field(default_factory=list)


class Rematch:
    def __init__(self, kind: Kind, *, new_rules: bool) -> None:
        self.kind, self.engine, self.matching = kind, kind.engine, kind.rules.matching
        self.features, self.new_rules = Features(self.matching), new_rules
        self.names = list(self.features.names.values())
        self.members, self.pairs = kind.table("members", self.names), kind.table("pairs")
        self.first = not self.members.segments
        self.everything = new_rules or self.first or any(map(self._must_learn, self.matching.rules))

    def run(self, touched: Sql, nudge: Nudge) -> bool:
        """Whether anything was matched again. If so, it leaves `updated`, and what `find_clusters` does."""
        engine, state = self.engine, self.kind.state
        engine.define("matching")
        changed = find_changed(self.kind, self.features, None if self.everything else touched, new_rules=self.new_rules)
        if not (changed or nudge.reconsidered):
            return False
        self._find_decided()
        if self.everything:
            self._pair_all()
        else:
            self._pair_changed(nudge)
        engine.run("INSERT INTO apart " + STEPS["refused"], decisions=self.kind.decisions)
        unlimited = find_clusters(engine, self.matching, nudge.strangers)
        if self.first:
            engine.table("followers", STEPS["followers"], own_id=OWN_ID)
            component = ("f.entity", "") if unlimited else ("root", "LEFT JOIN components USING (n)")
            engine.view("updated", STEPS["first_updated"], component=Sql(component[0]), components=Sql(component[1]))
        else:
            engine.table("heirs", STEPS["heirs"], last=_LAST)
            engine.table("placed", STEPS["placed"])
            state.numbered += engine.table("ghosts", STEPS["ghosts"], numbered=state.numbered, own_id=OWN_ID)
            engine.table("assigned", STEPS["assigned"], last=_LAST)
            engine.table("updated", STEPS["updated"], features=self.features.columns("r.{}"), own_id=OWN_ID)
        rows = f"SELECT {column_names('members')} {self.features.columns('{}')} FROM updated"
        if self.everything:
            self.members.replace(Sql(rows))
        else:
            differs = "moved OR component IS DISTINCT FROM former_component OR n IN (SELECT n FROM changed)"
            self.members.put(Sql(f"{rows} WHERE {differs}"))
        return True

    def _find_decided(self) -> None:
        engine, decisions = self.engine, self.kind.decisions
        engine.table("named", STEPS["named"], decisions=decisions_table(self.kind.draft).rows)
        engine.table("merges", STEPS["decided"], decisions=decisions, kinds=["merge"])
        engine.table("apart", STEPS["decided"], decisions=decisions, kinds=["split", "never"])
        engine.table(
            "vouched",
            "SELECT n FROM named"
            " WHERE record IN (SELECT unnest(records || others) FROM $decisions WHERE kind IN ('merge', 'grow'))",
            decisions=decisions,
        )

    def _pair_all(self) -> None:
        self.engine.view("region", "FROM members")
        self.engine.table("region_pairs", no_rows("pairs"))
        wanted = set(map(_learned_name, self.matching.rules))
        self.kind.state.learned = {name: each for name, each in self.kind.state.learned.items() if name in wanted}
        for index, rule in enumerate(self.matching.rules):
            left, right = (self.features.side(rule, side, "members") for side in (0, 1))
            if self._must_learn(rule):
                model = learn(self.engine, rule, left, right, self.matching.max_shared)
                self.kind.state.learned[_learned_name(rule)] = Learning(model=model, records=self._records(rule))
            found = self._pairing(rule).all_pairs(left, right)
            self.engine.run(Sql(f"INSERT INTO region_pairs SELECT a, b, {index}, score, near FROM ({found})"))
        self.pairs.replace(Sql("FROM region_pairs"))

    def _pair_changed(self, nudge: Nudge) -> None:
        engine = self.engine
        engine.table("pair_changes", Sql(f"SELECT *, false AS gone FROM ({no_rows('pairs')})"))
        for index, rule in enumerate(self.matching.rules):
            unlike = (
                f"unlike[{self.names.index(name) + 1}]" for side in (0, 1) for name in self.features.of(rule, side)
            )
            concerned = "FROM changed WHERE source IN $sources AND (live <> was_live OR $unlike)"
            if engine.table("concerned", concerned, sources=rule.between, unlike=any_of(unlike)):
                now, fresh, before = (
                    [self.features.side(rule, side, rows) for side in (0, 1)]
                    for rows in ("members", "concerned", "(FROM stored SEMI JOIN concerned USING (n))")
                )
                engine.table("found", self._pairing(rule).changed_pairs(now, fresh, before, Sql("concerned")))
                engine.run("INSERT INTO pair_changes " + STEPS["pair_changes"], pairs=self.pairs.rows, rule=index)
        changes = "SELECT * EXCLUDE (gone) FROM pair_changes WHERE"
        self.pairs.put(Sql(f"{changes} NOT gone"), gone=Sql(f"{changes} gone"))
        engine.table("seeds", STEPS["seeds"], reconsidered=nudge.reconsidered or [""])
        engine.table("region", STEPS["region"])
        engine.table("merges", "FROM merges WHERE a IN (SELECT n FROM region)")
        engine.table(
            "region_pairs",
            "FROM $pairs SEMI JOIN region ON a = n"
            " UNION ALL FROM (FROM $pairs SEMI JOIN region ON b = n WHERE near) ANTI JOIN region ON a = n",
            pairs=self.pairs.rows,
        )

    def _pairing(self, rule: Rule) -> Pairing:
        learning = self.kind.state.learned.get(_learned_name(rule))
        model = learning.model if learning else None
        mirrored = rule.between[0] == rule.between[1] and rule.columns(0) == rule.columns(1)
        return Pairing(self.engine, comparison_for(rule, model), len(rule.lines), self.matching.max_shared, mirrored)

    def _must_learn(self, rule: Rule) -> bool:
        """At first, while there was too little to learn from, and whenever a side has doubled since."""
        if not rule.learn or not (learning := self.kind.state.learned.get(_learned_name(rule))):
            return bool(rule.learn)
        records = self._records(rule)
        if learning.model is None:
            return min(records) > min(learning.records)
        return any(now >= 2 * then for now, then in zip(records, learning.records, strict=True))

    def _records(self, rule: Rule) -> list[int]:
        return [self.kind.draft.state(source).records for source in rule.between]


def _learned_name(rule: Rule) -> str:
    return digest(rule.model_dump_json(include={"between", "learn"}))
