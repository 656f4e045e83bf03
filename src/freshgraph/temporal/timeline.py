"""Everything that entities have been, as rows with the valid time from which each held and until which.

The columns are COLUMNS. `what` is one of:

- entity: it had a live record or relationship.
- fact, relationship: `predicate` and `object` are N-Triples terms. `attributes` has `predicate object` lines.
- record: `object` is a live record of the entity.
- redirect: `object` is a retired id. It has no times.

`valid_to` is not part of the time, and is NULL for no end. The rows valid at a time are that time's `current`.
"""

from collections.abc import Iterator

from freshgraph.compiler.dated import iri_of
from freshgraph.compiler.names import term
from freshgraph.compiler.rendering import Rendering
from freshgraph.compiler.validity import delete_signal
from freshgraph.engine.sql import Sql, joined, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import Manifest
from freshgraph.ledger.past import Past
from freshgraph.ledger.tables import no_rows_of
from freshgraph.resolve import weave
from freshgraph.resolve.claims import Read, gather_spans, read_terms, standing, weigh_claims, with_values
from freshgraph.resolve.kinds import Kind, all_kinds, is_woven
from freshgraph.resolve.lots import in_lots, in_lots_across
from freshgraph.resolve.policy import choose_values

STEPS = steps_beside(__file__)
COLUMNS = (
    "what VARCHAR, entity VARCHAR, predicate VARCHAR, object VARCHAR, attributes VARCHAR, "
    "valid_from TIMESTAMP, valid_to TIMESTAMP"
)
_STRUCTURAL = [term(name) for name in ("rdf:type", "rdf:predicate", "fg:validFrom", "fg:validTo")]


def timeline(kind: Kind, records: Sql, read: Read | None = None) -> Sql:
    """For whole entities, given as each record's (source, _key). Use the query before asking for another."""
    engine, names = kind.engine, kind.names
    weave.find_entities(kind, records)
    gather_spans(kind, read or Read(), "woven_spans", whole=True)
    engine.table("decided", STEPS["decided"], decisions=kind.decisions)
    contested = engine.table("contested", STEPS["contested"], replays=bool(kind.replayed))
    engine.table("turns", STEPS["turns"])
    at_turns = sql(STEPS["at_turns"], replayed=kind.replayed or ["none"])
    engine.table("woven_said", standing(kind, at_turns) if contested else "FROM woven_spans WHERE false")
    engine.view("woven_at", "SELECT turn AS entity, source, _key, _now FROM woven JOIN turns USING (entity)")
    weigh_claims(kind, "woven_spans")
    chosen = Sql("SELECT '', '', '', NULL, NULL, NULL WHERE false")
    if contested:
        current = sql(weave.STEPS["current"], fields=choose_values(kind))
        chosen = sql(STEPS["chosen"], current=current, links=Sql(weave.STEPS["links"]))
    return sql(
        STEPS["timeline"],
        calm=with_values(Sql("(FROM woven_spans ANTI JOIN contested USING (entity) WHERE predicate <> '')")),
        chosen=chosen,
        structural=_STRUCTURAL,
        entities=f"<{names.base}entity/",
        record=iri_of(f"{names.base}record/", Sql("source || '/' || _key")),
    )


def whole_timeline(draft: Draft) -> Iterator[Sql]:
    """A part at a time. No entity is in two parts."""
    for kind in all_kinds(draft):
        for records in in_lots(kind, kind.everyone()):
            yield timeline(kind, records)


def erases_midway(draft: Draft, generations: list[Manifest]) -> bool:
    """Whether an erasure follows another change among these. The ledger then cannot say what that change had undone."""
    later = [segment for touched in [each.touched for each in generations if each.touched][1:] for segment in touched]
    return bool(later and draft.engine.rows("FROM $files WHERE source IS NULL LIMIT 1", files=draft.read(later)))


def timeline_changes(draft: Draft, since: int) -> Iterator[tuple[Sql, Sql]]:
    """For the entities that may have changed after a generation, their rows then and now, a part at a time.

    Leaves `restated` (entity): those whose rows then cannot be relied on, and which are in no part's "then".
    It grows with each part. `erased` (entity) has those of them that an erasure named.
    """
    engine, ledger = draft.engine, draft.ledger
    before = Past(ledger, engine, draft.head, known=since)
    segments = [each for n in range(since + 1, draft.head.generation + 1) for each in ledger.manifest(n).touched]
    engine.table("restated", "SELECT '' AS entity WHERE false")
    engine.table("erased", "FROM restated")
    if not segments:
        return
    engine.table("concerned", "FROM $files", files=draft.read(segments))
    engine.table("erased", "SELECT DISTINCT _key AS entity FROM concerned WHERE source IS NULL")
    engine.table("restated", "FROM erased")
    for name in sorted({kind.name for each in (before, draft) for kind in all_kinds(each)}):
        was, kind = Kind(before, name), Kind(draft, name)
        own = sql("(FROM concerned WHERE source IN $sources)", sources=["", *was.renderings, *kind.renderings])
        steady = _only_added_to(was, kind)
        # Where no lot need read the ledger, small ones let a target begin sooner.
        lots = in_lots_across(was, kind, own, finer=4 if len(steady) == len(kind.renderings) else 1)
        terms = {each.mapping.source_name: _differing_terms(was, kind, each) for each in steady if lots}
        for records in lots:
            read = Read(terms=terms)
            engine.table("was_timeline", timeline(was, records, read) if was.renderings else no_rows_of(COLUMNS))
            if was.renderings:
                engine.run(STEPS["restate"])
            engine.table("now_timeline", timeline(kind, records, read))
            engine.run(STEPS["restate"])
            yield Sql("FROM was_timeline ANTI JOIN restated USING (entity)"), Sql("FROM now_timeline")


def _only_added_to(was: Kind, kind: Kind) -> list[Rendering]:
    """The sources whose entities are just their records, and which have only gained statements."""

    def settings(draft: Draft, source: str) -> object:
        return draft.state(source).config, draft.state(source).rolled_back

    return [
        rendering
        for source, rendering in kind.renderings.items()
        if settings(was.draft, source) == settings(kind.draft, source) and not is_woven(kind.draft, rendering)
    ]


def _differing_terms(was: Kind, kind: Kind, rendering: Rendering) -> Sql:
    """Of the `unsettled` records. A value that a record has always had is left out of both its timelines."""
    weave.find_entities(kind, Sql("SELECT source, _key FROM unsettled"))
    terms = Sql(f"{read_terms(kind, rendering)}_terms")
    facts = [each.name for each in rendering.terms if each.role == "fact"]
    kind.engine.table(
        terms,
        STEPS["differing"],
        terms=terms,
        known=was.draft.known,
        source=rendering.mapping.source_name,
        signal=delete_signal(rendering),
        constant=joined(f"count({name}) = count(*) AND min({name}) = max({name})" for name in facts),
        blanked=joined(f"if(_constant[{n}], '', {name}) AS {name}" for n, name in enumerate(facts, 1)),
    )
    return terms
