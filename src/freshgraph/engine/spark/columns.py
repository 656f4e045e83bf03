"""A relation's columns, and how they pass through Parquet without changing type."""

import re
from dataclasses import dataclass
from pathlib import Path

import duckdb

from freshgraph.engine.duck import exact_name
from freshgraph.engine.sql import Sql, identifier, joined, sql

_AS_TEXT = re.compile(r"\b(U?HUGEINT|INTERVAL)(?=[,)\[]|$)")
"""Parquet would round a wide integer to a double and an interval to milliseconds, and has no negative intervals."""


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    types: tuple[str, ...]

    @classmethod
    def of(cls, connection: duckdb.DuckDBPyConnection, query: str) -> Columns:
        bound = connection.sql(query)
        return cls(tuple(bound.columns), tuple(map(str, bound.types)))

    def no_rows(self) -> Sql:
        return Sql(f"SELECT {self._typed(['NULL'] * len(self.names))} WHERE false")

    def packed(self, query: str, more: str = "") -> Sql:
        """The query's rows as they are written. Columns go by place, since names may repeat."""
        types = (_AS_TEXT.sub("VARCHAR", each) for each in self.types)
        cells = joined(f"CAST(#{place + 1} AS {each}) AS p{place}" for place, each in enumerate(types))
        return Sql(f"SELECT {cells}{more} FROM ({query})")

    def unpacked(self, files: list[Path], *, in_order: bool = False) -> Sql:
        if not files:
            return self.no_rows()
        scan = sql("read_parquet($files, hive_partitioning = false)", files=list(map(exact_name, files)))
        cells = self._typed([f"p{place}" for place in range(len(self.names))])
        return Sql(f"SELECT {cells} FROM {scan}{' ORDER BY file_row_number' if in_order else ''}")

    def _typed(self, values: list[str]) -> Sql:
        columns = zip(values, self.types, self.names, strict=True)
        return joined(f"CAST({value} AS {kind}) AS {identifier(name)}" for value, kind, name in columns)
