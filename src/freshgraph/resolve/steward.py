"""What a steward asks for, checked against the ledger and put as a decision."""

import logging
from datetime import UTC, datetime

from freshgraph.compiler import cells
from freshgraph.compiler.dated import record_objects
from freshgraph.compiler.rendering import Rendering
from freshgraph.config.mapping import Mapping
from freshgraph.config.model import suggest
from freshgraph.config.policy import Policy
from freshgraph.config.rules import field_names, predicates_of
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.errors import UsageError
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.reviews import Review
from freshgraph.resolve.decisions import Decision, list_decisions
from freshgraph.resolve.records import Record, record_named, stored_rendering
from freshgraph.resolve.weave import weave

log = logging.getLogger(__name__)
_APART = ("split", "never", "stay_apart")


def choice(record: Record, kind: str, field: str, origin: str | None, value: str | None, seen: str | None) -> Decision:
    """The value that `origin` has, or this `value`, or with neither the one that is published."""
    engine, predicate = record.kind.engine, _predicate(record, field)
    if origin and value is not None:
        raise UsageError("Give either the source to take the value from, or a value.")
    weave(record.kind, record.with_siblings, explain=True)
    if not engine.value("SELECT count(*) FROM woven_records WHERE live"):
        raise UsageError(f"The entity of {record.name} is withdrawn, so it has no values to decide on.")
    standing = engine.rows("SELECT objects, basis, _at, reason FROM chosen WHERE predicate = $p", p=predicate)
    objects, basis, at, reason = standing[0] if standing else ("", "", None, None)
    if reason == "verified" and kind != "verify":
        raise UsageError(f"This {field} is verified. Verify another value, or undo that decision.")
    if kind == "verify" and not record.kind.rules.policies.get(predicate, Policy()).never_overwrite_if:
        log.warning('%s has no "never_overwrite_if:" in policy.yaml, so this lapses when its sources change.', field)
    if seen not in (None, basis):
        raise UsageError(f"The sources' values of {field} have changed since you looked. Nothing was decided.")
    claims = dict(
        engine.rows(
            "SELECT source || '/' || _key, objects FROM ranked WHERE predicate = $p AND until IS NULL"
            " ORDER BY standing",
            p=predicate,
        )
    )
    if origin:
        named = record_named(record.kind.draft, origin).name if "/" in origin else None
        offered = {claims[name] for name in claims if name == named or name.partition("/")[0] == origin}
        if len(offered) != 1:
            raise UsageError(
                f"{origin} has no single value of {field} here. Choose from: {', '.join(claims) or 'none'}."
            )
        [objects] = offered
    elif value is not None:
        objects = _as_objects(record, predicate, field, value)
    elif not objects:
        raise UsageError(f"No {field} is published for this entity. Give a value.")
    # Should the entity be split, the decision stays with the record that has this value.
    anchor = next((name for name in claims if claims[name] == objects), record.name)
    name = field_names([each.mapping for each in record.kind.renderings.values()])[predicate]
    return Decision(
        kind, record.kind.name, [anchor], [], predicate, name, objects, basis, at and at.replace(tzinfo=UTC)
    )


def merge(first: Record, others: list[Record]) -> Decision:
    _same_kind([first, *others])
    entities = [record.siblings() for record in (first, *others)]
    if len({tuple(each) for each in entities}) == 1:
        raise UsageError("These records are already one entity.")
    everyone = [name for entity in entities for name in entity]
    standing = sql("kind IN $kinds AND undone_at IS NULL AND list_has_any(records, $all)", kinds=_APART, all=everyone)
    for apart in list_decisions(first.kind.draft, standing):
        rest = apart.others + (apart.records if apart.kind == "stay_apart" else [])
        if any(x != y and set(x) & set(apart.records) and set(y) & set(rest) for x in entities for y in entities):
            raise UsageError(
                f"{apart.decided_by} decided that these are not the same. "
                f"To merge them, first run `freshgraph steward undo {apart.id}`."
            )
    _all_live([first, *others])
    return Decision("merge", first.kind.name, [first.name], [each.name for each in others])


