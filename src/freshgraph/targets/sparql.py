"""Any SPARQL 1.1 store.

Every write swaps a token in the meta graph for a new one, and takes effect only if the old one is there. So a request
that arrives late, or from a worker that has lost its lease, changes nothing; and the token read back proves a write.
"""

import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from json import JSONEncoder
from pathlib import Path

import pyoxigraph as ox

from freshgraph.compiler.names import Names, term
from freshgraph.config.vocabulary import PREFIXES
from freshgraph.engine.sql import Sql
from freshgraph.errors import FreshgraphError, TargetError, TransientError
from freshgraph.targets.endpoint import RESULTS, Endpoint, retrying
from freshgraph.targets.protocol import CutShort, Limits, Load, Marker
from freshgraph.targets.query import Answer, answer_of, evaluate, has_keyword
from freshgraph.targets.spelling import for_virtuoso

SUBJECTS_PER_REQUEST = 1000
SCAN_RECORDS = 500_000
_TOKEN = term("fg:write")
_FIELDS = [term(f"fg:{name}") for name in ("generation", "hash", "graphs")]
_quoted = JSONEncoder(ensure_ascii=False).encode

Row = dict[str, dict[str, str]]


class SparqlTarget:
    def __init__(self, endpoint: Endpoint, update_quads: int, check_lease: Callable[[], None]) -> None:
        self.endpoint, self.check_lease, self.name = endpoint, check_lease, endpoint.name
        self.limits = Limits(update_quads, scan_records=SCAN_RECORDS)
        self.tokens: dict[Names, str] = {}

    @cached_property
    def is_virtuoso(self) -> bool:
        if not self.endpoint.server:
            retrying()(self.endpoint.select, "SELECT (1 AS ?one) {}")
        return self.endpoint.server.startswith("Virtuoso")

    def spelled(self, term: Sql) -> Sql:
        return for_virtuoso(term) if self.is_virtuoso else term

    def marker(self, names: Names) -> Marker | None:
        said = retrying()(self._said_of_itself, names)
        self.tokens[names] = token = said.get(_TOKEN, "")
        if not all(field in said for field in _FIELDS):
            return None
        generation, digest, graphs = (said[field] for field in _FIELDS)
        return Marker(int(generation), digest, graphs, epoch=token.partition(".")[0])

    def mark(self, names: Names, marker: Marker) -> None:
        meta = f"<{names.meta}>"
        said = retrying()(self.endpoint.select, f"SELECT ?p ?o {{ GRAPH {meta} {{ {meta} ?p ?o }} }}")
        old = [(p, _term(row["o"])) for row in said if (p := _term(row["p"])) in _FIELDS]
        new = zip(_FIELDS, (marker.generation, _quoted(marker.hash), _quoted(marker.graphs)), strict=True)
        removed, added = ([f"GRAPH {meta} {{ {meta} {p} {o} }}" for p, o in each] for each in (old, new))
        self._write(names, removed, added, anew=not marker.complete)

    def graphs(self) -> list[str]:
        return [row["s"]["value"] for row in self._subjects(f"GRAPH ?g {{ ?s {term('fg:day')} ?o }}")]

    def holds_any(self, graphs: list[str]) -> bool:
        return any(self._holds(graphs[start : start + 50]) for start in range(0, len(graphs), 50))

    def clear(self, graphs: list[str], names: Names, marker: Marker) -> None:
        """In bounded steps, since dropping a large graph can time out. A meta graph lists the others, so goes last."""
        for graph in sorted(graphs, key=lambda each: each.endswith("/meta")):
            quads = f"GRAPH <{graph}> {{ ?s ?p ?o }}"
            some = f"SELECT ?s ?p ?o {{ {quads} FILTER (?s != <{names.meta}>) }} LIMIT"
            while retrying()(self.endpoint.select, f"{some} 1"):
                self._write(names, [quads], [], where=f"{{ {some} {10 * self.limits.update_quads} }}")

    def update(self, names: Names, removed: list[str], added: list[str]) -> None:
        self._write(names, removed, added)

    def add(self, names: Names, nquads: Iterable[memoryview]) -> None:
        raise TargetError(f"The target {self.name} has no bulk loader.")

    def finish(self, names: Names, load: Load) -> None:
        self.mark(names, load.goal)

    def resume(self, names: Names) -> Load | None:
        return None

    def purge(self) -> None:
        """SPARQL has no way to ask for that."""

    def write_subjects(self, graph: str, among: str | None, file: Path) -> None:
        facts = f"GRAPH <{graph}> {{ ?s ?p ?o }}"
        rows = self._subjects(facts) if among is None else self._about(among.split(), "DISTINCT ?s", facts)
        with file.open("w", encoding="utf-8", newline="") as out:
            out.write("?s\n")
            out.writelines(f"{_term(row['s'])}\n" for row in rows)

    def write_facts(self, graph: str, subjects: str | None, predicates: list[str], file: Path) -> None:
        # Virtuoso prints a number to six digits, but its text in full.
        columns = "?s ?p ?o (STR(?o) AS ?text)" if self.is_virtuoso else "?s ?p ?o"
        with file.open("w", encoding="utf-8", newline="") as out:
            out.write("?s\t?p\t?o\n")
            for row in self._about((subjects or "").split(), columns, f"GRAPH <{graph}> {{ ?s ?p ?o }}"):
                value = row["o"] | {"value": row["text"]["value"]} if "text" in row else row["o"]
                out.write(f"<{row['s']['value']}>\t<{row['p']['value']}>\t{_term(value)}\n")

    def query(self, sparql: str, names: Names, prefixes: dict[str, str]) -> Answer:
        # Parsed here first, since some stores run an update that is sent as a query.
        kind = type(evaluate(ox.Store(), sparql, names.current, prefixes))
        gives_triples = kind is ox.QueryTriples
        declared = "".join(
            f"PREFIX {name}: <{iri}> "
            for name, iri in (PREFIXES | prefixes).items()
            if not re.search(rf"(?i:PREFIX)\s+{re.escape(name)}:", sparql)
        )
        fields: dict[str, str | list[str]] = {"query": declared + sparql}
        if not has_keyword(sparql, "FROM"):
            fields["default-graph-uri"] = names.current
            if has_keyword(sparql, "GRAPH"):
                fields["named-graph-uri"] = [names.current, names.meta, *filter(names.owns, self.graphs())]
        body = retrying(CutShort)(self.endpoint.query, fields, "application/n-triples" if gives_triples else RESULTS)
        try:
            if gives_triples:
                return answer_of(ox.parse(body, ox.RdfFormat.N_TRIPLES))
            answer = answer_of(ox.parse_query_results(body, ox.QueryResultsFormat.JSON))
        except SyntaxError:
            raise self.endpoint.cut_short(body) from None
        # Virtuoso answers ASK with a table.
        return Answer.of_ask(any(row[0] for row in answer.rows)) if kind is ox.QueryBoolean else answer

    def probe(self, names: Names) -> Iterator[str]:
        quad = f'GRAPH <{names.meta}> {{ <{names.meta}> {_TOKEN} "never" }}'
        try:
            self.endpoint.update(f"DELETE {{ {quad} }} INSERT {{ {quad} }} WHERE {{ {quad} }}")
        except FreshgraphError as error:
            yield str(error)

    def _write(self, names: Names, removed: list[str], added: list[str], where: str = "", anew: bool = False) -> None:
        """One request. `where` fills the variables of `removed`, and `anew` starts an epoch."""
        if names not in self.tokens:
            self.marker(names)
        ours = [self.tokens[names]]
        epoch = ours[0].partition(".")[0] if ours[0] and not anew else uuid.uuid4().hex[:8]

        def quad(value: str) -> str:
            return f"GRAPH <{names.meta}> {{ <{names.meta}> {_TOKEN} {value} }}"

        def held() -> str:
            if (token := self._said_of_itself(names).get(_TOKEN, "")) not in ours:
                raise _Overtaken(
                    f"The target {self.name} was wiped, restored or written by another worker during this load, "
                    "which stopped there. The next run catches it up."
                )
            return token

        # A failed request may have been applied, in whole or in part, so the next goes on from whichever token is held.
        for attempt in retrying(_Overtaken):
            with attempt:
                old = held() if ours[1:] else ours[0]
                ours.append(new := f"{epoch}.{uuid.uuid4().hex}")
                was = quad(_quoted(old))
                fence = was if old else f"FILTER NOT EXISTS {{ {quad('?any')} }}"
                # Virtuoso passes over some literals in a DELETE that names several graphs, hence one for each.
                steps = [f"DELETE {{ {quads} }} WHERE {{ {fence} {where} }}" for quads in removed]
                steps.append(
                    f"DELETE {{ {was} }} INSERT {{ {' '.join(added)} {quad(_quoted(new))} }} WHERE {{ {fence} }}"
                )
                self.check_lease()
                # It also commits row by row, unless it is told otherwise.
                self.endpoint.update(("DEFINE sql:log-enable 1 " if self.is_virtuoso else "") + ";\n".join(steps))
                if held() != new:
                    raise TransientError(
                        f"The target {self.name} accepted an update, but does not show it. "
                        "Check that queries and updates go to the same writer."
                    )
        self.tokens[names] = ours[-1]

    def _said_of_itself(self, names: Names) -> dict[str, str]:
        rows = self.endpoint.select(f"SELECT ?p ?o {{ GRAPH <{names.meta}> {{ <{names.meta}> ?p ?o }} }}")
        return {_term(row["p"]): row["o"]["value"] for row in rows}

    def _holds(self, graphs: list[str]) -> bool:
        anywhere = " UNION ".join(f"{{ GRAPH <{graph}> {{ ?s ?p ?o }} }}" for graph in graphs)
        return bool(retrying()(self.endpoint.select, f"SELECT ?s {{ {anywhere} }} LIMIT 1"))

    def _subjects(self, pattern: str, start: str = "") -> Iterator[Row]:
        """In slices by hash where the whole is cut short. Paging by OFFSET would be neither stable nor cheaper."""
        sliced = f'{pattern} FILTER STRSTARTS(MD5(STR(?s)), "{start}")' if start else pattern
        try:
            yield from self._whole("DISTINCT ?s", sliced, last_resort=len(start) == 2)
        except CutShort:
            if len(start) == 2:
                raise
            for digit in "0123456789abcdef":
                yield from self._subjects(pattern, start + digit)

    def _about(self, subjects: list[str], columns: str, pattern: str) -> Iterator[Row]:
        """Halves a request that is cut short."""
        lots = [subjects[n : n + SUBJECTS_PER_REQUEST] for n in range(0, len(subjects), SUBJECTS_PER_REQUEST)]
        while lots:
            lot = lots.pop()
            try:
                yield from self._whole(columns, f"VALUES ?s {{ {' '.join(lot)} }} {pattern}", last_resort=not lot[1:])
            except CutShort:
                if not lot[1:]:
                    raise
                lots += [lot[::2], lot[1::2]]

    def _whole(self, columns: str, pattern: str, *, last_resort: bool) -> list[Row]:
        """Counted in the same query, and so the same snapshot, since a store may drop rows without a word."""
        counted = columns if columns.startswith("DISTINCT") else "*"

        def ask() -> list[Row]:
            rows = self.endpoint.select(
                f"SELECT * {{ {{ SELECT {columns} {{ {pattern} }} }}"
                f" UNION {{ SELECT (COUNT({counted}) AS ?rows) {{ {pattern} }} }} }}"
            )
            found = [row for row in rows if "rows" not in row]
            if [int(row["rows"]["value"]) for row in rows if "rows" in row] != [len(found)]:
                raise CutShort(f"The target {self.name} left rows out of an answer. Raise its limit on results.")
            return found

        return retrying(() if last_resort else CutShort)(ask)


class _Overtaken(TransientError):
    """Only a new load, which reads the marker again, can go on."""


def _term(binding: dict[str, str]) -> str:
    """A term of SPARQL's JSON results, in N-Triples."""
    kind, value = binding["type"], binding["value"]
    if kind == "uri":
        return f"<{value}>"
    if not kind.endswith("literal"):
        return "_:" + re.sub(r"\W", "", str(value))
    if language := binding.get("xml:lang"):
        return f"{_quoted(value)}@{language.lower()}"
    datatype = binding.get("datatype", PREFIXES["xsd"] + "string")
    return _quoted(value) if datatype == PREFIXES["xsd"] + "string" else f"{_quoted(value)}^^<{datatype}>"
