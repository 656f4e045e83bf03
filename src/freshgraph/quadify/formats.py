"""Quads in the other syntaxes of RDF, written by Oxigraph from our N-Quads."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from freshgraph import progress
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql
from freshgraph.quadify.nquads import as_file, nquads
from freshgraph.results import Syntax


def write_rdf(
    engine: Engine,
    parts: Iterable[Sql],
    out: BinaryIO,
    syntax: Syntax,
    prefixes: dict[str, str],
    count: progress.Advance,
) -> None:
    """Turtle has no graphs, so it gets `current` alone."""

    def buffers() -> Iterator[memoryview]:
        for quads in parts:
            if syntax == "turtle":
                quads = Sql(f"SELECT * REPLACE ('' AS graph) FROM ({quads}) WHERE part = 'current'")
            yield from nquads(engine, quads, count, grouped=syntax != "nquads")

    if syntax == "nquads":
        for buffer in buffers():
            out.write(buffer)
        return
    import pyoxigraph as ox

    written = {"trig": ox.RdfFormat.TRIG, "turtle": ox.RdfFormat.TURTLE, "jsonld": ox.RdfFormat.JSON_LD}[syntax]
    ox.serialize(ox.parse(as_file(buffers()), ox.RdfFormat.N_QUADS, lenient=True), out, written, prefixes=prefixes)
