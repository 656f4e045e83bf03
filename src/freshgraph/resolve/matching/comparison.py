"""What pairing asks of a rule, whether written or learned."""

from dataclasses import dataclass
from typing import Protocol

from freshgraph.engine.sql import Sql


@dataclass(frozen=True)
class Verdict:
    score: Sql
    """From 0 to 1."""
    holds: Sql
    near: Sql
    """True where it holds or almost does. Both may use `score` by name."""


class Comparison(Protocol):
    """Values are SQL, one for each of the rule's lines. A set has its members sorted, one to a line.

    Nothing may depend on other records, or a run over a few would differ from a full pass.
    """

    def blocks(self, values: list[Sql]) -> Sql:
        """A hash, or an `unnest` of distinct ones. Only records that share one are compared. NULL is none."""

    def verdict(self, left: list[Sql], right: list[Sql]) -> Verdict: ...
