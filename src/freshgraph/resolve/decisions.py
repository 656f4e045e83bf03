"""Stewards' decisions: entries in the ledger that matching and policy take as one more input."""

import json
import uuid
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import partial

from freshgraph.engine.sql import Sql, sql
from freshgraph.errors import UsageError
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.tables import COLUMNS
from freshgraph.resolve.kinds import Kind, decisions_table, touch
from freshgraph.resolve.matching.rematch import Nudge
from freshgraph.resolve.records import stored_rendering
from freshgraph.resolve.settle import settle
from freshgraph.results import RunResult

MAX_WHY = 2000


@dataclass(frozen=True)
class Decision:
    """Records are written source/key."""

    kind: str
    """Of a value: pick or verify. Of links: merge, split or never. Of a cluster's growth: grow or stay_apart."""
    entity: str
    """The kind of entity."""
    records: list[str]
    others: list[str]
    """Those that `records` are joined to, or kept from."""
    predicate: str | None = None
    field: str | None = None
    objects: str | None = None
    """The value, as N-Triples terms, one to a line."""
    basis: str | None = None
    """A fingerprint of the facts that it was made on."""
    as_of: datetime | None = None
    """The source time of those facts."""
    id: str = ""
    decided_by: str = ""
    decided_at: datetime | None = None
    why: str = ""
    undone_by: str | None = None
    undone_at: datetime | None = None
    undone_why: str | None = None
    generation: int = 0
    undone_in: int | None = None


def decide(draft: Draft, decisions: list[Decision], by: str, why: str) -> RunResult:
    check_reason(why)
    stamp = partial(replace, decided_by=by, decided_at=draft.now, why=why, generation=draft.generation)
    made = [stamp(each, id=uuid.uuid4().hex[:24]) for each in decisions]
    draft.summary = f"{made[0].entity}: {made[0].kind}"
    return _apply(draft, made)


def undo(draft: Draft, decision_id: str, by: str, why: str) -> RunResult:
    check_reason(why)
    found = list_decisions(draft, sql("starts_with(id, $id)", id=decision_id)) if decision_id[5:] else []
    if len(found) != 1:
        raise UsageError(f'No single decision has the id "{decision_id}". See `freshgraph steward log`.')
    if found[0].undone_at:
        raise UsageError(f"Decision {found[0].id} was already undone by {found[0].undone_by}.")
    draft.summary = f"{found[0].entity}: {found[0].kind} undone"
    return _apply(
        draft, [replace(found[0], undone_by=by, undone_at=draft.now, undone_why=why, undone_in=draft.generation)]
    )


def list_decisions(draft: Draft, where: Sql) -> list[Decision]:
    """The newest first."""
    rows = draft.engine.records(
        "FROM $all WHERE $where AND generation <= $known ORDER BY generation DESC, id",
        all=decisions_table(draft).rows,
        known=draft.generation if draft.known is None else draft.known,
        where=Sql(f"({where})"),
    )
    return [Decision(**row) for row in rows]


def _apply(draft: Draft, decisions: list[Decision]) -> RunResult:
    nudges: dict[str, Nudge] = defaultdict(Nudge)
    keys = defaultdict(list)
    for each in decisions:
        source, _, key = each.records[0].partition("/")
        nudge = nudges[stored_rendering(draft, source).mapping.entity_name]
        if each.predicate:
            keys[source].append(key)
        else:
            nudge.reconsidered.extend(each.records + each.others)
            nudge.strangers.extend(each.records if each.kind == "grow" and each.undone_at else ())
    for source, found in keys.items():
        touch(draft, source, sql("SELECT unnest($keys) AS _key", keys=found))
    for kind in (Kind(draft, name) for name in nudges):
        kind.state.rules = kind.rules
    rows = list(map(asdict, decisions))
    decisions_table(draft).put(
        sql(
            "SELECT unnest(from_json($rows, $types), recursive := true)",
            rows=json.dumps(rows, default=lambda at: at.replace(tzinfo=None).isoformat()),
            types=json.dumps([dict(column.split() for column in COLUMNS["decisions"].split(", "))]),
        )
    )
    result = settle(draft, nudges)
    result.decisions = [each.id for each in decisions]
    return result


def check_reason(why: str) -> None:
    if len(why) > MAX_WHY or why.encode(errors="replace").decode() != why:
        raise UsageError(f"A reason can have up to {MAX_WHY:,} characters, in UTF-8.")
