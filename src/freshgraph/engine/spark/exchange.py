"""The ways in which rows move between tasks."""

import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import duckdb

from freshgraph.engine.spark.columns import Columns
from freshgraph.engine.spark.relation import Relation, Share, Shuffle
from freshgraph.engine.spark.task import Part, write_part


class Runner(Protocol):
    def run(self, relation: Relation, columns: Columns, folder: Path) -> list[Part]:
        """Have executors write the relation's rows into the folder."""


@dataclass(frozen=True)
class Stored:
    columns: Columns
    parts: list[Part]

    @property
    def files(self) -> list[Path]:
        return [part.file for part in self.parts]

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def query(self) -> str:
        return self.columns.unpacked(self.files)

    def delete(self) -> None:
        for file in self.files:
            file.unlink(missing_ok=True)


class Exchange:
    """For one step."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, runner: Runner, folder: Path) -> None:
        self._connection, self._runner, self._folder = connection, runner, folder
        self._interim: list[Stored] = []

    def columns(self, relation: Relation) -> Columns:
        query = relation.query
        for each in relation.inputs:
            query = query.replace(each.name, f"({each.columns.no_rows()})")
        return Columns.of(self._connection, query)

    def stored(self, relation: Relation) -> Stored:
        if not (relation.spread or relation.files):  # Constants, or tables that are known to be empty.
            return self._written_here(relation.query)
        columns = self.columns(relation)
        return Stored(columns, [part for part in self._runner.run(relation, columns, self._folder) if part.rows])

    def interim(self, relation: Relation) -> Stored:
        """Stored until the step ends."""
        self._interim.append(stored := self.stored(relation))
        return stored

    def handed_over(self, query: str) -> Stored:
        """A table that the worker made, where executors can read it."""
        self._interim.append(stored := self._written_here(query))
        return stored

    def whole(self, relation: Relation) -> Relation:
        """Worked out once, so that all who read it see the same rows."""
        stored = self.interim(relation)
        return Relation(stored.query, files=frozenset(stored.files), rows=stored.rows)

    def by(self, keys: list[str], relation: Relation, *, to_all: str | None = None) -> Relation:
        """Rows with equal keys in one task. With no keys, that is all of them."""
        if not keys:
            return self.whole(relation) if relation.spread else relation
        return reading(Shuffle(self.columns(relation), relation, keys, to_all), relation.rows)

    def clear(self) -> None:
        for stored in self._interim:
            stored.delete()

    def _written_here(self, query: str) -> Stored:
        columns = Columns.of(self._connection, query)
        part = write_part(self._connection, columns.packed(query), self._folder / f"{uuid.uuid4().hex}.parquet")
        return Stored(columns, [part] if part.rows else [])


def reading(source: Share | Shuffle, rows: int) -> Relation:
    return Relation(f"FROM {source.name}", (source,), rows=rows)
