"""The last step of every change: from the records that it touched to the quads and reviews of their entities."""

from freshgraph import progress
from freshgraph.engine.sql import Sql, joined, literal, sql
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.quadify.facts import difference
from freshgraph.resolve.kinds import Kind, resolved_kinds
from freshgraph.resolve.matching.components import find_components
from freshgraph.resolve.matching.doubts import doubts
from freshgraph.resolve.matching.rematch import Nudge, Rematch
from freshgraph.resolve.policy import questions
from freshgraph.resolve.questions import update_questions
from freshgraph.resolve.weave import lots_for, weave
from freshgraph.results import RunResult


def settle(draft: Draft, nudges: dict[str, Nudge] | None = None) -> RunResult:
    """`nudges` are by kind of entity."""
    result = Settling(draft, nudges or {}).run() if resolved_kinds(draft) else RunResult()
    draft.touched, result.generation = {}, draft.published
    return result


class Settling:
    def __init__(self, draft: Draft, nudges: dict[str, Nudge]) -> None:
        self.draft, self.engine, self.nudges = draft, draft.engine, nudges
        self.before = draft.settled or Draft(draft.ledger, draft.engine, draft.head)
        self.result = RunResult()

    def run(self) -> RunResult:
        engine, draft = self.engine, self.draft
        engine.table("touched", "SELECT '' AS kind, '' AS source, '' AS _key WHERE false")
        for source, keys in draft.touched.items():
            renderings = filter(None, (self.before.state(source).rendering, draft.state(source).rendering))
            for name in {each.mapping.entity_name for each in renderings} if keys else ():
                self._touch(name, Sql(f"SELECT {literal(source)}, _key FROM {draft.read(keys)}"))
        rematched = {name for (name,) in engine.rows("SELECT DISTINCT kind FROM touched")}
        engine.table("moves", "SELECT source, _key FROM touched WHERE false")
        for kind in resolved_kinds(draft):
            was = Kind(self.before, kind.name).state.rules
            new_rules = was is None or was.matching != kind.rules.matching
            if new_rules or kind.name in rematched or kind.name in self.nudges:
                with progress.step(f"{kind.name}: matching"):
                    self._rematch(kind, new_rules=new_rules)
            self._touch_for_policy(kind, Kind(self.before, kind.name))
        self._touch_referrers()
        for (name,) in engine.rows("SELECT DISTINCT kind FROM touched ORDER BY kind"):
            self._publish(Kind(self.before, name), Kind(draft, name))
        return self.result

    def _touch(self, kind: str, records: Sql) -> None:
        self.engine.run(Sql(f"INSERT INTO touched SELECT {literal(kind)}, * FROM ({records})"))

    def _touched(self, kind: Kind) -> Sql:
        return sql("(SELECT source, _key FROM touched WHERE kind = $kind)", kind=kind.name)

    def _rematch(self, kind: Kind, *, new_rules: bool) -> None:
        if not Rematch(kind, new_rules=new_rules).run(self._touched(kind), self.nudges.get(kind.name, Nudge())):
            return
        self.engine.table("movers", "SELECT source, _key FROM updated WHERE moved")
        moved = Sql("FROM movers")
        self._touch(kind.name, moved)
        self.engine.run(Sql(f"INSERT INTO moves {moved}"))
        self.result.moved += self.engine.value(f"SELECT count(*) FROM ({moved}) WHERE source <> ''")
        self.result.asked += update_questions(self.draft, ("match", "cluster"), doubts(kind), Sql("updated"))

    def _touch_for_policy(self, kind: Kind, was: Kind) -> None:
        if kind.rules.policies != was.rules.policies or self.draft.bases[-1:] != self.before.bases[-1:]:
            self._touch(kind.name, kind.everyone())
        elif any(policy.max_change_per_day for policy in kind.rules.policies.values()):
            # A snapshot that fills a gap shortens the time in which later values moved.
            for source, at in self.draft.snapshots_at.items():
                if rendering := kind.renderings.get(source):
                    rows = statements(self.draft, rendering, deep=True)
                    self._touch(
                        kind.name, sql("SELECT $s, _key FROM $rows WHERE _at > $at", s=source, rows=rows, at=at)
                    )

    def _touch_referrers(self) -> None:
        """Edges follow a record that has moved."""
        moved = {source for (source,) in self.engine.rows("SELECT DISTINCT source FROM moves")}
        for source in self.draft.sources if moved else ():
            if not (rendering := self.draft.state(source).rendering):
                continue
            kind = Kind(self.draft, rendering.mapping.entity_name)
            for term in (each for each in rendering.terms if each.spec.references in moved):
                referrers = sql(
                    "SELECT $source, _key FROM (SELECT _key, unnest(string_split($keys, chr(10))) AS target FROM $rows)"
                    " WHERE target IN (SELECT _key FROM moves WHERE source = $referred)",
                    source=source,
                    keys=term.expression,
                    # A policy can keep a value that the source has long since dropped.
                    rows=statements(self.draft, rendering, deep=bool(kind.rules.policies)),
                    referred=term.spec.references,
                )
                self._touch(kind.name, referrers)

    def _publish(self, was: Kind, kind: Kind) -> None:
        engine, touched = self.engine, self._touched(kind)
        count = engine.table("unsettled", joined((each.with_siblings(touched) for each in (was, kind)), " UNION "))
        lots = self._divide(was, kind, count)
        asks = any(policy.needs_history for each in (was, kind) for policy in each.rules.policies.values())
        engine.table(
            "asking",
            "SELECT '' AS id, id AS kind, id AS source, id AS _key, id AS col, id AS cause, id AS detail WHERE false",
        )
        with progress.step(f"{kind.name}: choosing values", lots) as advance:
            for lot in range(lots):
                records = Sql(f"SELECT source, _key FROM unsettled {f'WHERE lot = {lot}' if lots > 1 else ''}")
                read: dict[str, object] = {}
                engine.table("was_woven", weave(was, records, read=read))
                engine.table("now_woven", weave(kind, records, read=read))
                self.draft.changes += (changes := self.draft.write("changes", difference("was_woven", "now_woven")))
                self.result.include(RunResult(0, *self.draft.count(changes)))
                if asks:
                    engine.run(Sql(f"INSERT INTO asking {questions()}"))
                advance(1)
        if asks:
            self.result.asked += update_questions(
                self.draft, ("conflict", "jump"), Sql("FROM asking"), Sql("unsettled")
            )

    def _divide(self, was: Kind, kind: Kind, count: int) -> int:
        """Numbers the lots of `unsettled`, keeping together the records that share an entity before or after."""
        if (lots := lots_for(kind, count)) == 1:
            return 1
        self.engine.table(
            "unsettled",
            "SELECT source, _key, coalesce(now.entity, hash(_key) >> 1) AS now, coalesce(was.entity, now.slot) AS was"
            " FROM unsettled LEFT JOIN $was AS was USING (source, _key) LEFT JOIN $now AS now USING (source, _key)",
            was=was.members,
            now=kind.members,
        )
        find_components(
            self.engine,
            "lots",
            Sql("SELECT least(was, now) AS a, greatest(was, now) AS b FROM unsettled WHERE was <> now"),
        )
        self.engine.table(
            "unsettled",
            f"SELECT source, _key, coalesce(root, now) % {lots} AS lot FROM unsettled LEFT JOIN lots ON now = n",
        )
        return lots
