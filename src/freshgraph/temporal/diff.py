"""How `current` differs between two times. The event log words its changed quads by the same step."""

from collections.abc import Iterator
from datetime import datetime

from freshgraph.compiler.names import term
from freshgraph.engine.duck import Engine, text_bytes
from freshgraph.engine.sql import Sql, any_of, joined, sql, steps_beside
from freshgraph.errors import UsageError
from freshgraph.ledger.history import statements
from freshgraph.ledger.past import Past
from freshgraph.ledger.tables import no_rows_of
from freshgraph.resolve.claims import Read
from freshgraph.resolve.kinds import Kind, all_kinds
from freshgraph.resolve.lots import in_lots_across
from freshgraph.resolve.weave import weave

STEPS = steps_beside(__file__)
TRIPLES = "subject VARCHAR, predicate VARCHAR, object VARCHAR"
VALID_TIMES = {"valid_from": term("fg:validFrom"), "valid_to": term("fg:validTo")}
_NODE_TERMS = {name: term(f"rdf:{name}") for name in ("type", "subject", "predicate", "object")} | VALID_TIMES


def define_spellings(engine: Engine) -> None:
    engine.run(STEPS["spellings"])


def is_node(column: str = "subject") -> Sql:
    """Whether a subject is a relationship's own node. No key or id holds a `#`, though a base may end in one."""
    return Sql(f"(contains({column}, '#') AND contains(split_part({column}, '/', -1), '#'))")


def fact_changes(quads: Sql, was_nodes: Sql, now_nodes: Sql, bases: list[str]) -> Sql:
    """From entities' changed (added, subject, predicate, object), and the whole of their nodes before and after."""
    return sql(
        STEPS["fact_changes"],
        quads=quads,
        is_edge=any_of(sql("starts_with(object, $start)", start=f"<{base}entity/") for base in bases),
        was=sql(STEPS["statements"], nodes=was_nodes, **_NODE_TERMS),
        now=sql(STEPS["statements"], nodes=now_nodes, **_NODE_TERMS),
    )


def differences(before: Past, after: Past, kinds: list[str]) -> Iterator[memoryview]:
    """The changes as JSON objects, each after a comma and a line break, for these kinds of entity or else all."""
    engine = after.engine
    every = sorted({kind.name for each in (before, after) for kind in all_kinds(each)})
    known = sorted({*every, *(kind.name for kind in all_kinds(Past(after.ledger, engine, after.head)))})
    if unknown := set(kinds) - set(known):
        raise UsageError(f'No kind of entity is called "{min(unknown)}". The ledger has: {", ".join(known) or "none"}.')
    define_spellings(engine)
    _find_touched(before, after)
    for name in (each for each in every if each in kinds or not kinds):
        was, now = Kind(before, name), Kind(after, name)
        for records in in_lots_across(was, now, _candidates(was, now)):
            read = Read()
            _weave(was, records, read, "was")
            _weave(now, records, read, "now")
            facts = fact_changes(
                Sql(f"(FROM ({STEPS['changed']}) WHERE NOT {is_node()})"),
                Sql(f"(FROM was_current WHERE {is_node()})"),
                Sql(f"(FROM now_current WHERE {is_node()})"),
                after.head.bases,
            )
            for batch in engine.stream(sql(STEPS["lines"], facts=facts, kind=name), rows=16_384):
                if batch.num_rows:
                    yield text_bytes(batch.column(0))


def _find_touched(before: Past, after: Past) -> None:
    """Leaves `touched`: the records that the generations between the two have concerned."""
    engine = after.engine
    first, last = sorted((before.then.generation, after.then.generation))
    segments = [each for number in range(first + 1, last + 1) for each in after.ledger.manifest(number).touched]
    rows = after.read(segments) if segments else Sql(f"({no_rows_of('source VARCHAR, _key VARCHAR')})")
    engine.table("touched", "SELECT DISTINCT source, _key FROM $rows", rows=rows)


def _candidates(was: Kind, now: Kind) -> Sql:
    """Only what a generation has touched, or has a time of its own between the two, can differ."""
    found = [sql("FROM touched WHERE source IN $sources", sources=["", *was.renderings, *now.renderings])]
    times = [each.draft.as_of or each.state.clock for each in (was, now)]
    if times[0] and times[1] and times[0] != times[1]:
        found += _with_times_between(now, min(times[0], times[1]), max(times[0], times[1]))
    now.engine.table("candidates", joined(found, " UNION "))
    return Sql("candidates")


def _with_times_between(kind: Kind, start: datetime, end: datetime) -> Iterator[Sql]:
    def between(moment: str) -> Sql:
        return sql("$moment BETWEEN $start AND $end", moment=Sql(moment), start=start, end=end)

    for source, rendering in kind.renderings.items():
        if kind.draft.as_of or rendering.mapping.time_columns:
            bounds = (f"time_of({each.expression})" for each in rendering.terms if each.role in VALID_TIMES)
            yield sql(
                "SELECT $source, _key FROM $rows WHERE $any",
                source=source,
                rows=statements(kind.draft, rendering, deep=True),
                any=any_of(map(between, ["_at", *bounds])),
            )
    yield sql(
        "SELECT split_part(records[1], '/', 1) AS source, records[1][instr(records[1], '/') + 1 :]"
        " FROM $decisions WHERE source IN $sources AND $then",
        decisions=kind.decisions,
        sources=["", *kind.renderings],
        then=between("as_of"),
    )


def _weave(kind: Kind, records: Sql, read: Read, side: str) -> None:
    """Leaves the side's `current` and `records`."""
    engine = kind.engine
    if not kind.renderings:
        engine.table(f"{side}_current", no_rows_of(TRIPLES))
        engine.table(f"{side}_records", no_rows_of("record VARCHAR, entity VARCHAR, live BOOLEAN"))
        return
    quads = weave(kind, records, read=read)
    engine.table(f"{side}_current", f"SELECT subject, predicate, object FROM ({quads}) WHERE part = 'current'")
    engine.table(f"{side}_records", "SELECT source || '/' || _key AS record, entity, live FROM woven_records")
