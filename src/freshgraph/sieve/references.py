"""Rows without some records, and without the references to them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import unquote

from freshgraph.compiler.cells import Kind, cell, cell_column
from freshgraph.compiler.lexical import Value, iri_safe
from freshgraph.compiler.terms import members_of
from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, any_of, sql
from freshgraph.ledger.tables import no_rows_of

Gone = dict[str, list[str]]
"""Keys, by source."""


@dataclass(frozen=True)
class Reference:
    """A column whose cells name records."""

    column: str
    target: str
    split: str | None
    in_key: bool

    @property
    def keys(self) -> Sql:
        return sql(
            "CASE WHEN $several THEN list_transform($members, lambda member: $each) ELSE [$one] END",
            several=self._several,
            members=members_of(self._value, self.split),
            each=iri_safe(Value(Sql("member"))),
            one=iri_safe(self._value),
        )

    def names_any(self, gone: Gone) -> Sql:
        return sql("coalesce(list_has_any($keys, $gone), false)", keys=self.keys, gone=gone[self.target])

    def spelled_in(self, text: str, gone: Gone) -> Sql:
        """Whether a cell's text, as it was before any encoding, names one of them."""
        parts = sql("string_split($text, $split)", text=Sql(text), split=self.split) if self.split else f"[{text}]"
        keys = list(map(unquote, gone[self.target]))
        return sql("list_has_any(list_transform($parts, lambda part: strip(part)), $keys)", parts=Sql(parts), keys=keys)

    def without(self, gone: Gone) -> Sql:
        others = sql(
            "nullif(to_json(list_filter($members, lambda member: NOT coalesce($key IN $gone, false)))::VARCHAR, '[]')",
            members=members_of(self._value, self.split),
            gone=gone[self.target],
            key=iri_safe(Value(Sql("member"))),
        )
        return sql(
            "CASE WHEN NOT $named THEN $cell WHEN $several THEN $others ELSE $erased END",
            named=self.names_any(gone),
            cell=self._value.cell,
            several=self._several,
            others=cell(others, Kind.LIST),
            erased=cell(Sql("NULL"), Kind.ERASED),
        )

    @property
    def _value(self) -> Value:
        return Value(cell_column(self.column))

    @property
    def _several(self) -> Sql:
        return Sql("true") if self.split else self._value.is_kind(Kind.LIST)


def references_in(mapping: Mapping) -> list[Reference]:
    found = [
        Reference(column, spec.references, spec.split, column in mapping.key_columns)
        for column, spec in mapping.properties
        if spec.references
    ]
    if mapping.deletes.merged_into:
        found.append(Reference(mapping.deletes.merged_into, mapping.source_name, None, in_key=False))
    return found


def stored_references(mapping: Mapping, names_of: Callable[[str], list[str]]) -> list[Reference]:
    """Under each name that their columns may be stored by."""
    return [replace(each, column=name) for each in references_in(mapping) for name in names_of(each.column)]


class Sieve:
    """For one source's rows. A row whose key holds an erased key cannot lose that alone, so it goes too."""

    def __init__(self, source: str, references: list[Reference], gone: Gone) -> None:
        self.gone, self.own = gone, gone.get(source, [])
        self.references = [each for each in references if gone.get(each.target)]

    @property
    def by_key(self) -> Sql:
        return sql("coalesce(_key IN $keys, false)", keys=self.own) if self.own else Sql("false")

    @property
    def goes(self) -> Sql:
        return any_of([self.by_key, *(each.names_any(self.gone) for each in self.references if each.in_key)])

    @property
    def concerns(self) -> Sql:
        return any_of([self.goes, *(each.names_any(self.gone) for each in self.references)])

    def with_cells(self, rows: Sql) -> Sql:
        """A file need not have every column."""
        none = no_rows_of("_key VARCHAR", list(dict.fromkeys(each.column for each in self.references)))
        return Sql(f"(FROM {rows} UNION ALL BY NAME {none})")

    def scrubbed(self, rows: Sql) -> Sql:
        for each in self.references:
            rows = Sql(f"(SELECT * REPLACE ({each.without(self.gone)} AS {cell_column(each.column)}) FROM {rows})")
        return rows

    def sifted(self, rows: Sql) -> Sql:
        # A row of the wrong width can be there twice, read from either end.
        same_row = f"SELECT _place, _row FROM {rows} WHERE {self.goes}"
        rest = f"(FROM {rows} ANTI JOIN ({same_row} AND _fault IS NOT NULL) USING (_place, _row) WHERE NOT {self.goes})"
        return Sql(f"FROM {self.scrubbed(Sql(rest))}")
