"""One file to N-Quads in its dated graph, with no project and no ledger."""

import logging
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from freshgraph import progress
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import Engine, open_engine, text_bytes
from freshgraph.engine.sql import Sql, any_of, joined, sql
from freshgraph.extract.request import Request
from freshgraph.extract.source import read_source, scanning
from freshgraph.quadify.dated import Objects, by_subject, dated_objects, record_iri
from freshgraph.quadify.facts import WITHDRAWN
from freshgraph.quadify.keys import keyed_rows
from freshgraph.quadify.names import term
from freshgraph.quadify.rendering import Rendering
from freshgraph.quadify.screen import faults_query, screen
from freshgraph.quadify.terms import term_columns
from freshgraph.quadify.validity import delete_signal
from freshgraph.results import FileResult, describe_fault

log = logging.getLogger(__name__)
MEMORY = 500_000_000
BATCH_CELLS = 90_000
QUEUED_BYTES = 64_000_000
MAX_LISTED = 100


def write_quads(mapping: Mapping, file: Path, out: BinaryIO, day: date, base: str) -> FileResult:
    source = {
        "path": str(file),
        "conn_id": None,
        "table": None,
        "query": None,
        "callable": None,
        "mode": "snapshot",
    }
    mapping = mapping.model_copy(update={"extract": mapping.extract.model_copy(update=source)})
    rendering = Rendering(base=base, mapping=mapping, entities={})
    request = Request(mapping, Path.cwd(), (day,))
    with open_engine(MEMORY) as engine, scanning(request), ThreadPoolExecutor(1) as writer:
        # Arrow takes as long to import as a large Parquet file takes to screen, so do both at once.
        writer.submit(import_module, "pyarrow.compute")
        with progress.step(f"Reading {file.name}"):
            read_source(engine, request)
            engine.view("batch", keyed_rows(mapping))
            set_aside = screen(engine, mapping, by_version=False)
        records, unfit = _write_good_rows(engine, rendering, day, out, writer)
        if set_aside or unfit:
            for fault in engine.rows(faults_query(rendering.terms, MAX_LISTED)):
                log.warning("%s", describe_fault(*fault))
            log.warning("%d row(s) were left out, and %d lack a cell that did not fit.", set_aside, unfit)
    return FileResult(records=records, rejected=set_aside + unfit)


def _write_good_rows(
    engine: Engine, rendering: Rendering, day: date, out: BinaryIO, writer: Executor
) -> tuple[int, int]:
    """Returns the number of records, and of those with a cell that did not fit.

    SQL makes the terms and Arrow joins them into lines: lines made in SQL are copied twice more on their way out.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    source = rendering.mapping.source_name
    subjects = by_subject(rendering, _objects(rendering), record_iri(rendering))
    facts = [(nth, each) for nth, own in enumerate(subjects.values()) for each in _one_per_predicate(own)]
    end = f"<{rendering.names.dated_graphs(source)}{day}> .\n"
    # A set's members are on lines of their own already, and only need what goes between them.
    columns = (
        sql(
            "CASE WHEN contains($terms, chr(10)) THEN replace($terms, chr(10), $end || $subject || $predicate)"
            " WHEN $terms <> '' THEN $terms END",
            terms=each.terms,
            end=f" {end}",
            subject=Sql(f"s{nth}"),
            predicate=f" {each.predicate} ",
        )
        for nth, each in facts
    )
    query = sql(
        "SELECT $unfit, $names, $columns"
        " FROM (SELECT *, $subjects, $signal AS _gone FROM (SELECT _key, 'row' AS _state, $terms FROM good))",
        unfit=any_of(f"{each.name} IS NULL" for each in rendering.terms),
        names=joined(f"s{nth}" for nth in range(len(subjects))),
        subjects=joined(f"{subject} AS s{nth}" for nth, subject in enumerate(subjects)),
        signal=delete_signal(rendering),
        columns=joined(columns),
        terms=term_columns(rendering.terms),
    )
    # From DuckDB, since making even one Arrow value in Python imports pandas.
    constants = sql("SELECT unnest($texts)", texts=[end, " ", *(each.predicate for _, each in facts)])
    graph, space, *predicates = (text for batch in engine.stream(constants) for text in batch.column(0))

    def write(batch: pa.RecordBatch) -> None:
        for (nth, _), predicate, terms in zip(facts, predicates, batch.columns[1 + len(subjects) :], strict=True):
            lines = pc.binary_join_element_wise(batch.column(1 + nth), predicate, terms, graph, space)
            out.write(text_bytes(lines))

    unfit = 0
    with progress.counted("Writing records") as count:
        writing: deque[Future[None]] = deque()
        for batch in engine.stream(query, rows=max(BATCH_CELLS // len(facts), 512)):
            writing.append(writer.submit(write, batch))
            if len(writing) * batch.nbytes > QUEUED_BYTES:
                writing.popleft().result()
            unfit += batch.column(0).true_count
            count(batch.num_rows)
        for each in writing:
            each.result()
    return count.done, unfit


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
