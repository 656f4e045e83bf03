"""A project's shapes, less the constraints that look beyond one entity."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from freshgraph.config.document import MAX_BYTES
from freshgraph.errors import ConfigError, Problem, UsageError

try:
    import pyshacl
    from pyshacl.errors import ReportableRuntimeError
    from rdflib import OWL, RDF, RDFS, SH, BNode, Graph, Literal, URIRef
except ImportError:
    raise UsageError("The project has shapes, so it needs pyshacl. Install freshgraph[shacl].") from None

_TARGETS = (SH.targetClass, SH.targetNode, SH.targetSubjectsOf)
_NESTED = (SH.property, SH.node, SH["not"], SH.qualifiedValueShape)
_LISTED = (SH["or"], SH["and"], SH.xone)
_COMPARING = (SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals)
_COUNTS = (SH.qualifiedMinCount, SH.qualifiedMaxCount)

Triple = tuple[str, str, str]


@dataclass(frozen=True, order=True)
class Violation:
    """Its terms are as in N-Triples, or '' where there is none."""

    entity: str
    predicate: str
    value: str
    message: str
    stops: bool
    """False for a shape whose severity is sh:Warning."""
    compared: str
    """The other predicate, where the constraint compares two."""


class Shapes:
    def __init__(self, files: list[Path]) -> None:
        self.files, self.graph = files, Graph()
        for file in files:
            self._read(file)
        self.skipped: list[str] = []
        """A sentence for each constraint that is not checked."""
        for shape in self._targeted():
            self._prune(shape, set())
        for word in SH.targetObjectsOf, SH.target:
            for shape in list(self.graph.subjects(word)):
                self._skip(shape, word)
        self.hierarchy = list(self.graph.triples((None, RDFS.subClassOf, None)))

    @property
    def predicates(self) -> list[str] | None:
        """All that a constraint could be about, or None for every one."""
        if (None, SH.closed, Literal(True)) in self.graph:
            return None
        about = (SH.path, SH.targetSubjectsOf, *_COMPARING)
        return sorted({f"<{RDF.type}>", *(f"<{iri}>" for word in about for iri in self.graph.objects(None, word))})

    @property
    def classes(self) -> list[str] | None:
        """Those whose members have a shape, or None if others may too."""
        if any((None, word, None) in self.graph for word in (SH.targetNode, SH.targetSubjectsOf)):
            return None
        named = {*self.graph.objects(None, SH.targetClass), *self._targeted()}
        return sorted({f"<{each}>" for top in named for each in self.graph.transitive_subjects(RDFS.subClassOf, top)})

    @property
    def asks_for_classes(self) -> bool:
        return (None, SH["class"], None) in self.graph

    def violations(self, triples: list[Triple], entities: set[str]) -> set[Violation]:
        data, spelt = Graph(), dict[Any, str]()
        text = "".join(f"{subject} {predicate} {term} .\n" for subject, predicate, term in triples)
        for texts, parsed in zip(triples, ox.parse(text, ox.RdfFormat.N_TRIPLES, lenient=True), strict=True):
            terms = _term(parsed.subject), _term(parsed.predicate), _term(parsed.object)
            data.add(terms)
            spelt.update(zip(terms, texts, strict=True))
        for triple in self.hierarchy:
            data.add(triple)
        report, found = self._report(data), set()
        for result in report.objects(None, SH.result):
            entity, path, value = (report.value(result, word) for word in (SH.focusNode, SH.resultPath, SH.value))
            severity = report.value(result, SH.resultSeverity)
            if spelt.get(entity, "") in entities and severity != SH.Info:
                message = _message(list(report.objects(result, SH.resultMessage)), f"<{entity}>")
                shown = spelt.get(value, "") if path else ""
                predicate, compared = f"<{path}>" if path else "", self._compared(report, result)
                found.add(Violation(spelt[entity], predicate, shown, message, severity != SH.Warning, compared))
        return found

    def _compared(self, report: Graph, result: Any) -> str:
        shape, component = (report.value(result, word) for word in (SH.sourceShape, SH.sourceConstraintComponent))
        words = (word for word in _COMPARING if str(component).lower() == f"{word}ConstraintComponent".lower())
        # The report has its own copy of a shape that is a blank node.
        others = (other for word in words for graph in (report, self.graph) for other in graph.objects(shape, word))
        return min((f"<{other}>" for other in others), default="")

    def try_out(self) -> None:
        """pyshacl looks at a shape only once it has a node for it."""
        node, data = URIRef("urn:freshgraph:trial"), Graph()
        for kind in (*self.graph.objects(None, SH.targetClass), *self._targeted()):
            data.add((node, RDF.type, kind))
        self._report(data)

    def _report(self, data: Graph) -> Graph:
        try:
            _, report, text = pyshacl.validate(data, shacl_graph=self.graph, inference="none", inplace=True)
        except ReportableRuntimeError as error:
            report, text = None, str(error)
        if not isinstance(report, Graph):
            cause = f"a shape cannot be used: {' '.join(text.split())[:400]}"
            raise ConfigError([Problem(str(self.files[0].parent), 1, cause, "Mend that shape.")])
        return report

    def _read(self, file: Path) -> None:
        try:
            if file.stat().st_size > 10 * MAX_BYTES:
                raise SyntaxError(f"it is over {10 * MAX_BYTES:,} bytes")
            text = file.read_text("utf-8-sig")
            for each in ox.parse(text, ox.RdfFormat.TURTLE, base_iri="urn:shapes:", rename_blank_nodes=True):
                self.graph.add((_term(each.subject), _term(each.predicate), _term(each.object)))
        except (SyntaxError, UnicodeDecodeError, OSError) as error:
            line = getattr(error, "lineno", None) or 1
            raise ConfigError([Problem(str(file), line, f"cannot be read: {error}.", "Save it as Turtle.")]) from None

    def _targeted(self) -> set[Any]:
        """A shape that is a class is its own target."""
        graph = self.graph
        kinds = {kind for top in (RDFS.Class, OWL.Class) for kind in graph.transitive_subjects(RDFS.subClassOf, top)}
        shapes = {
            *graph.subjects(RDF.type, SH.NodeShape),
            *(s for s, word, _ in graph if str(word).startswith(str(SH))),
        }
        classes = {each for kind in kinds for each in graph.subjects(RDF.type, kind)} & shapes
        return {*classes, *(shape for word in _TARGETS for shape in self.graph.subjects(word))}

    def _prune(self, shape: Any, seen: set[Any]) -> None:
        seen.add(shape)
        path = self.graph.value(shape, SH.path)
        if path is not None and not isinstance(path, URIRef):
            self._skip(shape, SH.path)
            return
        if (shape, SH.sparql, None) in self.graph:
            self._skip(shape, SH.sparql)
        for word in (*_NESTED, *_LISTED):
            for inner in self._inner(shape, word):
                if path is None and word in (SH.property, SH.node):
                    if inner not in seen:
                        self._prune(inner, seen)
                elif self._looks_beyond(inner, path is not None, frozenset()):
                    self._skip(shape, word)
                    break

    def _inner(self, shape: Any, word: URIRef) -> list[Any]:
        found = list(self.graph.objects(shape, word))
        return [each for members in found for each in self.graph.items(members)] if word in _LISTED else found

    def _looks_beyond(self, shape: Any, at_a_value: bool, within: frozenset[Any]) -> bool:
        path = self.graph.value(shape, SH.path)
        if shape in within or (shape, SH.sparql, None) in self.graph:
            return True
        if path is not None and (at_a_value or not isinstance(path, URIRef)):
            return True
        inner: Iterator[Any] = (each for word in (*_NESTED, *_LISTED) for each in self._inner(shape, word))
        return any(self._looks_beyond(each, at_a_value or path is not None, within | {shape}) for each in inner)

    def _skip(self, shape: Any, word: URIRef) -> None:
        owner = shape if isinstance(shape, URIRef) else self.graph.value(None, SH.property, shape)
        path = self.graph.value(shape, SH.path)
        place = (f"<{owner}>" if isinstance(owner, URIRef) else "A shape") + f" on <{path}>" * isinstance(path, URIRef)
        self.skipped.append(f"{place}: its sh:{word.fragment} can look beyond one entity, and is not checked.")
        if word == SH.path:
            self.graph.set((shape, SH.deactivated, Literal(True)))
            return
        for each in (word, *(_COUNTS if word == SH.qualifiedValueShape else ())):
            self.graph.remove((shape, each, None))


def _term(term: Any) -> Any:
    if isinstance(term, ox.NamedNode):
        return URIRef(term.value)
    if not isinstance(term, ox.Literal):
        return BNode(term.value)
    plain = term.language or term.datatype.value.endswith("XMLSchema#string")
    return Literal(term.value, lang=term.language, datatype=None if plain else term.datatype.value, normalize=False)


def _message(messages: list[Any], entity: str) -> str:
    """In English if it has several languages."""
    best = min(messages, key=lambda each: (each.language not in (None, "en"), str(each)), default="It is not allowed.")
    return " ".join(str(best).replace(entity, "it").split())[:500]
