"""Logical tables in a database: their columns by SQL's rules for names, and their rows as cells."""

from collections.abc import Iterable
from typing import Any

from freshgraph.compiler.cells import CELL, Kind, cell
from freshgraph.config.model import suggest
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.errors import SourceError
from freshgraph.extract.collector import BATCH_CELLS, arriving
from freshgraph.extract.database import describe, fetch, from_clause
from freshgraph.extract.dialects import Dialect, Postgres, Snowflake
from freshgraph.progress import Advance
from freshgraph.r2rml.model import Table

_POSTGRES_NUMERIC = 1700


class LogicalTable:
    def __init__(self, dialect: Dialect, table: Table, place: str) -> None:
        self.dialect, self.table, self.place = dialect, table, place
        name = (table.name or "").replace("`", '"')
        self.source = from_clause(dialect, place, table=name, query=table.query)
        self.description = describe(dialect, self.source)
        self.names = dialect.header(self.description)
        if twice := next((name for name in self.names if self.names.count(name) > 1), None):
            raise SourceError(f'{place}: two columns are called "{twice}". Give one another name with AS.')

    def position(self, written: str) -> int:
        """A name in quotes is exact. One without is folded as SQL does, or is a query's own spelling."""
        if written[0] in '"`' and written[-1] == written[0]:
            spellings = [written[1:-1].replace(written[0] * 2, written[0])]
        elif isinstance(self.dialect, Postgres | Snowflake):
            spellings = [*([written] if self.table.query else []), written.upper(), written.lower()]
        else:
            spellings = [written, *(name for name in self.names if name.lower() == written.lower())]
        if found := next((name for name in spellings if name in self.names), None):
            return self.names.index(found)
        listed = suggest(written.strip('"'), self.names, "Columns found")
        raise SourceError(f"{self.place}: there is no column {written}. {listed} Mixed case needs quotes.")

    def cell(self, written: str, of: str = "") -> Sql:
        return Sql(f"{of}{'.' * bool(of)}c{self.position(written)}")

    def load(self, engine: Engine, name: str, columns: Iterable[str], advance: Advance) -> None:
        """Leaves these columns' cells as the table `name`. Unlike in a mapping of ours, empty text is a value."""
        wanted = sorted(set(map(self.position, columns))) or [0]
        engine.table(name, f"SELECT {joined(f'CAST(NULL AS {CELL}) AS c{each}' for each in wanted)} WHERE false")
        statement = f"SELECT {joined(self.dialect.quoted(self.names[each]) for each in wanted)} FROM {self.source}"
        types, size = [self.description[each][1] for each in wanted], BATCH_CELLS // len(wanted) + 1
        for values in fetch(self.dialect, statement, [], types, size, self.place, [self.names[n] for n in wanted]):
            with arriving(engine, self.place, values, keep_empty=True) as cells:
                typed = map(self._as_declared, cells, types, strict=True)
                advance(engine.value(f"INSERT INTO {name} SELECT {joined(typed)} FROM arriving"))

    def _as_declared(self, made: Sql, type_code: Any) -> Sql:
        """A whole number in a NUMERIC column is a decimal all the same."""
        if not (isinstance(self.dialect, Postgres) and type_code == _POSTGRES_NUMERIC):
            return made
        kind = Sql(f"if(made.kind = {Kind.INTEGER:d}, {Kind.DECIMAL:d}, made.kind)")
        return sql("list_transform([$made], lambda made: $cell)[1]", made=made, cell=cell(Sql("made.text"), kind))
