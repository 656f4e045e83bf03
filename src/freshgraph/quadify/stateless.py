"""One file to N-Quads in its dated graph, with no project and no ledger."""

import logging
from collections.abc import Iterator
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from freshgraph import progress
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import open_engine, text_bytes
from freshgraph.engine.sql import Sql, any_of, joined, sql
from freshgraph.extract.cells import cell_column
from freshgraph.extract.request import Request
from freshgraph.extract.source import read_source, scanning
from freshgraph.quadify.dated import Objects, iri_of, record_objects
from freshgraph.quadify.keys import keyed_rows
from freshgraph.quadify.rendering import Rendering
from freshgraph.quadify.screen import screen
from freshgraph.quadify.terms import TermColumn, term_columns
from freshgraph.results import FileResult, describe_fault

log = logging.getLogger(__name__)
MEMORY = 500_000_000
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
    with open_engine(MEMORY) as engine, scanning(request):
        with progress.step(f"Reading {file.name}"):
            read_source(engine, request)
            engine.view("batch", keyed_rows(mapping))
            set_aside = screen(engine, mapping, by_version=False)
        records = unfit = 0
        with progress.step("Writing records") as advance:
            for batch in engine.stream(_lines(rendering, day), rows=max(64, 24_000 // len(rendering.terms))):
                out.write(text_bytes(batch.column(0)))
                records += batch.num_rows
                unfit += batch.column(1).true_count
                advance(batch.num_rows)
        if set_aside or unfit:
            for fault in engine.rows(faults_query(rendering.terms, MAX_LISTED)):
                log.warning("%s", describe_fault(*fault))
            log.warning("%d row(s) were left out, and %d lack a cell that did not fit.", set_aside, unfit)
    return FileResult(records=records, rejected=set_aside + unfit)


def _lines(rendering: Rendering, day: date) -> Sql:
    """For each record, all its lines as one text, and whether a cell did not fit."""
    source = rendering.mapping.source_name
    end = f" <{rendering.names.dated_graphs(source)}{day}> .\n"
    # All pieces go into one concat, since each nested one would copy the whole output again.
    lines = (
        sql(
            "if($terms <> '', record, NULL), if($terms <> '', $p, NULL),"
            " if(contains($terms, chr(10)), replace($terms, chr(10), $end || record || $p), $terms),"
            " if($terms <> '', $end, NULL)",
            terms=each.terms,
            p=f" {each.predicate} ",
            end=end,
        )
        for each in _one_per_predicate(record_objects(rendering))
    )
    return sql(
        "SELECT concat($lines), $unfit FROM (SELECT $record AS record, $terms FROM good)",
        lines=joined(lines),
        unfit=any_of(f"{term.name} IS NULL" for term in rendering.terms),
        record=iri_of(rendering.names.records(source), Sql("_key")),
        terms=term_columns(rendering.terms),
    )


def _one_per_predicate(objects: list[Objects]) -> Iterator[Objects]:
    for predicate, group in groupby(sorted(objects, key=lambda o: o.predicate), lambda o: o.predicate):
        terms = [each.terms for each in group]
        united = Sql(f"set_text(string_split(concat_ws(chr(10), {joined(terms)}), chr(10)))")
        yield Objects(predicate, united if terms[1:] else terms[0])


def faults_query(terms: list[TermColumn], limit: int) -> Sql:
    """The first faults of the screened batch, as (place, row, column, value, cause)."""
    cells = (
        sql(
            "SELECT _place, _row, $column, $cell.text, $cause FROM good WHERE $term IS NULL",
            column=term.column,
            cell=cell_column(term.column),
            cause=term.misfit,
            term=term.expression,
        )
        for term in terms
    )
    rows = "SELECT DISTINCT _place, _row, NULL, NULL, _fault FROM set_aside"
    return Sql(f"FROM ({joined([*cells, rows], ' UNION ALL ')}) ORDER BY ALL LIMIT {limit}")
