"""The records that a sweep found, with the values of both sides."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from freshgraph.engine.sql import sql
from freshgraph.errors import UsageError
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.health import Sweep

CSV_COLUMNS = ("key", "kind", "side", "graphs", "predicate", "source_value", "graph_value")


@dataclass(frozen=True)
class Difference:
    """One predicate on which the two disagree. Values are RDF terms, as each side spells them."""

    part: str
    """`sources` for the record's dated graph, or `current`."""
    predicate: str
    source: list[str]
    graph: list[str]


@dataclass(frozen=True)
class Discrepancy:
    id: str
    """Also that of its review, if its kind has one."""
    key: str
    kind: str
    side: str
    """Where it slipped: `source` (source to ledger), `store` (ledger to store) or `both`."""
    differences: list[Difference]


def differences_from(stored: list[dict[str, Any]] | None) -> list[Difference]:
    return [Difference(d["part"], d["predicate"][1:-1], d["source"] or [], d["graph"] or []) for d in stored or ()]


def find_sweep(draft: Draft, source: str, sweep_id: int | None) -> Sweep:
    """By default the last that succeeded."""
    for sweep in reversed(draft.health(source).sweeps):
        if sweep.id == sweep_id or (sweep_id is None and sweep.counts):
            return sweep
    raise UsageError(f"{source} has no such sweep. Run `freshgraph reconcile {source}`.")


def discrepancies(
    draft: Draft, sweep: Sweep, kind: str | None, limit: int | None, offset: int
) -> Iterator[Discrepancy]:
    if not sweep.findings:
        return
    query = sql(
        "SELECT id, readable_key(_key), kind, side, differences FROM $findings WHERE coalesce(kind = $kind, true)"
        " ORDER BY kind, _key LIMIT $limit OFFSET $offset",
        findings=draft.read(sweep.findings),
        kind=kind,
        limit=limit,
        offset=offset,
    )
    rows = draft.engine.run(query)
    while lot := rows.fetchmany(1000):
        yield from (Discrepancy(id_, key, found, side, differences_from(each)) for id_, key, found, side, each in lot)


def csv_rows(found: Iterable[Discrepancy]) -> Iterator[tuple[str, ...]]:
    for record in found:
        for each in record.differences:
            values = (" | ".join(map(term_text, side)) for side in (each.source, each.graph))
            yield (record.key, record.kind, record.side, each.part, each.predicate, *values)


def term_text(term: str) -> str:
    """An RDF term's value as a person would write it."""
    if term.startswith('"'):
        return str(json.loads(term[: term.rindex('"') + 1], strict=False))
    return term.removeprefix("<").removesuffix(">")
