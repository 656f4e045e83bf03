"""The part of the Python API that needs no project."""

import datetime
from pathlib import Path

from freshgraph.api.arguments import Day, as_base, as_date
from freshgraph.config.document import read_document
from freshgraph.config.mapping import parse_mapping
from freshgraph.config.parts import with_parts
from freshgraph.output import Location, Output, opened
from freshgraph.results import FileResult

DEFAULT_BASE = "https://kg.example.com/"


def quadify_file(
    mapping: Location, file: Location, out: Output, *, date: Day | None = None, base: str = DEFAULT_BASE
) -> FileResult:
    """Write a file's rows as N-Quads in the dated graph of `date`, by default today. No state is kept."""
    from freshgraph.quadify.stateless import file_request, write_quads

    mappings = [parse_mapping(document, {}) for document in with_parts(read_document(Path(mapping)))]
    base, day = as_base(base), as_date(date) if date else datetime.datetime.now(datetime.UTC).date()
    with opened(out, inputs=(file, mapping)) as stream:
        results = [write_quads(file_request(each, Path(file), day), stream, base) for each in mappings]
    return FileResult(sum(each.records for each in results), sum(each.rejected for each in results))


def quadify_r2rml(mapping: Location, conn_id: str, out: Output, *, base: str = DEFAULT_BASE) -> FileResult:
    """Run an R2RML mapping against an Airflow connection. `base` goes before relative IRIs."""
    from freshgraph.r2rml.run import write_quads

    with opened(out, inputs=(mapping,)) as stream:
        return write_quads(Path(mapping), conn_id, stream, as_base(base))
