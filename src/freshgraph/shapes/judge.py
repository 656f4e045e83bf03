"""Validates the entities that a draft changes, as they would be published, a lot at a time."""

from collections.abc import Iterator

from freshgraph import progress
from freshgraph.compiler.names import term
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.resolve.kinds import entities_of, resolved_kinds
from freshgraph.resolve.weave import published_quads
from freshgraph.shapes.library import Shapes, Triple, Violation

STEPS = steps_beside(__file__)
LOT_ENTITIES = 1000


class Judge:
    def __init__(self, draft: Draft, config: ProjectConfig, shapes: Shapes) -> None:
        self.draft, self.engine, self.config, self.shapes = draft, draft.engine, config, shapes

    def find(self, records: Sql, changes: Sql) -> int:
        """Leaves `judged`, (source, _key, entity) for `records`, and `violations`, whose number it returns.

        A violation `is_new` if the entity did not have it before the `changes`.
        """
        self._gather(records)
        self.engine.table("shaped_changes", STEPS["changes"], changes=changes)
        found: list[tuple[Violation, bool]] = []
        lots = -(
            -self.engine.table("shaped_lots", STEPS["lots"], size=LOT_ENTITIES, shaped=self._shaped()) // LOT_ENTITIES
        )
        self.engine.table("shaped_quads", STEPS["in_lots"])
        with progress.step("Checking shapes", lots) as advance:
            for lot in range(lots):
                found += self._judge(self.engine.rows(STEPS["lot"], lot=lot))
                advance(1)
        self.engine.table("violations", STEPS["none"])
        if found:
            columns = {name: [getattr(each, name) for each, _ in found] for name in vars(found[0][0])}
            self.engine.load("violations", columns | {"is_new": [is_new for _, is_new in found]})
        return len(found)

    def try_values(self, values: Sql) -> None:
        """Adds to `violations` those of these (entity, predicate, value) that are bad in themselves."""
        if not self.engine.table("tried", values):
            return
        tried = set(self.engine.rows("FROM tried"))
        facts = self.engine.rows(STEPS["beside_tried"])
        found = [
            each
            for each in sorted(self._violations([*facts, *tried]))
            if (each.entity, each.predicate, each.value) in tried and each.stops and not each.compared
        ]
        if found:
            self.engine.load("hidden", {name: [getattr(each, name) for each in found] for name in vars(found[0])})
            self.engine.table("violations", "FROM violations UNION ALL BY NAME SELECT *, true AS is_new FROM hidden")

    def _gather(self, records: Sql) -> None:
        engine, predicates = self.engine, self.shapes.predicates
        engine.table("shaped_records", Sql(f"SELECT DISTINCT source, _key FROM ({records})"))
        for kind in resolved_kinds(self.draft):
            # An entity's reviews are filed under its first record, whichever one has changed.
            engine.table("shaped_siblings", kind.with_siblings(Sql("shaped_records")))
            engine.table("shaped_records", "FROM shaped_siblings WHERE source <> ''")
        engine.table("judged", "SELECT source, _key, '' AS entity FROM shaped_records WHERE false")
        engine.table("shaped_facts", "SELECT '' AS subject, '' AS predicate, '' AS object WHERE false")
        for (source,) in engine.rows("SELECT DISTINCT source FROM shaped_records ORDER BY 1"):
            if not (source and (rendering := self.draft.state(source).rendering)):
                continue
            keys = sql("SELECT _key FROM shaped_records WHERE source = $source", source=source)
            owners = entities_of(self.draft, rendering, source, keys)
            engine.run("INSERT INTO judged SELECT $source, _key, entity FROM ($owners)", source=source, owners=owners)
            # Each source would weave the whole of an entity again.
            keys = sql(STEPS["first_of_entity"], source=source)
            engine.run(
                "INSERT INTO shaped_facts SELECT subject, predicate, object FROM ($all)"
                " WHERE part = 'current' AND $used",
                all=published_quads(self.draft, rendering, keys),
                used=sql("predicate IN $some", some=predicates) if predicates else True,
            )

    def _shaped(self) -> Sql:
        if (classes := self.shapes.classes) is None:
            return Sql("true")
        return sql("predicate = $type AND object IN $classes", type=term("rdf:type"), classes=classes or [""])

    def _judge(self, rows: list[tuple[str, str, str, bool, bool]]) -> Iterator[tuple[Violation, bool]]:
        after = self._violations([(s, p, o) for s, p, o, _, is_now in rows if is_now])
        failing = {each.entity for each in after}
        before = self._violations([(s, p, o) for s, p, o, was, _ in rows if was and s in failing])
        return ((each, each not in before) for each in sorted(after))

    def _violations(self, triples: list[Triple]) -> set[Violation]:
        if not triples:
            return set()
        return self.shapes.violations([*triples, *self._types_referred_to(triples)], {each[0] for each in triples})

    def _types_referred_to(self, triples: list[Triple]) -> set[Triple]:
        """From the mappings, so that it does not matter which of two sources is loaded first."""
        if not self.shapes.asks_for_classes:
            return set()
        mappings = self.config.mappings.values()
        referring = {f"<{spec.predicate_uri}>" for each in mappings for _, spec in each.properties if spec.references}
        kinds = {
            (f"<{self.config.settings.base}entity/{m.entity_name}/", f"<{iri}>") for m in mappings for iri in m.type
        }
        targets = {target for _, predicate, target in triples if predicate in referring}
        return {(each, term("rdf:type"), iri) for each in targets for start, iri in kinds if each.startswith(start)}
