"""What the records of some entities say and have said of each field."""

from collections import defaultdict

from freshgraph.config.rules import field_names
from freshgraph.engine.sql import Sql, any_of, joined, literal, sql, steps_beside
from freshgraph.extract.cells import Kind as CellKind
from freshgraph.extract.cells import cell_column
from freshgraph.ledger.history import statements
from freshgraph.quadify.dated import record_objects
from freshgraph.quadify.facts import Side, find_revisions, terms_of
from freshgraph.quadify.names import term
from freshgraph.quadify.rendering import Rendering, digest
from freshgraph.resolve.kinds import Kind, entities_of

STEPS = steps_beside(__file__)
_SAID = (
    "entity VARCHAR, source VARCHAR, _key VARCHAR, predicate VARCHAR, objects VARCHAR, is_set BOOLEAN, "
    "since TIMESTAMP, until TIMESTAMP, days BIGINT"
)


def find_claims(kind: Kind, read: dict[str, object]) -> None:
    """From `woven` (source, _key, entity), leaves `woven_records`, `claims` and `picks`.

    In the last two `objects` names records, and `value` is the same with their entities. `read` notes what was
    read for these same records, so that a second call need not read the sources that have not changed.
    """
    engine, renderings = kind.engine, kind.renderings
    engine.table("woven_said", Sql(f"SELECT {joined(_typed_null(each) for each in _SAID.split(', '))} WHERE false"))
    engine.table("woven_records", "SELECT source, _key, entity, true AS live FROM woven WHERE false")
    for (source,) in engine.rows("SELECT DISTINCT source FROM woven"):
        if source in renderings:
            _read_source(kind, renderings[source], read)
            _add_claims(kind, renderings[source])
    names = field_names([each.mapping for each in renderings.values()]) or {"": ""}
    engine.table(
        "woven_picks",
        STEPS["picks"],
        decisions=kind.decisions,
        predicates=list(names),
        fields=list(names.values()),
        protected=[predicate for predicate, each in kind.rules.policies.items() if each.never_overwrite_if] or [""],
    )
    targets = ["SELECT '' AS object, '' AS entity"]
    referred = {spec.references: each for each in renderings.values() for _, spec in each.mapping.properties}
    if any(referred) and engine.table("woven_references", STEPS["references"]):
        for source in filter(None, referred):
            start = f"<record/{source}/"
            keys = sql(
                "SELECT object[$after : -2] AS _key FROM woven_references WHERE starts_with(object, $start)",
                after=len(start) + 1,
                start=start,
            )
            found = entities_of(kind.draft, referred[source], source, keys)
            targets.append(sql("SELECT $start || _key || '>', entity FROM ($found)", start=start, found=found))
    else:
        engine.table("woven_references", STEPS["references"].replace("woven_said", "woven_picks"))
    engine.table("followed", STEPS["followed"], targets=joined(targets, " UNION ALL "))
    for name, rows in (("claims", "woven_said"), ("picks", "woven_picks")):
        engine.view(
            name, f"SELECT r.*, coalesce(value, objects) AS value FROM {rows} AS r LEFT JOIN followed USING (objects)"
        )


def objects_by_predicate(rendering: Rendering) -> dict[str, Sql]:
    """In terms of the rendering's term columns. With no base in them, stored decisions outlast a change of it."""
    found = defaultdict(list)
    for each in record_objects(rendering.model_copy(update={"base": ""})):
        found[each.predicate].append(each.terms)
    return {
        predicate: Sql(f"set_text(string_split(concat_ws(chr(10), {joined(terms)}), chr(10)))")
        if terms[1:]
        else terms[0]
        for predicate, terms in found.items()
    }


def _read_source(kind: Kind, rendering: Rendering, read: dict[str, object]) -> None:
    """Leaves `woven_terms`, `woven_revisions` and `woven_lists`."""
    engine, source = kind.engine, rendering.mapping.source_name
    name, inputs = f"woven_{digest(source)}", (rendering.signature, kind.draft.segments(source, "rows", "archive"))
    if read.get(source) != inputs:
        read[source] = inputs
        engine.table(
            "woven_rows",
            "FROM $stored SEMI JOIN (FROM woven WHERE source = $source) USING (_key)",
            stored=statements(kind.draft, rendering, deep=True),
            source=source,
        )
        engine.table(f"{name}_terms", Sql(f"FROM {terms_of(rendering, Sql('woven_rows'))}"))
        find_revisions(engine, Side(name, rendering, Sql(f"{name}_terms")))
        # A mapping does not say which columns are lists; only their cells do.
        is_list = {each.name: f"{cell_column(each.column)}.kind = {CellKind.LIST:d}" for each in rendering.terms}
        engine.table(
            f"{name}_lists",
            "SELECT _key, $flags FROM woven_rows WHERE $any GROUP BY _key",
            flags=joined(f"bool_or({test}) AS {column}_is_list" for column, test in is_list.items()),
            any=any_of(is_list.values()),
        )
    for part in ("terms", "revisions", "lists"):
        engine.view(f"woven_{part}", f"FROM {name}_{part}")


def _add_claims(kind: Kind, rendering: Rendering) -> None:
    engine, source, policies = kind.engine, rendering.mapping.source_name, kind.rules.policies
    engine.run(
        "INSERT INTO woven_records SELECT source, _key, entity, _live"
        " FROM woven_revisions JOIN woven USING (_key) WHERE _latest AND source = $source",
        source=source,
    )
    objects = objects_by_predicate(rendering)
    said = sql(
        STEPS["said"],
        predicates=joined(map(literal, objects)),
        objects=joined(f"CASE WHEN _live THEN {terms} ELSE '' END" for terms in objects.values()),
        are_sets=_are_sets(rendering, list(objects)),
        source=source,
    )
    replayed = [predicate for predicate, policy in policies.items() if policy.needs_history]
    spans = sql(STEPS["spans"], said=said, replayed=replayed or [""])
    if any(policy.max_change_per_day for policy in policies.values()):
        spans = sql(STEPS["paced"], spans=spans, **_observations(kind, rendering))
    engine.run(Sql(f"INSERT INTO woven_said BY NAME {spans}"))


def _are_sets(rendering: Rendering, predicates: list[str]) -> Sql:
    flags = []
    for predicate in predicates:
        terms = [each for each in rendering.terms if each.predicate == predicate]
        always = predicate == term("rdf:type") or terms[1:] or terms[0].spec.split
        flags.append("true" if always else f"coalesce({terms[0].name}_is_list, false)")
    return joined(flags)


def _observations(kind: Kind, rendering: Rendering) -> dict[str, Sql]:
    """A snapshot speaks for every record, and a version for its own."""
    source = rendering.mapping.source_name
    if rendering.mapping.extract.versioned:
        return {"seen": Sql("SELECT _key, _at FROM woven_terms"), "same_key": Sql("s._key = seen._key")}
    seen = sql(
        "SELECT _at FROM $batches WHERE _version IS NOT NULL UNION SELECT CAST($pending AS TIMESTAMP)",
        batches=kind.draft.scan(source, "batches"),
        pending=kind.draft.snapshots_at.get(source),
    )
    return {"seen": seen, "same_key": Sql("true")}


def _typed_null(column: str) -> str:
    name, kind = column.split()
    return f"CAST(NULL AS {kind}) AS {name}"
