"""Term maps as SQL. Each gives an N-Triples term, NULL where a column is NULL, and '' for a data error."""

import re
from collections.abc import Callable

import pyoxigraph as ox

from freshgraph.compiler import lexical
from freshgraph.compiler.cells import Kind, cell
from freshgraph.compiler.lexical import Value
from freshgraph.compiler.terms import natural_ending
from freshgraph.config.vocabulary import XSD
from freshgraph.engine.sql import Sql, all_of, joined, literal, sql
from freshgraph.r2rml.model import TermMap

_DECIMAL, _DATE = r"[+-]?(\d+\.?\d*|\.\d+)", r"-?\d{4,}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_TIME, _ZONE = r"\d\d:\d\d:\d\d(\.\d+)?", r"(Z|[+-]\d\d:\d\d)?"
# The datatypes that R2RML has a processor check, each with the kinds of cell that always fit it.
_LEXICAL_SPACES = {
    "integer": (r"[+-]?\d+", [Kind.INTEGER]),
    "decimal": (_DECIMAL, [Kind.INTEGER, Kind.DECIMAL]),
    "double": (rf"{_DECIMAL}([eE][+-]?\d+)?|[+-]?INF|NaN", [Kind.INTEGER, Kind.DECIMAL, Kind.DOUBLE]),
    "boolean": ("true|false|0|1", [Kind.BOOLEAN]),
    "date": (_DATE + _ZONE, [Kind.DATE]),
    "time": (_TIME + _ZONE, [Kind.TIME]),
    "dateTime": (f"{_DATE}T{_TIME}{_ZONE}", [Kind.INSTANT, Kind.LOCAL]),
    "hexBinary": ("([0-9A-Fa-f]{2})*", [Kind.BINARY]),
}


def term_of(spec: TermMap, cell_for: Callable[[str], Sql], base: str) -> Sql:
    if spec.constant:
        return literal(spec.constant)
    values = [Value(cell_for(column)) for column in spec.columns]
    present = all_of(f"{value.text} IS NOT NULL" for value in values)
    if spec.kind == "IRI":
        term = _iri(spec, values, base)
    elif spec.kind == "BlankNode":
        term = Sql(f"'_:b' || md5({_filled(spec, values, _natural)})")
    else:
        term = _literal(spec, values)
    return Sql(f"CASE WHEN {present} THEN coalesce({term}, '') END")


def _natural(value: Value) -> Sql:
    """A cell's text is the natural RDF lexical form already, but for a double."""
    return value.sql("if($double, scientific_text($text), $text)", double=value.is_kind(Kind.DOUBLE))


def _iri_safe(value: Value) -> Sql:
    spelt = Value(Sql(f"({cell(_natural(value), Kind.TEXT)})"))
    return Sql(f"if({value.is_kind(Kind.DOUBLE)}, url_encode({spelt.text}), {lexical.iri_safe(value)})")


def _filled(spec: TermMap, values: list[Value], spell: Callable[[Value], Sql]) -> Sql:
    if spec.column:
        return _natural(values[0])
    parts = (spell(values[nth // 2]) if nth % 2 else literal(part) for nth, part in enumerate(spec.template))
    return Sql(f"({joined(parts, ' || ')})")


def _iri(spec: TermMap, values: list[Value], base: str) -> Sql:
    text = _filled(spec, values, _iri_safe)
    if spec.template and _always_absolute(spec.template):
        return Sql(f"'<' || {text} || '>'")
    return sql(
        "list_transform([$text], lambda iri: CASE WHEN $plain OR $whole THEN '<' || iri || '>'"
        " WHEN NOT regexp_matches(iri, '^[A-Za-z][A-Za-z0-9+.-]*://') AND $based"
        " THEN '<' || $base || iri || '>' END)[1]",
        text=text,
        plain=lexical.is_iri(Sql("iri"), ascii_only=True),
        whole=lexical.is_iri(Sql("iri")),
        based=lexical.is_iri(sql("$base || iri", base=base)),
        base=base,
    )


def _always_absolute(template: tuple[str, ...]) -> bool:
    try:
        ox.NamedNode("x%20".join(template[::2]))
    except ValueError:
        return False
    return bool(re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", template[0]))


def _literal(spec: TermMap, values: list[Value]) -> Sql:
    text = _filled(spec, values, _natural)
    if spec.language or spec.datatype == XSD + "string":
        ending = literal(f'"@{spec.language.lower()}' if spec.language else '"')
    else:
        ending = literal(f'"^^<{spec.datatype}>') if spec.datatype else natural_ending(values[0])
    quoted = Sql(f"escaped({text})")
    if spec.column:
        quoted = values[0].sql(
            "if($is_text, escaped($text), $t)", is_text=values[0].is_kind(Kind.TEXT, Kind.LIST), t=text
        )
    term = Sql(f"""'"' || {quoted} || {ending}""")
    if not (space := _LEXICAL_SPACES.get((spec.datatype or "").removeprefix(XSD))):
        return term
    fits = values[0].is_kind(*space[1]) if spec.column else False
    return sql(
        "CASE WHEN $fits OR regexp_full_match($text, $p) THEN $term END", fits=fits, text=text, p=space[0], term=term
    )
