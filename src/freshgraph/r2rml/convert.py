"""Triples maps as mappings of our own, each of which says what it could not take over."""

import re
from collections import defaultdict
from typing import Any

import pyoxigraph as ox

from freshgraph.config.values import fold
from freshgraph.config.vocabulary import PREFIXES, XSD
from freshgraph.config.writing import Drafted, source_name
from freshgraph.engine.sql import identifier, joined, literal, sql
from freshgraph.extract.dialects import Postgres, Snowflake
from freshgraph.r2rml.model import Reference, Statement, TermMap, TriplesMap
from freshgraph.r2rml.parse import TYPE
from freshgraph.r2rml.tables import LogicalTable

_LOST = "NOT CARRIED OVER"
_SCHEME = "^([A-Za-z][A-Za-z0-9+.-]*):"
_UNUSED_SEPARATOR = "\x1f"


class _Lost(Exception):
    """Why a statement has no counterpart."""


class Conversion:
    def __init__(
        self, maps: dict[str, TriplesMap], tables: dict[str, LogicalTable], conn_id: str, base: str, taken: set[str]
    ) -> None:
        self.maps, self.tables, self.conn_id, self.base = maps, tables, conn_id, base
        self.lost = [f"{name}: its subject is a constant, so no row has a key." for name in maps if not self.key(name)]
        self.names: dict[str, str] = {}
        for name in filter(self.key, maps):
            wanted = maps[name].table.name or name.strip("<>").replace("#", "/").rpartition("/")[2]
            self.names[name] = source_name(wanted, {*taken, *self.names.values()})
        self.alike: dict[tuple[object, ...], list[str]] = defaultdict(list)
        """Maps whose subjects are spelt the same way, and so may be the same things."""
        for name in self.names:
            self.alike[_shape(maps[name].subject)].append(name)
        self.drafted = [_Source(self, maps[name]).draft() for name in self.names]

    def key(self, name: str) -> list[str]:
        return self.columns(name, self.maps[name].subject)

    def columns(self, name: str, spec: TermMap) -> list[str]:
        table = self.tables[name]
        return [table.names[table.position(column)] for column in spec.columns]

    def is_stated_elsewhere(self, name: str, predicate: str) -> bool:
        """Whether another map may give the same subject a value of it."""
        others = (self.maps[other] for other in self.alike[_shape(self.maps[name].subject)] if other != name)
        return any(each.predicate.constant == f"<{predicate}>" for other in others for each in other.statements)

    @property
    def matching(self) -> dict[str, list[dict[str, Any]]]:
        """Rules that make one entity of the records with one subject."""
        rules: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for names in self.alike.values():
            for nth, left in enumerate(names):
                for right in names[nth + 1 :]:
                    pairs = zip(self.key(left), self.key(right), strict=True)
                    lines = [{"left": ours, "right": theirs, "as": "exact"} for ours, theirs in pairs]
                    rules[self.names[names[0]]].append(
                        {"between": [self.names[left], self.names[right]], "match": lines}
                    )
        return dict(rules)


def _shape(spec: TermMap) -> tuple[object, ...]:
    return spec.kind, *spec.template[::2]


def _constant_iri(said: TermMap | Reference) -> str | None:
    return said.constant[1:-1] if isinstance(said, TermMap) and said.constant and said.kind == "IRI" else None


