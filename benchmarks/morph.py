"""Morph-KGC, in an environment of its own and with its default settings, mapping the same rows to the same quads."""

from pathlib import Path

from benchmarks.dataset import BASE, FACTS
from benchmarks.measure import Measurement, measure

_XSD = {"datetime": "dateTime"}


def materialize(python: Path, rows: Path, out: Path, day: str) -> Measurement:
    rules, settings = out.with_name("rules.ttl"), out.with_name("morph.ini")
    rules.write_text(_rules(rows, day))
    # Without `None` among its missing values, it writes a Parquet NULL as that word.
    options = f"output_file={out}\noutput_format=N-QUADS\nna_values=,nan,None"
    settings.write_text(f"[CONFIGURATION]\n{options}\n[crm]\nmappings={rules}\n")
    return measure(python, "-m", "morph_kgc", settings)


def _rules(rows: Path, day: str) -> str:
    def object_map(column: str, datatype: str | None) -> str:
        if datatype == "reference":
            return f'rml:template "{BASE}record/crm/{{{column}}}"'
        kind = "rml:termType rml:IRI" if datatype == "uri" else f"rml:datatype xsd:{_XSD.get(datatype, datatype)}"
        return f'rml:reference "{column}"' + (f"; {kind}" if datatype else "")

    facts = "".join(
        f"; rml:predicateObjectMap [ rml:predicate schema:{predicate};"
        f" rml:objectMap [ {object_map(column, datatype)} ] ]\n"
        for column, (predicate, datatype, _) in FACTS.items()
    )
    return f"""
        @prefix rml: <http://w3id.org/rml/> .
        @prefix schema: <https://schema.org/> .
        @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
        <{BASE}rules> a rml:TriplesMap;
            rml:logicalSource [ rml:source "{rows}" ];
            rml:subjectMap [ rml:template "{BASE}record/crm/{{id}}"; rml:graph <{BASE}graph/source/crm/{day}> ]
            {facts} .
    """
