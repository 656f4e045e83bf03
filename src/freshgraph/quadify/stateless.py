"""One file to N-Quads in its dated graph, with no project and no ledger."""

import logging
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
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
from freshgraph.quadify.dated import Objects, iri_of, record_objects
from freshgraph.quadify.keys import keyed_rows
from freshgraph.quadify.rendering import Rendering
from freshgraph.quadify.screen import faults_query, screen
from freshgraph.quadify.terms import term_columns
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
    objects = list(_one_per_predicate(record_objects(rendering)))
    end = f"<{rendering.names.dated_graphs(source)}{day}> .\n"
    # A set's members are on lines of their own already, and only need what goes between them.
    columns = (
        sql(
            "CASE WHEN contains($terms, chr(10)) THEN replace($terms, chr(10), $end || record || $predicate)"
            " WHEN $terms <> '' THEN $terms END",
            terms=each.terms,
            end=f" {end}",
            predicate=f" {each.predicate} ",
        )
        for each in objects
    )
    query = sql(
        "SELECT $unfit, record, $columns FROM (SELECT $record AS record, $terms FROM good)",
        unfit=any_of(f"{term.name} IS NULL" for term in rendering.terms),
        columns=joined(columns),
        record=iri_of(rendering.names.records(source), Sql("_key")),
        terms=term_columns(rendering.terms),
    )
    # From DuckDB, since making even one Arrow value in Python imports pandas.
    constants = sql("SELECT unnest($texts)", texts=[end, " ", *(each.predicate for each in objects)])
    graph, space, *predicates = (text for batch in engine.stream(constants) for text in batch.column(0))

    def write(batch: pa.RecordBatch) -> None:
        for predicate, terms in zip(predicates, batch.columns[2:], strict=True):
            lines = pc.binary_join_element_wise(batch.column(1), predicate, terms, graph, space)
            out.write(text_bytes(lines))

    unfit = 0
    with progress.counted("Writing records") as count:
        writing: deque[Future[None]] = deque()
        for batch in engine.stream(query, rows=max(BATCH_CELLS // len(objects), 512)):
            writing.append(writer.submit(write, batch))
            if len(writing) * batch.nbytes > QUEUED_BYTES:
                writing.popleft().result()
            unfit += batch.column(0).true_count
            count(batch.num_rows)
        for each in writing:
            each.result()
    return count.done, unfit


def _one_per_predicate(objects: list[Objects]) -> Iterator[Objects]:
    for predicate, group in groupby(sorted(objects, key=lambda o: o.predicate), lambda o: o.predicate):
        terms = [each.terms for each in group]
        united = Sql(f"set_text(string_split(concat_ws(chr(10), {joined(terms)}), chr(10)))")
        yield Objects(predicate, united if terms[1:] else terms[0])
