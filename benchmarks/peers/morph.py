"""Morph-KGC, in an environment of its own and with its default settings, mapping the same rows to the same quads."""

from pathlib import Path

from benchmarks.dataset import BASE
from benchmarks.measure import Measurement, measure
from benchmarks.shapes import Shape

_XSD = {"datetime": "dateTime"}


def materialize(python: Path, shape: Shape, rows: Path, out: Path, day: str) -> Measurement:
    (rules := out.with_name("rules.ttl")).write_text(_rules(shape, rows, day))
    return run_rules(python, rules, out)


def run_rules(python: Path, rules: Path, out: Path, database: str = "") -> Measurement:
    # Without `None` among its missing values, it writes a Parquet NULL as that word.
    options = f"output_file={out}\noutput_format=N-QUADS\nna_values=,nan,None"
    source = f"mappings={rules}\n" + (f"db_url={database}\n" if database else "")
    (settings := out.with_name("morph.ini")).write_text(f"[CONFIGURATION]\n{options}\n[crm]\n{source}")
    return measure(python, "-m", "morph_kgc", settings)


def _rules(shape: Shape, rows: Path, day: str) -> str:
    def object_map(column: str, datatype: str | None) -> str:
        if datatype == "reference":
            return f'rml:template "{BASE}record/crm/{{{column}}}"'
        kind = "rml:termType rml:IRI" if datatype == "uri" else f"rml:datatype xsd:{_XSD.get(datatype, datatype)}"
        return f'rml:reference "{column}"' + (f"; {kind}" if datatype not in (None, "set") else "")

    def triples_map(name: str, source: str, columns: list[str]) -> str:
        facts = "".join(
            f"; rml:predicateObjectMap [ rml:predicate schema:{predicate};"
            f" rml:objectMap [ {object_map(column, datatype)} ] ]\n"
            for column, (predicate, datatype, _) in shape.facts.items()
            if column in columns
        )
        key = "/".join(f"{{{column}}}" for column in shape.key)
        return f"""
            <{BASE}rules/{name}> a rml:TriplesMap;
                rml:logicalSource [ {source} ];
                rml:subjectMap [ rml:template "{BASE}record/crm/{key}"; rml:graph <{BASE}graph/source/crm/{day}> ]
                {facts} .
        """

    sets = [column for column, (_, datatype, _) in shape.facts.items() if datatype == "set"]
    maps = [triples_map("row", f'rml:source "{rows}"', [column for column in shape.facts if column not in sets])]
    # An RML view is its way to reach the members of a list.
    for column in sets:
        view = f"SELECT {', '.join(shape.key)}, unnest({column}) AS {column} FROM '{rows}'"
        maps.append(triples_map(column, f'rml:query "{view}"', [column]))
    return f"""
        @prefix rml: <http://w3id.org/rml/> .
        @prefix schema: <https://schema.org/> .
        @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
        {"".join(maps)}
    """
