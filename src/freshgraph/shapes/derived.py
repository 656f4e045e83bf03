"""The shapes that `current` keeps to by its mappings alone, and the vocabulary that they use, as Turtle."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO
from urllib.parse import quote

import pyoxigraph as ox

from freshgraph.compiler.cells import STOPPED, Kind, cell_column
from freshgraph.compiler.names import term
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.config.properties import Property
from freshgraph.config.vocabulary import PREFIXES, XSD
from freshgraph.engine.sql import joined
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements

_PREFIXES = {name: PREFIXES[name] for name in ("rdf", "rdfs", "schema", "xsd")} | {"sh": "http://www.w3.org/ns/shacl#"}


@dataclass(frozen=True)
class _Use:
    mapping: Mapping
    column: str
    spec: Property
    single: bool


def write_shapes(draft: Draft, config: ProjectConfig, out: BinaryIO) -> int:
    """Returns the number of node shapes. A predicate's constraints hold wherever it is used."""
    uses: dict[str, list[_Use]] = defaultdict(list)
    entities: dict[str, list[Mapping]] = defaultdict(list)
    for mapping in config.mappings.values():
        entities[mapping.entity_name].append(mapping)
        singles = _single_columns(draft, mapping)
        for column, spec in mapping.properties:
            uses[spec.predicate_uri].append(_Use(mapping, column, spec, column in singles and not spec.split))
    lines = [f"@prefix {name}: <{iri}> ." for name, iri in _PREFIXES.items()]
    for name, mappings in entities.items():
        lines += _node_shape(f"{config.settings.base}shape/{quote(name)}", name, mappings, uses)
    for predicate, each in uses.items():
        lines += _vocabulary(predicate, each, config)
    triples: Any = dict.fromkeys(each.triple for each in ox.parse("\n".join(lines), ox.RdfFormat.TURTLE))
    prefixes = _PREFIXES | config.settings.prefixes | {"shape": f"{config.settings.base}shape/"}
    ox.serialize(triples, out, ox.RdfFormat.TURTLE, prefixes=prefixes)
    return len(entities)


def _single_columns(draft: Draft, mapping: Mapping) -> set[str]:
    """Whether a column holds lists is known only from its rows."""
    stored = draft.state(mapping.source_name).rendering
    if not stored:
        return set()
    columns = [
        column for column in mapping.predicate_mapping if column in stored.mapping.columns
    ] or stored.mapping.columns
    lists = joined(f"bool_or({cell_column(column)}.kind % {STOPPED} = {Kind.LIST:d})" for column in columns)
    [found] = draft.engine.rows(f"SELECT {lists} FROM {statements(draft, stored, deep=True)}")
    return {column for column, has_lists in zip(columns, found, strict=True) if not has_lists}


def _node_shape(iri: str, name: str, mappings: list[Mapping], uses: dict[str, list[_Use]]) -> Iterator[str]:
    predicates = _each(spec.predicate_uri for mapping in mappings for _, spec in mapping.properties)
    classes = _each(each for mapping in mappings for each in mapping.type)
    yield f"<{iri}> a sh:NodeShape; rdfs:label {ox.Literal(name)} ."
    yield from (f"<{iri}> sh:targetClass <{each}> ." for each in classes)
    if not all(mapping.type for mapping in mappings):
        yield from (f"<{iri}> sh:targetSubjectsOf <{each}> ." for each in predicates)
    yield from (f"<{iri}> sh:property <{iri}/{nth}> ." for nth in range(1, len(predicates) + 1))
    for nth, predicate in enumerate(predicates, 1):
        own = next(each for each in uses[predicate] if each.mapping in mappings)
        said = [f"sh:path <{predicate}>", f"sh:name {ox.Literal(own.spec.field or own.column)}"]
        yield f"<{iri}/{nth}> a sh:PropertyShape; {'; '.join([*said, *_constraints(predicate, uses[predicate])])} ."
    yield from (f"<{each}> a rdfs:Class ." for each in classes)


def _constraints(predicate: str, uses: list[_Use]) -> Iterator[str]:
    kinds = _each(_kind(each.spec) for each in uses)
    yield kinds[0] if len(kinds) == 1 else f"sh:or ({' '.join(f'[{kind}]' for kind in kinds)})"
    # Two columns of one source each give a value, while two sources' values compete.
    sources = [each.mapping.source_name for each in uses]
    if all(each.single for each in uses) and len(set(sources)) == len(sources) and f"<{predicate}>" != term("rdf:type"):
        yield "sh:maxCount 1"
    specs = [each.spec for each in uses]
    if all(spec.values and spec.others != "keep" and spec.obj_datatype in ("uri", None) for spec in specs) and not any(
        spec.references for spec in specs
    ):
        terms = (
            f"<{to}>" if spec.obj_datatype else str(ox.Literal(to, language=spec.language))
            for spec in specs
            for to in filter(None, spec.values.values())
        )
        yield f"sh:in ({' '.join(_each(terms))})"


def _kind(spec: Property) -> str:
    if spec.references or spec.obj_datatype == "uri":
        return "sh:nodeKind sh:IRI"
    if spec.language:
        return f"sh:languageIn ({ox.Literal(spec.language)})"
    return f"sh:datatype <{spec.obj_datatype}>" if spec.obj_datatype else "sh:nodeKind sh:Literal"


def _vocabulary(predicate: str, uses: list[_Use], config: ProjectConfig) -> Iterator[str]:
    """Without rdfs:domain and rdfs:range, which would redefine other people's terms."""
    yield f"<{predicate}> a rdf:Property ."
    for each in uses:
        referred = config.mappings.get(each.spec.references or "")
        datatype = each.spec.obj_datatype if not each.spec.references else None
        ranges = referred.type if referred else [XSD + "anyURI" if datatype == "uri" else datatype] * bool(datatype)
        yield from (f"<{predicate}> schema:domainIncludes <{iri}> ." for iri in each.mapping.type)
        yield from (f"<{predicate}> schema:rangeIncludes <{iri}> ." for iri in ranges)
        yield f"<{predicate}> rdfs:comment {ox.Literal(f'From {each.column} in {each.mapping.source_name}.')} ."


def _each(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))