def split(records: list[Record]) -> Decision:
    leaving, entity = [each.name for each in records], records[0].siblings()
    if strays := [name for name in leaving if name not in entity]:
        raise UsageError(f"{strays[0]} is not in the entity of {leaving[0]}. Split one entity at a time.")
    if not (staying := [name for name in entity if name not in leaving]):
        raise UsageError("That is the whole entity. Name only the records that should leave it.")
    _all_live(records)
    return Decision("split", records[0].kind.name, leaving, staying)


def never(first: Record, second: Record) -> Decision:
    _same_kind([first, second])
    if first.name == second.name:
        raise UsageError("Name two different records.")
    return Decision("never", first.kind.name, [first.name], [second.name])


def answer(draft: Draft, review: Review, verdict: str) -> Decision:
    """`verdict` is approve or reject."""
    entity, detail = stored_rendering(draft, review.source).mapping.entity_name, review.detail
    anchor, approved = f"{review.source}/{review.key}", verdict == "approve"
    if review.kind == "match":
        return Decision("merge" if approved else "never", entity, detail["records"][:1], detail["records"][1:])
    if review.kind == "cluster":
        rest = sorted(set(detail["records"]) - set(detail["held"]))
        return Decision("grow" if approved else "stay_apart", entity, detail["held"], [] if approved else rest)
    at = datetime.fromisoformat(detail["at"])
    return Decision(
        "pick", entity, [anchor], [], detail["predicate"], review.column, detail[verdict], detail["basis"], at
    )


def _predicate(record: Record, field: str) -> str:
    mappings = [each.mapping for each in record.kind.renderings.values()]
    names = field_names(mappings)
    found = [f"<{field}>"] if f"<{field}>" in names else predicates_of(field, mappings)
    if found[1:]:
        raise UsageError(f'"{field}" could mean {" or ".join(found)}. Give one of those IRIs.')
    if not found:
        raise UsageError(
            f'{record.kind.name} has no field "{field}". {suggest(field, sorted(names.values()), "Fields")}'
        )
    return found[0]


def _as_objects(record: Record, predicate: str, field: str, text: str) -> str:
    """Read as a cell of the record's own source would be, or failing that of another."""
    mappings = sorted(
        (r.mapping for r in record.kind.renderings.values()), key=lambda m: m.source_name != record.source
    )
    mapping, spec = next((m, s) for m in mappings for _, s in m.properties if f"<{s.predicate_uri}>" == predicate)
    engine = record.kind.engine
    # A column with no stated datatype has that of its cells.
    natural = engine.value(
        "SELECT max(regexp_extract(objects, $datatype, 1)) FROM ranked WHERE predicate = $predicate",
        datatype=r'"\^\^<([^>"]*)>$',
        predicate=predicate,
    )
    is_set = engine.value("SELECT bool_or(is_set) FROM ranked WHERE predicate = $p", p=predicate)
    stated = {"obj_datatype": spec.obj_datatype or natural or None, "split": spec.split or (";" if is_set else None)}
    spec = spec.model_copy(update=stated)
    spelling = mapping.model_dump(include={"source_name", "primary_key", "timezone", "decimal_mark"})
    alone = Rendering(base="", mapping=Mapping(**spelling, predicate_mapping={"value": (spec,)}), entities={})
    [term], cell = alone.terms, cells.cell(sql("unless_empty($text)", text=text), cells.Kind.TEXT)
    [(read, objects)] = engine.rows(
        f"SELECT {term.name}, {record_objects(alone)[0].terms} FROM (SELECT {term.expression} AS {term.name}"
        f" FROM (SELECT {cell} AS {cells.cell_column('value')}))"
    )
    if read is None:
        raise UsageError(f"{text!r} cannot be a value of {field}. {term.misfit.partition('. ')[0]}.")
    return str(objects)


def _same_kind(records: list[Record]) -> None:
    if len(kinds := {each.kind.name for each in records}) > 1:
        raise UsageError(f"These are records of different entities: {' and '.join(sorted(kinds))}.")


def _all_live(records: list[Record]) -> None:
    kind = records[0].kind
    named = joined((sql("SELECT $s AS source, $k AS _key", s=r.source, k=r.key) for r in records), " UNION ALL ")
    weave(kind, Sql(named))
    if gone := kind.engine.rows("SELECT source || '/' || _key FROM woven_records WHERE NOT live"):
        raise UsageError(f"{gone[0][0]} is withdrawn. Name a record that its source still has.")
