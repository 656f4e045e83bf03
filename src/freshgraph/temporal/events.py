"""The ledger's generations as events, in JSON Lines. The format is in docs/time.md; a change to it raises SCHEMA."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from freshgraph import progress
from freshgraph.compiler.names import term
from freshgraph.engine.duck import text_bytes
from freshgraph.engine.sql import Sql, joined, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import Manifest
from freshgraph.ledger.past import Past
from freshgraph.ledger.tables import no_rows_of
from freshgraph.resolve.kinds import entities_of
from freshgraph.temporal.diff import TRIPLES, VALID_TIMES, define_spellings, fact_changes, is_node

SCHEMA = 1
STEPS = steps_beside(__file__)
QUADS_PER_LOT = 500_000
_ID_RANGE = 16**4
_GENERATIONS_PER_SCAN = 100
_ORDER = [
    *("entity_discovered", "merged", "split", "restored", "attribute_modified"),
    *("relationship_terminated", "relationship_modified", "relationship_asserted", "withdrawn"),
]
_META = {
    "of": term("prov:specializationOf"),
    "same_as": term("owl:sameAs"),
    "withdrawn": term("fg:withdrawn"),
    "merged_into": term("fg:mergedInto"),
    "ended": term("prov:invalidatedAtTime"),
}


@dataclass(frozen=True)
class EventsWritten:
    events: int
    generation: int
    """The last one that was read, and so the next call's `since`."""


def write_events(draft: Draft, stream: BinaryIO, since: int, until: int) -> EventsWritten:
    """Those of the generations after `since`, up to and with `until`."""
    log, written = _Log(draft), 0
    with progress.step("Reading generations", until - since) as advance:
        for manifest in map(draft.ledger.manifest, range(since + 1, until + 1)):
            for lines in log.lines(manifest):
                for batch in draft.engine.stream(lines, rows=16_384):
                    stream.write(text_bytes(batch.column(0)))
                    written += batch.num_rows
            advance(1)
    return EventsWritten(written, until)


def _is_readable(manifest: Manifest) -> bool:
    """Until it is purged, an erasure's changes hold the very data that is to be forgotten."""
    return bool(manifest.changes) and (manifest.summary != "erasure" or manifest.purged)


