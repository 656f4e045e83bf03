"""What the planner makes and tasks run: SQL, with the inputs that differ from task to task."""

import uuid
from dataclasses import dataclass, field
from pathlib import Path

from freshgraph.engine.spark.columns import Columns


def new_name() -> str:
    return f"input_{uuid.uuid4().hex}"


@dataclass(frozen=True)
class Piece:
    file: Path
    query: str


@dataclass(frozen=True)
class Share:
    """Files, of which each task reads some pieces."""

    columns: Columns
    pieces: list[Piece]
    name: str = field(default_factory=new_name)


@dataclass(frozen=True)
class Shuffle:
    """Another relation's rows. Those with equal keys come to the same task."""

    columns: Columns
    source: Relation
    keys: list[str]
    to_all: str | None = None
    """The condition on rows that every task gets."""
    name: str = field(default_factory=new_name)


@dataclass(frozen=True)
class Relation:
    """With inputs it is *spread*: each task gives some of its rows. Without, it is *whole*: any task gives them all."""

    query: str
    inputs: tuple[Share | Shuffle, ...] = ()
    files: frozenset[Path] = frozenset()
    """Those that every task reads in full."""
    rows: int = 0
    """How many are read to make it, which is all that is known of its size."""

    @property
    def spread(self) -> bool:
        return bool(self.inputs)

    def within(self, before: str, after: str = "") -> Relation:
        return Relation(f"{before} FROM ({self.query}) {after}", self.inputs, self.files, self.rows)


def combined(query: str, *parts: Relation) -> Relation:
    """A query that has these relations' queries in it."""
    inputs = tuple(each for part in parts for each in part.inputs)
    files = frozenset(file for part in parts for file in part.files)
    return Relation(query, inputs, files, sum(part.rows for part in parts))
