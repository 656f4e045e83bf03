"""The last step of every change: from the records that it touched to the quads and reviews of their entities."""

from freshgraph import progress
from freshgraph.engine.sql import Sql, joined, literal, sql
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.ledger.manifest import ENTITY
from freshgraph.quadify.facts import difference
from freshgraph.resolve.claims import Read
from freshgraph.resolve.fates import errors
from freshgraph.resolve.kinds import Kind, resolved_kinds
from freshgraph.resolve.lots import in_lots_across
from freshgraph.resolve.matching.doubts import doubts
from freshgraph.resolve.matching.forgetting import forget_members
from freshgraph.resolve.matching.rematch import Nudge, Rematch
from freshgraph.resolve.policy import questions
from freshgraph.resolve.questions import update_questions
from freshgraph.resolve.weave import weave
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
                forget_members(kind, self.nudges.get(kind.name, Nudge()).erased)
                self._follow_deletes(kind, Kind(self.before, kind.name))
            self._touch_for_policy(kind, Kind(self.before, kind.name))
            self._advance_clock(kind)
        self._touch_referrers()
        for (name,) in engine.rows("SELECT DISTINCT kind FROM touched ORDER BY kind"):
            self._publish(Kind(self.before, name), Kind(draft, name))
        draft.concern(Sql("FROM touched"))
        return self.result

    def _touch(self, kind: str, records: Sql) -> None:
        self.engine.run(Sql(f"INSERT INTO touched SELECT {literal(kind)}, * FROM ({records})"))

    def _touched(self, kind: Kind) -> Sql:
        return sql("(SELECT source, _key FROM touched WHERE kind = $kind)", kind=kind.name)

    def _rematch(self, kind: Kind, *, new_rules: bool) -> None:
        if not Rematch(kind, new_rules=new_rules).run(self._touched(kind), self.nudges.get(kind.name, Nudge())):
            return
        self.engine.table("movers", "SELECT source, _key, n, slot, own_id, entity, entity_id FROM updated WHERE moved")
        log = sql("SELECT * EXCLUDE (source, _key), $n::BIGINT AS _generation FROM movers", n=self.draft.generation)
        self.draft.append(ENTITY + kind.name, "moves", log)
        self._move(kind)
        self.result.asked += update_questions(self.draft, ("match", "cluster"), doubts(kind), Sql("updated"))

    def _move(self, kind: Kind) -> None:
        """Take `movers` as records whose entity has changed."""
        self._touch(kind.name, Sql("SELECT source, _key FROM movers"))
        self.engine.run("INSERT INTO moves SELECT source, _key FROM movers")
        self.result.moved += self.engine.value("SELECT count(*) FROM movers WHERE source <> ''")

    def _follow_deletes(self, kind: Kind, was: Kind) -> None:
        """A merged record moves with its survivor, and an error takes along the edges that point at it."""
        if not any(self.draft.segments(source, "fates") for source in kind.renderings):
            return
        for name, each in (("was_fated", was), ("now_fated", kind)):
            fated = [
                sql(
                    "SELECT $s AS source, _key, 'error' AS fate FROM ($keys)", s=source, keys=errors(each.draft, source)
                )
                for source in kind.renderings
            ]
            if followers := each.followers:
                fated.append(Sql(f"SELECT source, _key, concat_ws(' ', entity_id, own_id) FROM ({followers})"))
            self.engine.table(name, joined(fated, " UNION ALL "))
        self.engine.table(
            "movers",
            "SELECT source, _key FROM was_fated AS a FULL JOIN now_fated AS b USING (source, _key)"
            " WHERE a.fate IS DISTINCT FROM b.fate",
        )
        self._move(kind)

    def _advance_clock(self, kind: Kind) -> None:
        """Valid times that have come since the last generation."""
        timed = [source for source, each in kind.renderings.items() if each.mapping.time_columns]
        if not timed:
            return
        then = kind.state.clock or self.draft.now
        kind.state.clock = now = max(then, self.draft.now)
        for source in (source for source in timed if self.draft.segments(source, "due")):
            come = "SELECT $source, _key FROM $due WHERE _at > $then AND _at <= $now"
            self._touch(kind.name, sql(come, source=source, due=self.draft.scan(source, "due"), then=then, now=now))

    def _touch_for_policy(self, kind: Kind, was: Kind) -> None:
        if kind.rules.policies != was.rules.policies or self.draft.bases[-1:] != self.before.bases[-1:]:
            self._touch(kind.name, kind.everyone())
        elif any(policy.max_change_per_day for policy in kind.rules.policies.values()):
            # A snapshot that fills a gap shortens the time in which later values moved.
            for source, at in (self.draft.snapshots_at | self.draft.snapshots_gone).items():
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
                    # Timelines, and some policies, keep a value that the source has long since dropped.
                    rows=statements(self.draft, rendering, deep=True),
                    referred=term.spec.references,
                )
                self._touch(kind.name, referrers)

    def _publish(self, was: Kind, kind: Kind) -> None:
        engine, lots = self.engine, in_lots_across(was, kind, self._touched(kind))
        asks = was.replayed or kind.replayed
        engine.table(
            "asking",
            "SELECT '' AS id, id AS kind, id AS source, id AS _key, id AS col, id AS cause, id AS detail WHERE false",
        )
        with progress.step(f"{kind.name}: choosing values", len(lots)) as advance:
            for records in lots:
                read = Read()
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
