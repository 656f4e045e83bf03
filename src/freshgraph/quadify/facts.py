"""Statements to quads, as if each record were its own entity. A change is the quads after it, less those before."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime

from freshgraph.compiler.dated import (
    Objects,
    by_subject,
    dated_objects,
    iri_of,
    node_objects,
    record_iri,
    record_objects,
)
from freshgraph.compiler.names import term
from freshgraph.compiler.rendering import Rendering
from freshgraph.compiler.terms import TermColumn, term_columns
from freshgraph.compiler.validity import RETIRED, WITHDRAWN, delete_signal, holds_at
from freshgraph.config.mapping import Mapping
from freshgraph.config.vocabulary import XSD
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, all_of, any_of, joined, literal, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.ledger.manifest import ENTITY
from freshgraph.ledger.tables import no_rows
from freshgraph.quadify.aliases import entity_iris

STEPS = steps_beside(__file__)


@dataclass(frozen=True)
class Side:
    """The graph before a change, or after it."""

    name: str
    rendering: Rendering
    terms: Sql
    clock: datetime | None = None
    """If set, `current` has only what is valid then."""


def find_terms(engine: Engine, name: str, rendering: Rendering, rows: Sql) -> None:
    """Leaves the statements as `name`, with terms in place of their cells. Most need only the plain readings."""

    def query(terms: list[TermColumn], rows: Sql) -> Sql:
        return sql(
            "SELECT _key, _version, _read_at, _generation, _at, _state, _repair, _place = $retired AS _retired, $terms"
            " FROM $rows",
            retired=RETIRED,
            terms=term_columns(terms),
            rows=rows,
        )

    engine.table(name, query(rendering.plain_terms, rows))
    if unfit := _with_gaps(engine, rendering, Sql(name)):
        terms = [
            full if full.name in unfit else plain
            for full, plain in zip(rendering.terms, rendering.plain_terms, strict=True)
        ]
        engine.table(
            "not_plain", f"SELECT DISTINCT _key FROM {name} WHERE {any_of(f'{each} IS NULL' for each in unfit)}"
        )
        again = query(terms, Sql(f"(FROM {rows} SEMI JOIN not_plain USING (_key))"))
        engine.table(name, f"FROM {name} ANTI JOIN not_plain USING (_key) UNION ALL {again}")


def _with_gaps(engine: Engine, rendering: Rendering, terms: Sql) -> list[Sql]:
    """The term columns that have a cell which does not fit."""
    names = [each.name for each in rendering.terms]
    [found] = engine.rows(f"SELECT {joined(f'count({name}) < count(*)' for name in names)} FROM {terms}")
    return [name for name, has_gaps in zip(names, found, strict=True) if has_gaps]


def all_quads(draft: Draft, rendering: Rendering, keys: Sql | None = None) -> Sql:
    """The projection of a source, or of some of its keys, as (added, part, graph, subject, predicate, object)."""
    rows = statements(draft, rendering, deep=True)
    if keys:
        rows = sql("(FROM $rows WHERE _key IN ($keys))", rows=rows, keys=keys)
    return quads_of(draft, rendering, rows)


def quads_of(draft: Draft, rendering: Rendering, rows: Sql) -> Sql:
    """What these statements give on their own. Leaves their `terms`."""
    find_terms(draft.engine, "terms", rendering, rows)
    new = Side("new", rendering, Sql("terms"), draft.state(ENTITY + rendering.mapping.entity_name).clock)
    return changed_quads(draft, None, new, stored_days=Sql(f"({no_rows('days')})"))


def changed_quads(draft: Draft, old: Side | None, new: Side, stored_days: Sql) -> Sql:
    """Also leaves `day_counts`, and `old_latest` and `new_latest`: the records whose present state differs."""
    engine = draft.engine
    find_revisions(engine, new)
    if not (old and find_revisions(engine, old)):
        old = None
        engine.table("old_revisions", "SELECT * FROM new_revisions WHERE false")
    alike = old and old.rendering.signature == new.rendering.signature
    columns = joined(["_key, _live, _gone", *(each.name for each in new.rendering.terms)])
    for side, other in (("old", "new"), ("new", "old")):
        for name, flag, also in (("dated", "_ends_day", "_day"), ("latest", "_latest", "_ended")):
            same = f"ANTI JOIN (FROM {other}_revisions WHERE {flag}) USING ({columns}, {also})" if alike else ""
            keep = engine.table if alike else engine.view
            keep(f"{side}_{name}", f"SELECT * FROM (FROM {side}_revisions WHERE {flag}) {same}")
    engine.table("day_counts", STEPS["day_counts"])

    days_before = sql(STEPS["days"], counts=Sql(f"FROM {stored_days}"))
    days_after = sql(STEPS["days"], counts=Sql(f"FROM {stored_days} UNION ALL BY NAME FROM day_counts"))
    if old is None:
        new_days = Sql(f"{days_after} EXCEPT {days_before}")
        return Sql(f"SELECT true AS added, * FROM ({_quads(draft, new, new_days)})")
    engine.table("old_quads", _quads(draft, old, days_before))
    engine.table("new_quads", _quads(draft, new, days_after))
    return difference("old_quads", "new_quads")


def difference(old: str, new: str) -> Sql:
    return Sql(f"FROM ({sql(STEPS['difference'], old=Sql(old), new=Sql(new))})")


def find_revisions(engine: Engine, side: Side) -> int:
    """Leaves the side's `revisions`, under its name."""
    rendering, deletes = side.rendering, side.rendering.mapping.deletes
    names = [each.name for each in rendering.terms]
    said = [each.name for each in rendering.terms if each.role not in ("flag", "reason", "merged_into")]
    # A window for each column is slow to plan and to run, and few columns have a cell that does not fit.
    unfit = _with_gaps(engine, rendering, side.terms)
    carried = "coalesce(last_value({0} IGNORE NULLS) OVER so_far, '') AS {0}"
    signal, plain = delete_signal(rendering), deletes.only_cease and not deletes.flag
    return engine.table(
        f"{side.name}_revisions",
        STEPS["revisions"],
        terms=side.terms,
        filled=joined(carried.format(name) if name in unfit else name for name in names),
        unfilled=joined(f"coalesce({name}, '')" for name in names),
        judged=sql(STEPS["unsignalled" if plain else "signalled"], signal=signal, kind=deletes.kind),
        facts=Sql(f"CASE WHEN _gone = '' THEN concat_ws(chr(13), '', {joined(said)}) ELSE _gone END"),
        before_all="ceased" if plain else "",
        signal=signal,
        columns=joined(names),
        is_log=rendering.mapping.extract.mode == "cdc",
    )


