"""Compares a fresh read of a source with what was read back from a store.

Digests find the few records on which the two disagree. Only for those is the ledger asked, to say which side slipped.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime

from freshgraph import progress
from freshgraph.compiler.cells import cell_columns
from freshgraph.compiler.dated import node_iris
from freshgraph.compiler.names import term
from freshgraph.compiler.rendering import Rendering
from freshgraph.config.cadence import allowance
from freshgraph.engine.sql import Sql, any_of, joined, sql, steps_beside
from freshgraph.health.by_value import by_value
from freshgraph.instants import start_of
from freshgraph.ledger.batches import Batches
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.ledger.reviews import list_reviews
from freshgraph.quadify.aliases import identities
from freshgraph.quadify.facts import all_quads, quads_of
from freshgraph.quadify.screen import content_of
from freshgraph.quadify.snapshot import match_unkeyed
from freshgraph.resolve.kinds import entities_of, is_woven, redirects
from freshgraph.resolve.weave import published_quads

STEPS = steps_beside(__file__)
FACTS_PER_LOT = 300_000


@dataclass(frozen=True)
class Scope:
    target: str
    parts: list[str]
    at: datetime
    until: date | None
    """Set when an older snapshot is compared with history up to its date."""
    waiting: list[int]
    """The generations that the target has yet to load, if all are still within their time."""
    spelled: Callable[[Sql], Sql]
    """An object as the target can hold it."""
    links: list[str]
    """The relationships that have nodes in the target."""


class Comparison:
    """Expects `good`, `set_aside`, `looked_up`, `read_back` and, of a change stream, `unread`."""

    def __init__(self, draft: Draft, rendering: Rendering, scope: Scope) -> None:
        self.draft, self.engine, self.rendering, self.scope = draft, draft.engine, rendering, scope
        self.mapping, self.source = rendering.mapping, rendering.mapping.source_name
        self.woven = is_woven(draft, rendering)
        self.shared: dict[str, object] = {
            "value": by_value(Sql("object")),
            "withdrawn": term("fg:withdrawn"),
            "parts": scope.parts,
        }
        self.shared |= {"nodes": node_iris(scope.links), "has_nodes": bool(scope.links)}

    def find(self) -> None:
        """Leaves `findings`."""
        engine = self.engine
        with progress.step(f"{self.source}: comparing"):
            if self.woven:
                engine.table("redirects", redirects(self.draft, self.rendering))
            engine.table("graph_digests", STEPS["graph_digests"], **self.shared)
            engine.table("source_digests", STEPS["source_digests"], quads=self._source_quads(""), **self.shared)
            size = max(1, FACTS_PER_LOT // len(self.rendering.terms))
            of_good = identities(self.rendering, self.source, Sql("FROM good"))
            suspects = engine.table("suspects", STEPS["suspects"], identities=of_good, lot_size=size, **self.shared)
            self._find_overtaken()
            engine.table("suspect_quads", STEPS["suspect_quads"] + ("" if suspects else " WHERE false"))
        with progress.step(f"{self.source}: examining records", suspects) as advance:
            for lot in range(max(1, -(-suspects // size))):
                advance(self._examine(lot))

    def _find_overtaken(self) -> None:
        """What runs changed since the sweep began. Either read may be the newer there, through no fault."""
        now, began = Draft(self.draft.ledger, self.engine), self.draft.head.generation
        # Another source's generation can change this one's entities, and be waiting too.
        since = min(self.scope.waiting) - 1 if self.scope.waiting and self.woven else began
        changes = [segment for each in now.ledger.changes_since(since, now.head) for segment in each.changes]
        moved = now.read(changes) if changes else "(SELECT '' AS subject)"
        self.engine.table("moved", Sql(f"SELECT DISTINCT subject FROM {moved}"))
        stored = now.scan(self.source, "rows")
        self.engine.table("overtaken", "SELECT _key FROM $rows WHERE _generation > $began", rows=stored, began=began)

    def _source_quads(self, only: str) -> Sql:
        cells = cell_columns(self.mapping.columns)
        rows = sql(STEPS["as_statements"], now=start_of(date.min), cells=cells, only=Sql(only))
        return self._spelled(self._redirected(quads_of(self.draft, self.rendering, rows)))

    def _spelled(self, quads: Sql) -> Sql:
        return Sql(f"SELECT * REPLACE ({self.scope.spelled(Sql('object'))} AS object) FROM ({quads})")

    def _redirected(self, quads: Sql) -> Sql:
        """What a source says on its own, with its edges pointing where the published ones do."""
        if not self.woven:
            return quads
        return Sql(
            "SELECT DISTINCT part, graph, subject, predicate, coalesce(entity, object) AS object"
            f" FROM ({quads}) LEFT JOIN redirects ON object = own"
        )

    def _examine(self, lot: int) -> int:
        engine, draft, rendering, scope = self.engine, self.draft, self.rendering, self.scope
        keys = sql("SELECT _key FROM suspects WHERE lot = $lot", lot=lot)
        size = engine.table("lot", entities_of(draft, rendering, self.source, keys))
        last_graph = f"<{rendering.names.dated_graphs(self.source)}{scope.until or date.max}>"
        by_key = {"last_graph": last_graph, "entity": Sql("own"), **self.shared}
        engine.table("source_quads", STEPS["by_key"], quads=self._source_quads("SEMI JOIN lot USING (_key)"), **by_key)
        self._find_unfit()
        claimed = self._spelled(self._redirected(all_quads(draft, rendering, keys)))
        engine.table("claimed_quads", STEPS["by_key"], quads=claimed, **by_key)
        if self.woven:
            published = self._spelled(published_quads(draft, rendering, keys))
            engine.table("ledger_quads", STEPS["by_key"], quads=published, **by_key | {"entity": Sql("entity")})
        else:
            engine.view("ledger_quads", "FROM claimed_quads")
        engine.table("unloaded", STEPS["unloaded"], waiting=scope.waiting or [-1])
        engine.table("fields", STEPS["fields"], lot=lot, **self.shared)
        engine.table("slips", STEPS["slips"])
        engine.table("surplus", STEPS["surplus"], lot=lot, **self.shared)
        self._find_protected()
        self._find_held()
        findings = sql(
            STEPS["findings"],
            cells=cell_columns(self.mapping.columns, "g"),
            source_pending=self._pending(),
            on_schedule=self._snapshot_is_on_schedule(),
            source=self.source,
            target=scope.target,
        )
        if lot:
            engine.run(Sql(f"INSERT INTO findings {findings}"))
        else:
            engine.table("findings", findings)
        return size

    def _find_unfit(self) -> None:
        terms = self.rendering.terms
        predicates = [sql("CASE WHEN $t IS NULL THEN $p END", t=each.name, p=each.predicate) for each in terms]
        if not self.mapping.type:
            # With no cell that fits, a record is shown by a type of our own.
            predicates.append(sql("$type", type=term("rdf:type")))
        self.engine.table(
            "unfit",
            "SELECT _key, [$predicates] AS predicates FROM terms WHERE $any",
            predicates=joined(predicates),
            any=any_of(f"{each.name} IS NULL" for each in terms),
        )

    def _find_protected(self) -> None:
        engine = self.engine
        engine.table("protected", "SELECT _key FROM set_aside WHERE _key IS NOT NULL")
        if engine.table("unkeyed", "SELECT *, _at AS _read_at FROM set_aside WHERE _key IS NULL"):
            engine.table(
                "timeline",
                "FROM $stored SEMI JOIN lot USING (_key) WHERE _state = 'row' AND _at < $until"
                " QUALIFY row_number() OVER (PARTITION BY _key ORDER BY _version DESC, _read_at DESC) = 1",
                stored=statements(self.draft, self.rendering, deep=bool(self.scope.until)),
                until=sql("$day + 1", day=self.scope.until or date.max),
            )
            match_unkeyed(engine, self.mapping)
            engine.run("INSERT INTO protected SELECT _key FROM matches")

    def _find_held(self) -> None:
        """Keys of which a held batch says just what the source says now, or has an event."""
        batches, content = Batches(self.draft.ledger.storage, self.source), content_of(self.mapping.columns)
        self.engine.table("held", "SELECT _key FROM lot WHERE false")
        for hold in list_reviews(self.draft, [self.source], Sql("kind = 'batch' AND status = 'open'")):
            batch = hold.detail["batch"] and batches.get(hold.detail["batch"])
            if batch and batch.mapping.extract.has_events:
                self.engine.run(
                    "INSERT INTO held SELECT _key FROM lot WHERE _key IN (SELECT _key FROM $rows)"
                    " OR EXISTS (FROM $rows WHERE _op = 'truncate')",
                    rows=batches.scan(batch.id, self.draft.engine.scratch),
                )
            elif batch and set(self.mapping.columns) <= set(batch.mapping.columns):
                self.engine.run(
                    """
                    INSERT INTO held SELECT _key FROM lot
                    LEFT JOIN (SELECT _key, $content AS now FROM good SEMI JOIN lot USING (_key)) USING (_key)
                    LEFT JOIN (SELECT _key, $content AS was FROM $rows SEMI JOIN lot USING (_key)) USING (_key)
                    WHERE now = was OR $snapshot AND now IS NULL AND was IS NULL
                    """,
                    content=content,
                    rows=batches.scan(batch.id, self.draft.engine.scratch),
                    snapshot=batch.mapping.extract.mode == "snapshot",
                )

    def _pending(self) -> Sql:
        """Whether a row is stamped after the watermark, and has not yet waited too long."""
        if self.mapping.extract.mode == "cdc":
            return Sql("_key IN (FROM unread) OR EXISTS (FROM unread WHERE _key IS NULL)")
        if self.mapping.extract.mode != "watermark":
            return Sql("false")
        state, oldest = self.draft.state(self.source), self.scope.at - allowance(self.mapping)
        mark = state.watermark
        if mark and not mark.is_instant:
            # A number has no age, so the last run's stands in.
            recent = bool(state.last_read_at and state.last_read_at >= oldest)
            return sql("$recent AND g._version > $mark", recent=recent, mark=mark.value)
        return sql(
            "g._at >= $oldest AND coalesce(seconds_of(g._at) > $mark, true)", oldest=oldest, mark=mark and mark.value
        )

    def _snapshot_is_on_schedule(self) -> bool:
        last, extract = self.draft.state(self.source).last_snapshot_at, self.mapping.extract
        now = start_of(self.scope.at.date()) if extract.dated else self.scope.at
        return extract.mode == "snapshot" and last is not None and now - last <= allowance(self.mapping)
