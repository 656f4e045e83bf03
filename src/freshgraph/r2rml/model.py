"""What an R2RML mapping says, once it is known to be valid."""

from dataclasses import dataclass
from typing import Literal

TermType = Literal["IRI", "BlankNode", "Literal"]


@dataclass(frozen=True)
class TermMap:
    kind: TermType
    constant: str | None = None
    """As in N-Triples."""
    column: str | None = None
    template: tuple[str, ...] = ()
    """Text and columns in turn, text first."""
    language: str | None = None
    datatype: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """As they are written, with any quotes."""
        return (self.column,) if self.column else self.template[1::2]


@dataclass(frozen=True)
class Reference:
    parent: str
    joins: tuple[tuple[str, str], ...]
    """Each is a child's column and its parent's."""


@dataclass(frozen=True)
class Statement:
    predicate: TermMap
    object: TermMap | Reference
    graphs: tuple[TermMap, ...]
    """None at all means the default graph."""


@dataclass(frozen=True)
class Table:
    name: str | None = None
    query: str | None = None


@dataclass(frozen=True)
class TriplesMap:
    name: str
    table: Table
    subject: TermMap
    statements: tuple[Statement, ...]