def _quads(draft: Draft, side: Side, days: Sql) -> Sql:
    rendering, mapping, names = side.rendering, side.rendering.mapping, side.rendering.names
    source, record = mapping.source_name, record_iri(rendering)
    dated_graph = iri_of(names.dated_graphs(source), Sql("CAST(_day AS VARCHAR)"))
    meta, entities, dated = literal(f"<{names.meta}>"), f"{side.name}_entities", f"{side.name}_dated"
    draft.engine.table(entities, entity_iris(rendering, Sql(f"{side.name}_latest")))
    latest = f"(SELECT *, {record} AS record FROM {side.name}_latest) JOIN {entities} USING (record)"
    objects = dated_objects(rendering)
    history = [
        _spread(Sql(f"{dated} WHERE _live"), dated_graph, subject, own)
        for subject, own in by_subject(rendering, objects, record).items()
    ]
    history.append(_spread(Sql(f"{dated} WHERE {_factless(rendering)}"), dated_graph, record, _PRESENCE))
    status = [*_STATUS, _survivor(rendering)] if mapping.deletes.merged_into else _STATUS
    parts = {
        "sources": _united(history, objects),
        "current": _united(_current(side, Sql(f"{latest} WHERE _live"), entities), objects),
        "meta": _united(
            [
                _spread(Sql(latest), meta, Sql("record"), status),
                _spread(Sql(f"({days})"), meta, dated_graph, _provenance(mapping, names.source(source))),
            ],
            [],
        ),
    }
    return joined((f"SELECT '{part}' AS part, * FROM ({quads})" for part, quads in parts.items()), " UNION ALL ")


