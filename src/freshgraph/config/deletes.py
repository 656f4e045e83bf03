"""A mapping's `deletes:` block: how the source says that a record has gone, and what that means."""

from collections.abc import Iterator
from typing import Any, Literal

from freshgraph.config.model import Clash, Model
from freshgraph.config.values import Column

DeleteKind = Literal["ceased", "error", "merged", "retention"]


class Deletes(Model):
    kind: Literal["ceased", "error", "retention"] = "ceased"
    """Of a delete that gives no reason, such as a row that leaves a snapshot."""
    flag: Column | None = None
    """The column that says whether a row is deleted: true, yes, 1 or a time."""
    reason: Column | None = None
    """The column that says how."""
    reasons: dict[str, DeleteKind] = {}
    """The kind of delete that each of its values means."""
    merged_into: Column | None = None
    """The column with the key of the record that survives."""

    @property
    def columns(self) -> list[str]:
        return [column for column in (self.flag, self.reason, self.merged_into) if column]

    @property
    def only_cease(self) -> bool:
        return self.kind == "ceased" and not (self.reason or self.merged_into)

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        reasons = given.get("reasons")
        if reasons and "reason" not in given:
            yield ("reasons",), '"reasons" lists the values of a column.', 'Name that column in "reason:".'
        if "reason" in given and not reasons and "flag" not in given:
            remedy = 'List them under "reasons:", such as "closed: ceased", or name a "flag:" column.'
            yield ("reason",), "nothing says which of this column's values mean a delete.", remedy
        if isinstance(reasons, dict) and "merged" in reasons.values() and "merged_into" not in given:
            yield ("reasons",), "a merge needs the key that survives.", 'Name its column in "merged_into:".'