class _Log:
    """Generations must be asked for in order."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.engine = draft, draft.engine
        self.follows_nodes = False
        define_spellings(self.engine)
        # Lots are ranges of ids, so that the order of events does not depend on how many lots there are.
        self.engine.run("CREATE TEMP MACRO lot_of(iri) AS coalesce(TRY_CAST('0x' || iri[-25 : -22] AS INTEGER), 0)")
        self.engine.run(
            "CREATE TEMP MACRO named(iri) AS CASE $cases END",
            cases=joined(
                (
                    sql("WHEN starts_with(iri, $start) THEN iri[$after : -2]", start=start, after=len(start) + 1)
                    for start in (f"<{base}record/" for base in reversed(draft.head.bases or [""]))
                ),
                " ",
            ),
        )

    def lines(self, manifest: Manifest) -> Iterator[Sql]:
        """Use each query before asking for the next."""
        engine, number, known = self.engine, manifest.generation, manifest.committed_at
        stamp = sql("""concat('"generation":', $n, ',"known_at":', time_json($known))""", n=number, known=known)
        if manifest.summary == "erasure":
            start = f'{{"schema":{SCHEMA},"id":"{number}-erased",'
            yield sql("SELECT concat($start, $stamp, $end)", start=start, stamp=stamp, end=',"type":"erased"}\n')
        if not _is_readable(manifest):
            return
        changes = self.draft.read(manifest.changes)
        if not (quads := engine.table("changed", STEPS["changed"], changes=changes, **_META)):
            return
        self._drop_repeats(manifest)
        self._follow_nodes(manifest)
        engine.table("stated", STEPS["stated"], changes=changes, **VALID_TIMES)
        engine.table("fates", STEPS["fates"], **_META)
        self._find_owners(manifest)
        engine.table("record_events", STEPS["record_events"], **_META)
        engine.table("causes", STEPS["causes"])
        width = max(_ID_RANGE // (quads // QUADS_PER_LOT + 1), 1)
        for first in range(0, _ID_RANGE, width):
            in_lot = Sql(f"lot BETWEEN {first} AND {first + width - 1}")
            facts = fact_changes(
                Sql(f"(FROM changed WHERE {in_lot} AND part = 'current' AND NOT {is_node()})"),
                Sql(f"(FROM was_nodes WHERE {in_lot})"),
                Sql(f"(FROM now_nodes WHERE {in_lot})"),
                manifest.bases,
            )
            yield sql(
                STEPS["lines"],
                facts=facts,
                in_lot=in_lot,
                is_node=is_node(),
                schema=SCHEMA,
                generation=number,
                stamp=stamp,
                known=known,
                order=_ORDER,
            )

    def _drop_repeats(self, manifest: Manifest) -> None:
        """A repair tells a store again what the ledger already held, and takes away what it never did."""
        repair = manifest.summary.endswith(": repaired")
        everything = "SELECT DISTINCT part, subject, predicate, object FROM changed"
        if self.engine.table("doubtful", everything if repair else STEPS["doubtful"]):
            self._replay("held", manifest, Sql("SEMI JOIN doubtful USING (part, subject, predicate, object)"))
            self.engine.table("changed", STEPS["without_repeats"])

    def _follow_nodes(self, manifest: Manifest) -> None:
        """Leaves `was_nodes` and `now_nodes`. Changes have only part of a node, so `nodes` keeps up with them all."""
        engine = self.engine
        if not engine.table("changed_nodes", f"FROM changed WHERE part = 'current' AND {is_node()}"):
            for name in ("was_nodes", "now_nodes"):
                engine.table(name, no_rows_of(f"{TRIPLES}, lot INTEGER"))
            return
        if not self.follows_nodes:
            self._replay("nodes", manifest, Sql(f"WHERE part = 'current' AND {is_node()}"))
            self.follows_nodes = True
        engine.table("owned_nodes", STEPS["owned_nodes"], subject=term("rdf:subject"))
        engine.table("was_nodes", "FROM nodes JOIN owned_nodes USING (subject)")
        engine.run(
            "DELETE FROM nodes AS n USING changed_nodes AS c"
            " WHERE n.subject = c.subject AND n.predicate = c.predicate AND n.object = c.object"
        )
        engine.run("INSERT INTO nodes SELECT DISTINCT subject, predicate, object FROM changed_nodes WHERE added")
        engine.table("now_nodes", "FROM nodes JOIN owned_nodes USING (subject)")

    def _replay(self, name: str, manifest: Manifest, wanted: Sql) -> None:
        """Leaves as `name` those of the wanted quads that the generations before this one leave standing."""
        engine, ledger = self.engine, self.draft.ledger
        earlier = list(filter(_is_readable, ledger.changes_since(0, ledger.manifest(manifest.generation - 1))))
        engine.table("replayed", no_rows_of(f"generation BIGINT, added BOOLEAN, {TRIPLES}"))
        for start in range(0, len(earlier), _GENERATIONS_PER_SCAN):
            files = (
                sql("SELECT $n AS generation, * FROM $files", n=each.generation, files=self.draft.read(each.changes))
                for each in earlier[start : start + _GENERATIONS_PER_SCAN]
            )
            engine.run(
                "INSERT INTO replayed SELECT generation, added, subject, predicate, object FROM ($files) $wanted",
                files=joined(files, " UNION ALL BY NAME "),
                wanted=wanted,
            )
        last_is_added = "max(2 * generation + CAST(added AS INTEGER)) % 2 = 1"
        engine.table(name, f"SELECT subject, predicate, object FROM replayed GROUP BY ALL HAVING {last_is_added}")

    def _find_owners(self, manifest: Manifest) -> None:
        """Leaves `owners`: each record that the generation speaks of, with the ids that it then had."""
        engine = self.engine
        engine.table(
            "spoken_of",
            "SELECT split_part(name, '/', 1) AS source, name[instr(name, '/') + 1 :] AS _key FROM (SELECT"
            " named(subject) AS name FROM (SELECT subject FROM stated UNION SELECT subject FROM fates)"
            f" WHERE NOT {is_node()})",
        )
        then = Past(self.draft.ledger, engine, self.draft.head, known=manifest.generation)
        engine.table("owners", no_rows_of("subject VARCHAR, own VARCHAR, entity VARCHAR"))
        for (source,) in engine.rows("SELECT DISTINCT source FROM spoken_of WHERE source IS NOT NULL"):
            if rendering := then.state(source).rendering:
                keys = sql("SELECT _key FROM spoken_of WHERE source = $source", source=source)
                found = entities_of(then, rendering, source, keys)
                engine.run(f"INSERT INTO owners SELECT record, own, entity FROM ({found})")
