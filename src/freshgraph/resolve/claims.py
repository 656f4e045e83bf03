"""What the records of some entities say and have said of each field."""

from dataclasses import dataclass, field
from datetime import datetime

from freshgraph.compiler.cells import Kind as CellKind
from freshgraph.compiler.cells import cell_column
from freshgraph.compiler.names import term
from freshgraph.compiler.rendering import Rendering
from freshgraph.compiler.validity import END_OF_TIME
from freshgraph.config.rules import field_names
from freshgraph.engine.sql import Sql, any_of, joined, literal, sql, steps_beside
from freshgraph.hashing import digest
from freshgraph.ledger.history import statements
from freshgraph.ledger.tables import no_rows_of
from freshgraph.quadify.facts import Side, find_revisions, find_terms
from freshgraph.quadify.spans import spans_of
from freshgraph.resolve.fates import errors
from freshgraph.resolve.kinds import Kind, entities_of

STEPS = steps_beside(__file__)
_SAID = (
    "entity VARCHAR, source VARCHAR, _key VARCHAR, predicate VARCHAR, objects VARCHAR, link VARCHAR, about VARCHAR, "
    "is_set BOOLEAN, since TIMESTAMP, until TIMESTAMP, days BIGINT"
)


@dataclass
class Read:
    """What was read for the woven records, so that a second pass over them need not read a source again."""

    inputs: dict[str, object] = field(default_factory=dict)
    terms: dict[str, Sql] = field(default_factory=dict)
    """For sources whose terms have been found already, those of all generations."""


def find_claims(kind: Kind, read: Read) -> None:
    """From `woven` (source, _key, entity), leaves `woven_records`, and what `weigh_claims` does."""
    gather_spans(kind, read, "woven_said", whole=False)
    kind.engine.view("woven_at", "SELECT *, $now AS _now FROM woven", now=kind.draft.as_of or END_OF_TIME)
    weigh_claims(kind, "woven_said")
    kind.engine.view(
        "woven_records",
        "SELECT k.*, l._key IS NOT NULL AS live FROM woven_known AS k LEFT JOIN woven_live AS l USING (source, _key)",
    )


def gather_spans(kind: Kind, read: Read, name: str, *, whole: bool) -> None:
    """Leaves the woven records' spans as `name`: all of them, or else as they stand. Also leaves `woven_known`."""
    engine, renderings = kind.engine, kind.renderings
    engine.table(name, no_rows_of(_SAID))
    engine.table("woven_known", "SELECT source, _key, entity, '' AS gone, NULL::TIMESTAMP AS first FROM woven LIMIT 0")
    for (source,) in engine.rows("SELECT DISTINCT source FROM woven"):
        if rendering := renderings.get(source):
            _read_source(kind, rendering, read)
            engine.run(
                "INSERT INTO woven_known SELECT source, _key, entity, arg_max(_gone, _nth), min(_at)"
                " FROM woven_revisions JOIN woven USING (_key) WHERE source = $source GROUP BY ALL",
                source=source,
            )
            spans = _spans(kind, rendering)
            if not whole:
                spans = standing(kind, sql("(SELECT *, $now AS _now FROM ($s))", now=present(kind, rendering), s=spans))
            engine.run(Sql(f"INSERT INTO {name} BY NAME {spans}"))


def present(kind: Kind, rendering: Rendering) -> datetime:
    """The valid time that is being looked at. A source that gives no times is taken at its last word."""
    return kind.draft.as_of or (kind.state.clock if rendering.mapping.time_columns else None) or END_OF_TIME


def standing(kind: Kind, spans: Sql) -> Sql:
    replayed = kind.replayed
    step = f"{STEPS['standing']} {STEPS['while_live'] if replayed else ''}"
    return sql(step, spans=spans, replayed=replayed or ["none"])


def weigh_claims(kind: Kind, spans: str) -> None:
    """From `woven_said` and `woven_at`, leaves `woven_live`, `claims`, `picks`, and `followed` for all of `spans`.

    In `claims` and `picks`, `objects` names records, and `value` is the same with their entities.
    """
    engine, renderings = kind.engine, kind.renderings
    engine.table("woven_live", STEPS["live"])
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
    if engine.table("woven_references", STEPS["references"], spans=Sql(spans if any(referred) else "woven_picks")):
        targets += [_targets(kind, rendering, source) for source, rendering in referred.items() if source]
    engine.table("followed", STEPS["followed"], targets=joined(targets, " UNION ALL "))
    engine.view("claims", with_values(Sql("(FROM woven_said WHERE predicate <> '')")))
    engine.view("picks", with_values(Sql("woven_picks")))


