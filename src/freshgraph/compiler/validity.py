"""Whether a version withdraws its record, and when it holds. All are expressions over a rendering's term columns."""

from datetime import UTC, datetime

from freshgraph.compiler.rendering import Rendering
from freshgraph.compiler.terms import Role
from freshgraph.engine.sql import Sql, joined, sql

END_OF_TIME = datetime.max.replace(tzinfo=UTC)
WITHDRAWN = Sql("""CASE WHEN _gone = '' THEN '' ELSE '"' || split_part(_gone, '/', 1) || '"' END""")
"""The kind of delete as a term, if there is one."""
RETIRED = "(retired)"
"""The place of a withdrawal that the source never stated. It counts as `ceased`, whatever its deletes mean."""


def delete_signal(rendering: Rendering, *, from_cells: bool = False) -> Sql:
    """The kind of delete that a statement's own columns name, as `merged/KEY` for a merge, or else ''."""
    deletes = rendering.mapping.deletes
    if not deletes.columns:
        return Sql("''")

    def text(role: Role) -> Sql:
        term = rendering.term_for(role)
        return Sql(f"coalesce({term.expression if from_cells else term.name}, '')" if term else "''")

    return sql(
        "CASE WHEN $deleted AND $reason IN ('error', 'retention') THEN $reason"
        " WHEN $merged NOT IN ('', 'merged/' || _key) THEN $merged WHEN $deleted AND $reason <> '' THEN $reason"
        " WHEN $flag <> '' THEN $kind ELSE '' END",
        deleted=Sql(f"({text('flag')} <> '' OR _state = 'absent')") if deletes.flag else True,
        flag=text("flag"),
        reason=text("reason"),
        merged=text("merged_into"),
        kind=deletes.kind,
    )


def is_live(rendering: Rendering) -> Sql:
    """Of a statement, from its cells."""
    return Sql(f"(_state = 'row' AND {delete_signal(rendering, from_cells=True)} = '')")


def valid_to(rendering: Rendering, link: str = "") -> Sql:
    """NULL for no end. A relationship ends with its record at the latest."""
    return Sql(f"least({_bound(rendering, 'valid_to', link)}, {_bound(rendering, 'valid_to', '')})")


def valid_from(rendering: Rendering, link: str = "") -> Sql:
    """From when a live version speaks. One that gives an end speaks from then at the latest."""
    starts = [_bound(rendering, "valid_from", ""), "_at"]
    if edge := rendering.term_for("fact", link) if link else None:
        starts.insert(0, f"CASE WHEN {edge.name} <> '' THEN {_bound(rendering, 'valid_from', link)} END")
    return Sql(f"least(coalesce({joined(starts)}), {valid_to(rendering, link)})")


def holds_at(rendering: Rendering, link: str, moment: datetime) -> Sql:
    return sql(
        "($start <= $moment AND coalesce($moment < $end, true))",
        start=valid_from(rendering, link),
        end=valid_to(rendering, link),
        moment=moment,
    )


def _bound(rendering: Rendering, role: Role, link: str) -> str:
    term = rendering.term_for(role, link)
    return f"time_of({term.name})" if term else "CAST(NULL AS TIMESTAMP)"
