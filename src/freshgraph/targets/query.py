"""SPARQL answers as Python values."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyoxigraph as ox

from freshgraph.config.vocabulary import PREFIXES, XSD
from freshgraph.errors import UsageError

_PARSERS: dict[str, Callable[[str], Any]] = {
    XSD + "integer": int,
    XSD + "decimal": Decimal,
    XSD + "double": float,
    XSD + "float": float,
    XSD + "boolean": lambda text: text == "true",
    XSD + "date": date.fromisoformat,
    XSD + "dateTime": datetime.fromisoformat,
}
_SKIPPED = r"""<[^<>\s]*>|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#[^\n]*"""


@dataclass(frozen=True)
class Answer:
    """ASK gives one column, `ask`; CONSTRUCT and DESCRIBE give `subject`, `predicate` and `object`."""

    columns: list[str]
    terms: list[tuple[Any, ...]]
    """The rows as pyoxigraph terms, with None for an unbound variable."""
    is_ask: bool = False

    @classmethod
    def of_ask(cls, holds: bool) -> Answer:
        return cls(["ask"], [(ox.Literal(holds),)], is_ask=True)

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        return [tuple(map(_python_value, row)) for row in self.terms]

    @property
    def texts(self) -> list[list[str | None]]:
        return [[None if term is None else getattr(term, "value", str(term)) for term in row] for row in self.terms]

    def to_sparql_json(self) -> dict[str, Any]:
        """The W3C's SPARQL 1.1 Query Results JSON Format."""
        if self.is_ask:
            return {"head": {}, "boolean": self.rows[0][0]}
        bindings = [
            {name: _binding(term) for name, term in zip(self.columns, row, strict=True) if term is not None}
            for row in self.terms
        ]
        return {"head": {"vars": self.columns}, "results": {"bindings": bindings}}

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.rows, columns=self.columns)


def has_keyword(sparql: str, keyword: str) -> bool:
    return bool(re.search(rf"(?i)(?<![\w?$:]){keyword}(?![\w:])", re.sub(_SKIPPED, " x ", sparql)))


def evaluate(store: ox.Store, sparql: str, default_graph: str, prefixes: dict[str, str]) -> Any:
    # Giving Oxigraph a default graph would silently override the query's own FROM.
    has_from = has_keyword(sparql, r"FROM(?!\s+NAMED\b)")
    try:
        return store.query(
            sparql,
            prefixes=PREFIXES | prefixes,
            default_graph=None if has_from else ox.NamedNode(default_graph),
        )
    except RuntimeError as error:
        raise UsageError(f"The query cannot be run: {error}") from None
    except SyntaxError as error:
        raise UsageError(
            f"The query is not valid SPARQL (only SELECT, ASK, CONSTRUCT and DESCRIBE run here): {error}"
        ) from None


def answer_of(result: Any) -> Answer:
    if isinstance(result, ox.QueryBoolean):
        return Answer.of_ask(bool(result))
    if isinstance(result, ox.QuerySolutions):
        return Answer([variable.value for variable in result.variables], [tuple(row) for row in result])
    return Answer(["subject", "predicate", "object"], [(each.subject, each.predicate, each.object) for each in result])


def _python_value(term: Any) -> Any:
    if isinstance(term, ox.Literal) and term.datatype.value in _PARSERS:
        try:
            return _PARSERS[term.datatype.value](term.value)
        except ValueError, ArithmeticError:
            return term.value
    return None if term is None else getattr(term, "value", str(term))


def _binding(term: Any) -> dict[str, str]:
    if not isinstance(term, ox.Literal):
        return {
            "type": "uri" if isinstance(term, ox.NamedNode) else "bnode",
            "value": getattr(term, "value", str(term)),
        }
    if term.language:
        return {"type": "literal", "value": term.value, "xml:lang": term.language}
    typed = {} if term.datatype.value == XSD + "string" else {"datatype": term.datatype.value}
    return {"type": "literal", "value": term.value, **typed}