def with_values(rows: Sql) -> Sql:
    return Sql(f"SELECT r.*, coalesce(value, objects) AS value FROM {rows} AS r LEFT JOIN followed USING (objects)")


def _targets(kind: Kind, rendering: Rendering, source: str) -> Sql:
    """An edge to a record that was never true leads nowhere."""
    start = f"<record/{source}/"
    keys = sql(
        "FROM (SELECT object[$after : -2] AS _key FROM woven_references WHERE starts_with(object, $start))"
        " ANTI JOIN ($errors) USING (_key)",
        after=len(start) + 1,
        start=start,
        errors=errors(kind.draft, source),
    )
    found = entities_of(kind.draft, rendering, source, keys)
    return sql("SELECT $start || _key || '>', entity FROM ($found)", start=start, found=found)


def read_terms(kind: Kind, rendering: Rendering) -> str:
    """Leaves a source's woven statements as NAME_terms, and which of their cells are lists as NAME_lists."""
    engine, source = kind.engine, rendering.mapping.source_name
    engine.table(
        "woven_rows",
        "FROM $stored SEMI JOIN (FROM woven WHERE source = $source) USING (_key)",
        stored=statements(kind.draft, rendering, deep=True),
        source=source,
    )
    find_terms(engine, f"{(name := _name(source))}_terms", rendering, Sql("woven_rows"))
    # A mapping does not say which columns are lists; only their cells do.
    is_list = {each.name: f"{cell_column(each.column)}.kind = {CellKind.LIST:d}" for each in rendering.terms}
    engine.table(
        f"{name}_lists",
        "SELECT _key, $flags FROM woven_rows WHERE $any GROUP BY _key",
        flags=joined(f"bool_or({test}) AS {column}_is_list" for column, test in is_list.items()),
        any=any_of(is_list.values()),
    )
    return name


def _name(source: str) -> str:
    return f"woven_{digest(source)}"


def _read_source(kind: Kind, rendering: Rendering, read: Read) -> None:
    """Leaves `woven_terms`, `woven_revisions` and `woven_lists`."""
    draft, engine, source = kind.draft, kind.engine, rendering.mapping.source_name
    name, inputs = _name(source), (rendering.signature, statements(draft, rendering, deep=True))
    if terms := read.terms.get(source):
        known = draft.generation if draft.known is None else draft.known
        own = "(FROM $terms SEMI JOIN (FROM woven WHERE source = $source) USING (_key) WHERE _generation <= $known)"
        find_revisions(engine, Side(name, rendering, sql(own, terms=terms, source=source, known=known)))
    elif read.inputs.get(source) != inputs:
        read.inputs[source] = inputs
        find_revisions(engine, Side(name, rendering, Sql(f"{read_terms(kind, rendering)}_terms")))
    for part in ("terms", "revisions", "lists"):
        engine.view(f"woven_{part}", f"FROM {name}_{part}")


def _spans(kind: Kind, rendering: Rendering) -> Sql:
    spans = sql(
        STEPS["said"],
        spans=spans_of(rendering, Sql("woven_revisions")),
        is_set=_is_set(rendering),
        source=rendering.mapping.source_name,
    )
    if any(policy.max_change_per_day for policy in kind.rules.policies.values()):
        return sql(STEPS["paced"], spans=spans, **_observations(kind, rendering))
    return spans


def _is_set(rendering: Rendering) -> Sql:
    facts, cases = [each for each in rendering.terms if each.role == "fact"], []
    for predicate in dict.fromkeys(each.predicate for each in facts):
        terms = [each for each in facts if each.predicate == predicate]
        flag = "true" if terms[1:] or terms[0].spec.split else f"{terms[0].name}_is_list"
        cases.append(f"WHEN {literal(predicate)} THEN {flag}")
    return Sql(f"CASE predicate WHEN {literal(term('rdf:type'))} THEN true {joined(cases, ' ')} END")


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