def _current(side: Side, live: Sql, entities: str) -> list[Sql]:
    rendering, queries = side.rendering, []
    graph, objects = literal(f"<{rendering.names.current}>"), record_objects(rendering) + node_objects(rendering)
    if side.clock and rendering.mapping.time_columns:
        objects = [
            replace(each, terms=Sql(f"if({holds_at(rendering, each.link, side.clock)}, {each.terms}, '')"))
            for each in objects
        ]
    for subject, own in by_subject(rendering, objects, Sql("entity")).items():
        queries.append(_spread(live, graph, subject, [each for each in own if not each.are_records]))
        if references := [each for each in own if each.are_records]:
            edges = _spread(live, graph, subject, references)
            queries.append(
                Sql(f"SELECT graph, subject, predicate, entity FROM ({edges}) JOIN {entities} ON object = record")
            )
    return queries


def _spread(rows: Sql, graph: Sql, subject: Sql, objects: list[Objects]) -> Sql:
    objects = objects or [Objects("", Sql("''"))]
    return sql(
        STEPS["spread"],
        rows=rows,
        graph=graph,
        subject=subject,
        predicates=joined(literal(each.predicate) for each in objects),
        objects=joined(each.terms for each in objects),
    )


def _united(queries: list[Sql], objects: list[Objects]) -> Sql:
    """Two columns with one predicate can state one quad twice; only then is finding repeats worth its cost."""
    shared = any(count > 1 for count in Counter((o.predicate, o.on_node and o.link) for o in objects).values())
    return Sql(f"SELECT {'DISTINCT' if shared else ''} * FROM ({joined(queries, ' UNION ALL ')})")


def _factless(rendering: Rendering) -> Sql:
    if rendering.mapping.type:
        return Sql("NOT _live")
    blank = all_of(f"{each.terms} = ''" for each in dated_objects(rendering) if not each.on_node)
    return Sql(f"(NOT _live OR {blank})")


def _survivor(rendering: Rendering) -> Objects:
    record = iri_of(rendering.names.records(rendering.mapping.source_name), Sql("split_part(_gone, '/', 2)"))
    return Objects(term("fg:mergedInto"), Sql(f"CASE WHEN contains(_gone, '/') THEN {record} ELSE '' END"))


# A version with no facts still has to show in its graph, or the one before would pass for the latest.
_PRESENCE = [
    Objects(term("fg:withdrawn"), WITHDRAWN),
    Objects(term("rdf:type"), Sql(f"CASE WHEN _live THEN '{term('fg:Record')}' ELSE '' END")),
]
_STATUS = [
    Objects(term("prov:specializationOf"), Sql("entity")),
    Objects(term("fg:withdrawn"), WITHDRAWN),
    Objects(
        term("prov:invalidatedAtTime"),
        Sql(f"""CASE WHEN _live THEN '' ELSE '"' || _ended || '"^^<{XSD}dateTime>' END"""),
    ),
]


def _provenance(mapping: Mapping, source_iri: str) -> list[Objects]:
    return [
        Objects(term("rdf:type"), literal(term("prov:Entity"))),
        Objects(term("prov:wasDerivedFrom"), literal(f"<{source_iri}>")),
        Objects(term("fg:source"), literal(f'"{mapping.source_name}"')),
        Objects(term("fg:day"), Sql(f"""'"' || CAST(_day AS VARCHAR) || '"^^<{XSD}date>'""")),
    ]