class _Source:
    def __init__(self, whole: Conversion, own: TriplesMap) -> None:
        self.whole, self.own, self.table = whole, own, whole.tables[own.name]
        self.key = list(dict.fromkeys(whole.key(own.name)))
        self.made = Drafted({"source_name": whole.names[own.name]})
        self.derive: dict[str, Any] = {}
        self.prefixes: dict[str, str] = {}
        self.mapped: dict[str, list[Any]] = defaultdict(list)
        self.as_sets: set[str] = set()
        """The columns that have several values for one subject."""

    def draft(self) -> Drafted:
        made, own, types = self.made, self.own, []
        made.remark((), f"From the triples map {own.name}.")
        self.as_sets = self._columns_with_several_values()
        if own.subject.kind == "IRI":
            self._state(f"{PREFIXES['owl']}sameAs", own.subject, "subject")
        else:
            made.doubt((), "its blank nodes get IRIs, as every entity does.", _LOST)
        if any(each.graphs for each in own.statements):
            made.doubt((), "its graph maps. Facts go to `current` and to the source's dated graphs.", _LOST)
        for each in own.statements:
            try:
                if each.predicate.constant == TYPE and (kind := _constant_iri(each.object)):
                    types.append(self._iri(kind))
                else:
                    self._statement(each)
            except _Lost as lost:
                made.doubt((), f"{each.predicate.constant or 'a predicate'}: {lost}", _LOST)
        if not self.mapped:
            self.mapped[self.key[0]].append({"predicate_uri": "schema:identifier"})
        made.values |= {
            "entity": self.whole.names[self.whole.alike[_shape(own.subject)][0]],
            "primary_key": self.key,
            "type": list(dict.fromkeys(types)),
            "schedule": "@daily",
            "extract": self._extract(),
            "filter": " AND ".join(f"{identifier(column)} IS NOT NULL" for column in self.key),
            "prefixes": self.prefixes,
            "derive": self.derive,
            "predicate_mapping": {column: many if many[1:] else many[0] for column, many in self.mapped.items()},
        }
        made.values = {key: value for key, value in made.values.items() if value}
        return made

    def _statement(self, statement: Statement) -> None:
        if not statement.predicate.constant:
            raise _Lost("it comes from a column, and a mapping's predicates are fixed.")
        predicate, said = statement.predicate.constant[1:-1], statement.object
        if isinstance(said, Reference):
            self._reference(predicate, said)
            return
        keyed = [name for name in self.whole.alike.get(_shape(said), ()) if said.template and len(said.columns) == 1]
        if len(keyed) == 1:
            self._refer(predicate, self.whole.columns(self.own.name, said)[0], keyed[0])
            return
        self._state(predicate, said, predicate.replace("#", "/").rpartition("/")[2])
        if keyed:
            sources = " or ".join(self.whole.names[name] for name in keyed)
            cause = f'it may mean a record of {sources}, so it stays an IRI. To link it, name one with "references:".'
            self.made.doubt((), f"<{predicate}>: {cause}", _LOST)

    def _reference(self, predicate: str, reference: Reference) -> None:
        parent = self.whole.tables[reference.parent]
        ours = {parent.names[parent.position(b)]: self.table.names[self.table.position(a)] for a, b in reference.joins}
        key = self.whole.key(reference.parent)
        if len(key) != 1 or (ours and list(ours) != key):
            raise _Lost(
                f'it joins {reference.parent} on other than a one-column key. Do the join under "query:", '
                "and give that source such a key."
            )
        self._refer(predicate, ours.get(key[0], key[0]), reference.parent)

    def _refer(self, predicate: str, column: str, parent: str) -> None:
        self._map(column, predicate, {"references": self.whole.names[parent]})

    def _map(self, column: str, predicate: str, keys: dict[str, Any]) -> None:
        if self.whole.is_stated_elsewhere(self.own.name, predicate):
            keys = keys | {"split": _UNUSED_SEPARATOR}
            remark = "Another source gives this predicate too. With `split` it is a set, so that both values count."
            self.made.remark(("predicate_mapping", column), remark)
        self.mapped[column].append({"predicate_uri": self._iri(predicate)} | keys)

    def _iri(self, text: str) -> str:
        """A scheme such as `data:` would be taken for a prefix, so it is made one that stands for itself."""
        if found := re.match(f"{_SCHEME}(?!//)", text):
            self.prefixes[found[1]] = found[0]
        return text

    def _state(self, predicate: str, spec: TermMap, label: str) -> None:
        columns, keys = self.whole.columns(self.own.name, spec), dict[str, Any]()
        if spec.kind == "BlankNode":
            raise _Lost("its object is a blank node that no triples map describes.")
        if spec.template and self.as_sets.intersection(columns):
            raise _Lost('its template has several values for one subject. Build them under "query:", as a list.')
        if spec.constant:
            [(*_, term, _)] = ox.parse(f"<urn:s> <urn:p> {spec.constant} .", ox.RdfFormat.N_TRIPLES)
            is_text = isinstance(term, ox.Literal)
            language, datatype = (term.language, term.datatype.value) if is_text else (None, None)
            column = self._derived(label, {"constant": term.value})
        else:
            language, datatype = spec.language, spec.datatype
            column = columns[0] if spec.column else self._derived(label, self._template(spec, columns))
        if spec.kind == "IRI" and spec.column and column in self.as_sets:
            self.made.remark(("predicate_mapping", column), "A value that is not an absolute IRI goes to review.")
        elif spec.kind == "IRI" and spec.column:
            resolved = "if(regexp_matches($value, $scheme), '', $base) || nullif(trim($value), '')"
            how = sql(resolved, value=identifier(column), scheme=_SCHEME, base=self.whole.base)
            column = self._derived(label, {"sql": str(how)})
        if language:
            keys["language"] = language
        elif spec.kind == "IRI" or (datatype and (spec.column or datatype != XSD + "string")):
            keys["obj_datatype"] = self._iri(datatype) if datatype else "uri"
        self._map(column, predicate, keys)

    def _template(self, spec: TermMap, columns: list[str]) -> dict[str, str]:
        texts = spec.template[::2]
        if spec.kind == "Literal":
            parts = (
                part
                for text, c in zip(texts, [*map(identifier, columns), ""], strict=True)
                for part in (literal(text), c)
            )
            return {"sql": joined((part for part in parts if part not in ("", "''")), " || ", "''")}
        start = "" if re.match(_SCHEME, self._iri(texts[0])) else self.whole.base
        return {
            "template": start + "".join(t + c for t, c in zip(texts, [*(f"{{{c}}}" for c in columns), ""], strict=True))
        }

    def _derived(self, label: str, how: dict[str, str]) -> str:
        name = source_name(label, {*self.derive, *map(fold, self.table.names)})
        self.derive[name] = how
        return name

    def _columns_with_several_values(self) -> set[str]:
        used = {column for each in self.own.statements for column in self._columns_of(each)}
        if not (others := sorted(used.difference(self.key))):
            return set()
        quoted, cursor = self.table.dialect.quoted, self.table.dialect.connection.cursor()
        counts = joined(f"count(DISTINCT {quoted(column)}) AS n{nth}" for nth, column in enumerate(others))
        filled = joined(f"count({quoted(column)}) AS f{nth}" for nth, column in enumerate(others))
        # A value in one row and NULL in another would make them twins too.
        most = joined(f"max(n{nth} + CASE WHEN f{nth} < n THEN 1 ELSE 0 END)" for nth in range(len(others)))
        keyed = " AND ".join(f"{quoted(column)} IS NOT NULL" for column in self.key)
        cursor.execute(
            f"SELECT {most} FROM (SELECT count(*) AS n, {counts}, {filled} FROM {self.table.source} WHERE {keyed}"
            f" GROUP BY {joined(map(quoted, self.key))} HAVING count(*) > 1) counted"
        )
        [row] = cursor.fetchall()
        found = row.values() if isinstance(row, dict) else row
        return set(others) if any((count or 0) > 1 for count in found) else set()

    def _columns_of(self, statement: Statement) -> list[str]:
        said = statement.object
        if isinstance(said, TermMap):
            return self.whole.columns(self.own.name, said)
        return [self.table.names[self.table.position(a)] for a, _ in said.joins] or self.whole.key(said.parent)

    def _extract(self) -> dict[str, str]:
        table, quoted = self.own.table, self.table.dialect.quoted
        plain = {"query": table.query.strip()} if table.query else {"table": (table.name or "").replace("`", '"')}
        if self.as_sets and isinstance(self.table.dialect, Postgres | Snowflake):
            key = joined(map(quoted, self.key))
            lists = joined(f"array_agg(DISTINCT {quoted(each)}) AS {quoted(each)}" for each in sorted(self.as_sets))
            self.made.remark(("extract",), "Several rows have one subject, so their values are gathered into sets.")
            plain = {"query": f"SELECT {key}, {lists} FROM {self.table.source} GROUP BY {key}"}
        elif self.as_sets:
            cause = "several rows have one subject, and would be set aside as twins. Gather their values in a query."
            self.made.doubt(("extract",), cause, _LOST)
        return {"conn_id": self.whole.conn_id} | plain
