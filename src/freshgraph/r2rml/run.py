"""An R2RML mapping and a database to N-Quads, with no project and no ledger."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from freshgraph import progress
from freshgraph.engine.duck import Engine, open_engine
from freshgraph.engine.sql import Sql, all_of, joined, sql
from freshgraph.errors import SourceError
from freshgraph.extract.database import connected
from freshgraph.quadify.lines import Lines, Part, Pattern
from freshgraph.r2rml.model import Reference, Statement, Table, TermMap, TriplesMap
from freshgraph.r2rml.parse import DEFAULT_GRAPH, read_r2rml
from freshgraph.r2rml.tables import LogicalTable
from freshgraph.r2rml.terms import term_of
from freshgraph.results import FileResult


def write_quads(mapping: Path, conn_id: str, out: BinaryIO, base: str) -> FileResult:
    maps = read_r2rml(mapping, base)
    with open_engine() as engine, ThreadPoolExecutor(1) as writer:
        tables: dict[Table, LogicalTable] = {}
        with progress.counted("Reading rows") as count:
            for nth, (table, (name, columns)) in enumerate(_columns_by_table(maps).items()):
                place = f"{mapping}, triples map {name}"
                with connected(conn_id, place, "Check the connection, and this map's rr:logicalTable.") as dialect:
                    tables[table] = LogicalTable(dialect, table, place)
                    tables[table].load(engine, f"logical_{nth}", columns, count)
        with progress.step("Writing quads", len(maps)) as advance:
            for each in maps.values():
                _Map(engine, each, maps, tables, base).write(out, writer, f"{mapping}, triples map {each.name}")
                advance(1)
    return FileResult(records=count.done, rejected=0)


def _columns_by_table(maps: dict[str, TriplesMap]) -> dict[Table, tuple[str, list[str]]]:
    """So that a table is read once. With each goes the name of the first map that reads it."""
    used = {each.table: (each.name, list[str]()) for each in reversed(maps.values())}
    for each in maps.values():
        columns = used[each.table][1]
        columns += each.subject.columns
        for statement in each.statements:
            columns += (column for spec in (statement.predicate, *statement.graphs) for column in spec.columns)
            if isinstance(reference := statement.object, Reference):
                columns += (child for child, _ in reference.joins)
                used[maps[reference.parent].table][1].extend(parent for _, parent in reference.joins)
            else:
                columns += reference.columns
    return used


@dataclass(frozen=True)
class _Made:
    """What a term comes from."""

    spec: TermMap
    cells: list[Sql]


class _Map:
    def __init__(
        self, engine: Engine, own: TriplesMap, maps: dict[str, TriplesMap], tables: dict[Table, LogicalTable], base: str
    ) -> None:
        self.engine, self.own, self.maps, self.tables, self.base = engine, own, maps, tables, base

    def write(self, out: BinaryIO, writer: Executor, place: str) -> None:
        for statements, rows, may_repeat in self._passes():
            terms: dict[Sql, _Made] = {}
            patterns = [each for statement in statements for each in self._patterns(statement, terms)]
            wrong = joined((f"WHEN t{nth} = '' THEN {nth}" for nth in range(len(terms))), " ")
            query = sql(
                "SELECT *, CASE $wrong END FROM (SELECT $distinct $terms FROM $rows) WHERE t0 IS NOT NULL",
                wrong=wrong,
                distinct=Sql("DISTINCT" if may_repeat else ""),
                terms=joined(f"{term} AS t{nth}" for nth, term in enumerate(terms)),
                rows=rows,
            )
            lines = Lines(self.engine, list(dict.fromkeys(patterns)), out, writer)
            if (nth := self._stream(query, lines)) is not None:
                raise self._data_error(place, rows, *list(terms.items())[nth])

    def _stream(self, query: Sql, lines: Lines) -> int | None:
        """Stops at a term that is in error, and returns its position."""
        with closing(self.engine.stream(query, lines.batch_rows)) as batches:
            for batch in batches:
                if (errors := batch.columns[-1]).null_count < batch.num_rows:
                    return int(errors.drop_null()[0].as_py())
                lines.queue(batch)
        lines.finish()
        return None

    def _passes(self) -> Iterator[tuple[list[Statement], Sql, bool]]:
        """Statements that one query can give, its rows, and whether two of those can give the same quad."""
        own, rows = self.own, Sql(f"{self._relation(self.own)} AS child")
        key = joined((f"{self.tables[own.table].cell(column)}.text" for column in own.subject.columns), empty="true")
        repeats = bool(self.engine.rows(f"SELECT 1 FROM {rows} GROUP BY hash({key}) HAVING count(*) > 1 LIMIT 1"))
        by_join: dict[Reference | None, list[Statement]] = defaultdict(list)
        for each in own.statements:
            by_join[each.object if isinstance(each.object, Reference) and each.object.joins else None].append(each)
        for reference, statements in by_join.items():
            if reference or repeats:
                yield from (([each], self._joined(rows, reference), True) for each in statements)
            else:
                yield statements, rows, False

    def _joined(self, rows: Sql, reference: Reference | None) -> Sql:
        if not reference:
            return rows
        parent = self.maps[reference.parent]
        ours, theirs = self.tables[self.own.table], self.tables[parent.table]
        equal = (f"{ours.cell(a, 'child')}.text = {theirs.cell(b, 'parent')}.text" for a, b in reference.joins)
        return Sql(f"{rows} JOIN {self._relation(parent)} AS parent ON {all_of(equal)}")

    def _patterns(self, statement: Statement, terms: dict[Sql, _Made]) -> Iterator[Pattern]:
        """Adds to `terms` those that are not constant, the subject first."""

        def column(spec: TermMap, of: TriplesMap = self.own, side: str = "child", around: str = "$term") -> int:
            cell_for = partial(self.tables[of.table].cell, of=side)
            term = sql(around, term=term_of(spec, cell_for, self.base))
            terms.setdefault(term, _Made(spec, list(map(cell_for, spec.columns))))
            return list(terms).index(term)

        def part(spec: TermMap, of: TriplesMap = self.own, side: str = "child") -> Part:
            return spec.constant or column(spec, of, side)

        subject = column(self.own.subject)
        if isinstance(said := statement.object, Reference):
            parent = self.maps[said.parent]
            start = (
                subject,
                part(statement.predicate),
                part(parent.subject, parent, "parent" if said.joins else "child"),
            )
        else:
            start = subject, part(statement.predicate), part(said)
        if not statement.graphs:
            yield *start, ".\n"
        for graph in statement.graphs:
            if graph.constant:
                yield *start, ".\n" if graph.constant == DEFAULT_GRAPH else f"{graph.constant} .\n"
            else:
                yield *start, column(graph, around=f"replace($term, '{DEFAULT_GRAPH}', ' ')"), ".\n"

    def _relation(self, of: TriplesMap) -> str:
        return f"logical_{list(self.tables).index(of.table)}"

    def _data_error(self, place: str, rows: Sql, term: Sql, made: _Made) -> SourceError:
        texts = joined(f"{cell}.text" for cell in made.cells)
        [values] = self.engine.rows(Sql(f"SELECT {texts} FROM {rows} WHERE {term} = '' LIMIT 1"))
        spec, shown = made.spec, ", ".join(repr(value[:60]) for value in values)
        wanted = "a valid IRI" if spec.kind == "IRI" else f"a literal of <{spec.datatype}>" if spec.datatype else "text"
        remedy = (
            "An rr:template encodes what an IRI cannot hold." if spec.kind == "IRI" else "Or cast it in rr:sqlQuery."
        )
        return SourceError(
            f"{place}: {shown} in {' and '.join(spec.columns)} does not give {wanted}. "
            f"R2RML allows no output then. Mend the row. {remedy}"
        )
