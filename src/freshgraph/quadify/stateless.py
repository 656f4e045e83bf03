"""One file to N-Quads in its dated graph, with no project and no ledger."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

from freshgraph import progress
from freshgraph.compiler.dated import Objects, by_subject, dated_objects, record_iri
from freshgraph.compiler.keys import keyed_rows
from freshgraph.compiler.names import term
from freshgraph.compiler.rendering import Rendering
from freshgraph.compiler.terms import TermColumn, term_columns
from freshgraph.compiler.validity import WITHDRAWN, delete_signal
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import Engine, open_engine
from freshgraph.engine.sql import Sql, any_of, joined, sql
from freshgraph.extract.request import Request
from freshgraph.extract.source import read_source, scanning
from freshgraph.quadify.lines import Lines
from freshgraph.quadify.point_zero import warn_of_point_zero
from freshgraph.quadify.screen import faults_query, screen
from freshgraph.results import FileResult, describe_fault

log = logging.getLogger(__name__)
MAX_LISTED = 100


def file_request(mapping: Mapping, file: Path, day: date) -> Request:
    if text := mapping.extract.text:
        text = text.model_copy(update={"path": str(file), "conn_id": None, "table": None, "query": None})
    source = {"path": str(file), "mode": "snapshot", "text": text} | dict.fromkeys(
        ("conn_id", "table", "query", "callable")
    )
    return Request(
        mapping.model_copy(update={"extract": mapping.extract.model_copy(update=source)}), Path.cwd(), (day,)
    )


def write_quads(request: Request, out: BinaryIO, base: str) -> FileResult:
    """Into the graph of the request's day."""
    mapping, day = request.mapping, request.days[-1]
    rendering = Rendering(base=base, mapping=mapping, entities={})
    with open_engine() as engine, scanning(request), ThreadPoolExecutor(1) as writer:
        # Arrow takes as long to import as a large Parquet file takes to screen, so do both at once.
        writer.submit(import_module, "pyarrow.compute")
        with progress.step("Reading rows"):
            read_source(engine, request)
            engine.view("batch", keyed_rows(mapping))
            set_aside = screen(engine, mapping, by_version=False)
            warn_of_point_zero(engine, mapping, Sql("source_rows"))
        records, unfit = _Rows(engine, rendering, day, out, writer).write_good_rows()
        if set_aside or unfit:
            for fault in engine.rows(faults_query(rendering.terms, MAX_LISTED)):
                log.warning("%s", describe_fault(*fault))
            log.warning("%d row(s) were left out, and %d lack a cell that did not fit.", set_aside, unfit)
    return FileResult(records=records, rejected=set_aside + unfit)


class _Rows:
    def __init__(self, engine: Engine, rendering: Rendering, day: date, out: BinaryIO, writer: Executor) -> None:
        self.engine, self.rendering = engine, rendering
        self.subjects = by_subject(rendering, _objects(rendering), record_iri(rendering))
        self.facts = [(nth, each) for nth, own in enumerate(self.subjects.values()) for each in _one_per_predicate(own)]
        end = f"<{rendering.names.dated_graphs(rendering.mapping.source_name)}{day}> .\n"
        placed = enumerate(self.facts, 1 + len(self.subjects))
        self.lines = Lines(engine, [(1 + nth, each.predicate, at, end) for at, (nth, each) in placed], out, writer)

    def write_good_rows(self) -> tuple[int, int]:
        """Returns the number of records, and of those with a cell that did not fit."""
        unfit = 0
        with progress.counted("Writing records") as count:
            rest = self._write_plain_rows(count)
            for batch in self._batches(self.rendering.terms, rest) if rest else ():
                unfit += batch.num_rows - batch.column(0).null_count
                self._queue(batch, count)
            self.lines.finish()
        return count.done, unfit

    def _write_plain_rows(self, count: progress.Advance) -> Sql | None:
        """Returns the others, if there are any."""
        import pyarrow as pa

        others = []
        for nth, batch in enumerate(self._batches(self.rendering.plain_terms, Sql("good"))):
            if (keys := batch.column(0)).null_count < batch.num_rows / 2 and not nth:
                return Sql("good")
            if keys.null_count < batch.num_rows:
                others.append(keys.drop_null())
            self._queue(batch.filter(keys.is_null()) if keys.null_count < batch.num_rows else batch, count)
        if not others:
            return None
        self.engine.load("not_plain", {"_key": pa.chunked_array(others)})
        return Sql("good SEMI JOIN not_plain USING (_key)")

    def _batches(self, terms: list[TermColumn], rows: Sql) -> Iterator[Any]:
        """The key of a row with a term that does not fit, then the subjects, then each predicate's objects."""
        columns = (sql("CASE WHEN $terms <> '' THEN $terms END", terms=each.terms) for _, each in self.facts)
        query = sql(
            "SELECT CASE WHEN $unfit THEN _key END, $names, $columns"
            " FROM (SELECT *, $subjects, $signal AS _gone FROM (SELECT _key, 'row' AS _state, $terms FROM $rows))",
            unfit=any_of(f"{each.name} IS NULL" for each in terms),
            names=joined(f"s{nth}" for nth in range(len(self.subjects))),
            subjects=joined(f"{subject} AS s{nth}" for nth, subject in enumerate(self.subjects)),
            signal=delete_signal(self.rendering),
            columns=joined(columns),
            terms=term_columns(terms),
            rows=rows,
        )
        return self.engine.stream(query, self.lines.batch_rows)

    def _queue(self, batch: Any, count: progress.Advance) -> None:
        self.lines.queue(batch)
        count(batch.num_rows)


def _objects(rendering: Rendering) -> list[Objects]:
    objects = dated_objects(rendering)
    if not rendering.mapping.deletes.columns:
        return objects
    live = [replace(each, terms=Sql(f"if(_gone = '', {each.terms}, '')")) for each in objects]
    return [*live, Objects(term("fg:withdrawn"), WITHDRAWN)]


def _one_per_predicate(objects: list[Objects]) -> Iterator[Objects]:
    for predicate, group in groupby(sorted(objects, key=lambda o: o.predicate), lambda o: o.predicate):
        terms = [each.terms for each in group]
        united = Sql(f"set_text(string_split(concat_ws(chr(10), {joined(terms)}), chr(10)))")
        yield Objects(predicate, united if terms[1:] else terms[0])
