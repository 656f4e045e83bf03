"""An R2RML document in Turtle as triples maps, or the first reason why it is not valid."""

import re
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from freshgraph.config.document import MAX_BYTES
from freshgraph.config.model import suggest
from freshgraph.config.vocabulary import PREFIXES, XSD
from freshgraph.errors import UsageError
from freshgraph.r2rml.model import Reference, Statement, Table, TermMap, TermType, TriplesMap

RR = "http://www.w3.org/ns/r2rml#"
DEFAULT_GRAPH = f"<{RR}defaultGraph>"
TYPE = f"<{PREFIXES['rdf']}type>"
_WORDS = """child class column constant datatype graph graphMap inverseExpression joinCondition language logicalTable
    object objectMap parent parentTriplesMap predicate predicateMap predicateObjectMap sqlQuery sqlVersion subject
    subjectMap tableName template termType""".split()  # noqa: SIM905
_ALLOWED: dict[str, tuple[TermType, ...]] = {
    "subject": ("IRI", "BlankNode"),
    "predicate": ("IRI",),
    "graph": ("IRI",),
    "object": ("IRI", "BlankNode", "Literal"),
}
_LANGUAGE = re.compile(r"(?i)([a-z]{2,3}|[ix](?=-))(-[a-z0-9]{1,8})*")
_PIECE = re.compile(r"(?s)\\[\\{}]|\{(?:\\[\\{}]|[^{}\\])+\}|[^{}\\]+")


class _Invalid(Exception):
    """Its text is the cause and the remedy."""


def read_r2rml(path: Path, base: str) -> dict[str, TriplesMap]:
    graph, maps = _Graph(path, base), {}
    for node in graph.triples_maps():
        try:
            maps[str(node)] = graph.triples_map(node)
        except _Invalid as error:
            raise UsageError(f"{path}, triples map {node}: {error}") from None
    if not maps:
        raise UsageError(f"{path} has no triples map with an rr:logicalTable. RML's logical sources are not read.")
    return maps


class _Graph:
    def __init__(self, path: Path, base: str) -> None:
        self.said: dict[Any, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        try:
            if path.stat().st_size > 10 * MAX_BYTES:
                raise UsageError(f"{path} is over {10 * MAX_BYTES:,} bytes. Split it by triples map.")
            triples = dict.fromkeys(ox.parse(path.read_text("utf-8-sig"), ox.RdfFormat.TURTLE, base_iri=base))
        except (SyntaxError, UnicodeDecodeError) as error:
            raise UsageError(f"{path} is not Turtle in UTF-8: {error}. Mend that.") from None
        except OSError as error:
            raise UsageError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
        for each in triples:
            if (word := each.predicate.value.removeprefix(RR)) in _WORDS:
                self.said[each.subject][word].append(each.object)
            elif each.predicate.value.startswith(RR):
                raise UsageError(f"{path}: R2RML has no rr:{word}. {suggest(word, _WORDS, 'It has')}")

    def triples_maps(self) -> list[Any]:
        return [node for node, said in self.said.items() if said.keys() & {"logicalTable", "predicateObjectMap"}]

    def triples_map(self, node: Any) -> TriplesMap:
        if len(subjects := self._maps(node, "subject")) != 1:
            raise _Invalid(f"it has {len(subjects)} subject maps. Give it exactly one.")
        subject = self._one(node, "subjectMap")
        graphs = self._maps(subject, "graph")
        statements = [
            Statement(TermMap("IRI", TYPE), self._constant(each, "predicate"), _named(graphs))
            for each in self._all(subject, "class")
        ]
        for pair in self._all(node, "predicateObjectMap"):
            predicates, objects = self._maps(pair, "predicate"), self._objects(node, pair)
            if not (predicates and objects):
                raise _Invalid("an rr:predicateObjectMap lacks a predicate or an object. Give it both.")
            within = _named([*graphs, *self._maps(pair, "graph")])
            statements += (Statement(*each, within) for each in product(predicates, objects))
        return TriplesMap(str(node), self._table(node), subjects[0], tuple(dict.fromkeys(statements)))

    def _all(self, node: Any, word: str) -> list[Any]:
        return self.said.get(node, {}).get(word, [])

    def _one(self, node: Any, word: str) -> Any:
        if (found := self._all(node, word))[1:]:
            raise _Invalid(f"rr:{word} is given {len(found)} times in one place. Keep one.")
        return found[0] if found else None

    def _text(self, node: Any, word: str) -> str | None:
        if (found := self._one(node, word)) is not None and not (isinstance(found, ox.Literal) and found.value):
            raise _Invalid(f"rr:{word} cannot be {found}. Give it text in quotes.")
        return None if found is None else str(found.value)

    def _table(self, node: Any) -> Table:
        logical = self._one(node, "logicalTable")
        table = Table(self._text(logical, "tableName"), self._text(logical, "sqlQuery"))
        if bool(table.name) == bool(table.query):
            raise _Invalid("it needs an rr:logicalTable with either rr:tableName or rr:sqlQuery.")
        return table

    def _maps(self, node: Any, role: str) -> list[TermMap]:
        maps = [self._term_map(each, role) for each in self._all(node, f"{role}Map")]
        return maps + [self._constant(each, role) for each in self._all(node, role)]

    def _objects(self, child: Any, pair: Any) -> list[TermMap | Reference]:
        maps = [
            self._reference(child, each) if self._all(each, "parentTriplesMap") else self._term_map(each, "object")
            for each in self._all(pair, "objectMap")
        ]
        return [*maps, *(self._constant(each, "object") for each in self._all(pair, "object"))]

    def _reference(self, child: Any, node: Any) -> Reference:
        parent = self._one(node, "parentTriplesMap")
        if not self._all(parent, "logicalTable"):
            raise _Invalid(f"its parent {parent} is not a triples map. Correct the name.")
        joins = [(self._text(each, "child"), self._text(each, "parent")) for each in self._all(node, "joinCondition")]
        whole = tuple((ours, theirs) for ours, theirs in joins if ours and theirs)
        if len(whole) < len(joins) or (not joins and self._table(child) != self._table(parent)):
            raise _Invalid(f"its reference to {parent} needs an rr:joinCondition with rr:child and rr:parent.")
        return Reference(str(parent), whole)

    def _constant(self, term: Any, role: str) -> TermMap:
        if not isinstance(term, ox.NamedNode) and not (isinstance(term, ox.Literal) and role == "object"):
            raise _Invalid(f"{term} cannot be a constant here. Give an IRI, or for a map write rr:{role}Map.")
        return TermMap("IRI" if isinstance(term, ox.NamedNode) else "Literal", str(term))

    def _term_map(self, node: Any, role: str) -> TermMap:
        if sum(bool(self._all(node, word)) for word in ("constant", "column", "template")) != 1:
            raise _Invalid(f"an rr:{role}Map needs exactly one of rr:constant, rr:column and rr:template.")
        column, template, language = (self._text(node, word) for word in ("column", "template", "language"))
        datatype, constant = self._one(node, "datatype"), self._one(node, "constant")
        if language and not _LANGUAGE.fullmatch(language):
            raise _Invalid(f'"{language}" is not a language tag. Write it like en or de-CH.')
        if datatype is not None and (language or not isinstance(datatype, ox.NamedNode)):
            raise _Invalid("rr:datatype takes an IRI, and cannot stand beside rr:language.")
        if isinstance(constant, ox.Literal) and (language or datatype):
            constant = ox.Literal(constant.value, language=language, datatype=datatype)
        if constant is not None:
            return self._constant(constant, role)
        stated = self._one(node, "termType")
        usual = "Literal" if role == "object" and (column or language or datatype) else "IRI"
        wanted = usual if stated is None else stated.value.removeprefix(RR)
        kind = next((each for each in _ALLOWED[role] if each == wanted), None)
        if kind is None or (kind != "Literal" and (language or datatype)):
            allowed = "Literal" if kind else " or rr:".join(_ALLOWED[role])
            raise _Invalid(f"this rr:{role}Map cannot have the term type {wanted}. Give it rr:{allowed}.")
        is_text = template and kind == "Literal"
        typed = datatype.value if datatype else XSD + "string" if is_text else None
        return TermMap(kind, None, column, _parts(template or ""), language, typed)


def _named(graphs: list[TermMap]) -> tuple[TermMap, ...]:
    return () if all(each.constant == DEFAULT_GRAPH for each in graphs) else tuple(dict.fromkeys(graphs))


def _parts(template: str) -> tuple[str, ...]:
    pieces, parts = _PIECE.findall(template), [""]
    if "".join(pieces) != template:
        raise _Invalid(f"the template {template!r} has a stray brace or backslash. Put a backslash before it.")
    for piece in pieces:
        text = re.sub(r"\\(.)", r"\1", piece)
        if piece[0] == "{":
            parts += [text[1:-1], ""]
        else:
            parts[-1] += text
    return tuple(parts) if template else ()
