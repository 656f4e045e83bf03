"""From the columns that a source has to those that its mapping uses: `each`, `derive` and `filter`.

They are worked out once, as rows are read. Later steps see ordinary cells, and what was only an input is not stored.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import duckdb

from freshgraph.compiler import lexical
from freshgraph.compiler.cells import MISSING, Kind, cell, cell_column, cell_of
from freshgraph.config.derive import Derived, path_parts, template_parts
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, all_of, any_of, joined, literal, sql
from freshgraph.errors import SourceError, UsageError
from freshgraph.extract.expressions import parse_expression, text_column
from freshgraph.extract.limits import MAX_DEPTH, too_deep
from freshgraph.extract.totals import is_other_fault

ITEM = "item"
STEPS_AT_ONCE = 20
"""Each step of a query holds a batch of every column, so more would take too much memory."""
_FILTER = "\0filter"
_NOT_JSON = f"is not JSON, or is nested over {MAX_DEPTH} deep"
_UNCHANGED = cell(Sql("'?'"), Kind.UNCHANGED)


class Inputs(Mapping):
    """A mapping as readers see it, whose columns are the source's own."""

    needed: tuple[str, ...]
    keyed_by: tuple[str, ...]
    """The inputs of the key."""
    spare: tuple[str, ...]
    """Those that only optional columns are made from."""

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.keyed_by, *self.needed]))

    @property
    def key_columns(self) -> tuple[str, ...]:
        return self.keyed_by

    def is_optional(self, column: str) -> bool:
        return column in self.spare


@dataclass(frozen=True)
class _Step:
    name: str
    title: str
    inputs: list[str]
    attempt: Sql
    """Its cell, or NULL where it fails."""
    failure: str = ""
    path: str | None = None


class Derivation:
    def __init__(self, engine: Engine, mapping: Mapping) -> None:
        self.engine, self.mapping = engine, mapping
        self.steps: list[_Step] = []
        """Only those that are used, in the order in which they are written."""
        wanted = dict.fromkeys(mapping.columns)
        if mapping.filter:
            self.steps.append(self._sql(_FILTER, "filter", mapping.filter))
            wanted |= dict.fromkeys(self.steps[0].inputs)
        for name, how in reversed(mapping.derive.items()):
            if name in wanted:
                self.steps.insert(0, self._step(name, how))
                del wanted[name]
                wanted |= dict.fromkeys(self.steps[0].inputs)

    @cached_property
    def inputs(self) -> Mapping:
        mapping = self.mapping
        if not (self.steps or mapping.each):
            return mapping
        filtered = [_FILTER] if mapping.filter else []
        required = self._sources_of([*filtered, *(c for c in mapping.columns if not mapping.is_optional(c))])
        needed = self._sources_of([*mapping.columns, *filtered])
        if not needed:
            raise UsageError(f"{mapping.source_name}: every column is a constant. Take the key from the source.")
        fields: dict[str, Any] = {name: getattr(mapping, name) for name in Mapping.model_fields}
        if mapping.extract.watermark_column in {step.name for step in self.steps}:
            # A database cannot be asked for a window of a column that it does not have.
            fields["extract"] = mapping.extract.model_copy(update={"modified_at": None, "version": None})
        spare = tuple(column for column in needed if column not in required)
        return Inputs.model_construct(
            **fields, needed=needed, keyed_by=self._sources_of(mapping.key_columns), spare=spare
        )

    def apply(self, *, whole: bool) -> None:
        """Makes `source_rows` of `input_rows`. `whole` if it is all of the source.

        With a filter it has `_passes`. With `derive` or a filter it has `_end_in_doubt`: whether the row's fault would
        matter in a delete, whose other values are often absent or mere fillers.
        """
        if self.inputs is not self.mapping:
            self.engine.define("nested")
        rows = self._items() if self.mapping.each else Sql("input_rows")
        if self.mapping.derive or self.mapping.filter:
            doubts = f"{is_other_fault(Sql('_fault'))} AS _filter_in_doubt, _fault IS NOT NULL AS _end_in_doubt"
            rows = Sql(f"(SELECT *, {doubts} FROM {rows})")
        present = {*self.inputs.columns, *([ITEM] if self.mapping.each else [])}
        self.engine.view("source_rows", f"FROM {rows}")
        for start in range(0, len(self.steps), STEPS_AT_ONCE):
            stages = []
            for nth, step in enumerate(self.steps[start : start + STEPS_AT_ONCE]):
                stages.append(f"derived_{nth} AS ({self._with(step, rows, replacing=step.name in present)})")
                rows = Sql(f"derived_{nth}")
                present.add(step.name)
            # A view would be planned again at each use, and planning JSON paths is slow.
            self.engine.table("source_rows", f"WITH {joined(stages)} FROM {rows}")
            rows = Sql("source_rows")
        for step in self.steps if whole else ():
            if step.path and step.name in self.mapping.columns and not self.mapping.is_optional(step.name):
                self._require_path(step)

    def _sources_of(self, columns: Iterable[str]) -> tuple[str, ...]:
        wanted = list(columns)
        for step in reversed(self.steps):
            wanted = [each for column in wanted for each in (step.inputs if column == step.name else [column])]
            wanted = list(dict.fromkeys(wanted))
        if self.mapping.each:
            wanted = [*(column for column in wanted if column != ITEM), path_parts(self.mapping.each)[0]]
        return tuple(dict.fromkeys(wanted))

    def _feeds(self, step: _Step, columns: Iterable[str]) -> bool:
        wanted = set(columns)
        for later in reversed(self.steps[self.steps.index(step) + 1 :]):
            if later.name in wanted:
                wanted = (wanted - {later.name}).union(later.inputs)
        return step.name in wanted

    def _step(self, name: str, how: Derived) -> _Step:
        title = f"derive: {name}"
        if how.sql:
            return self._sql(name, title, how.sql)
        if how.path:
            column, _ = path_parts(how.path)
            found = sql("list_transform([$json], lambda found: cell_of_json(found))[1]", json=self._json_at(how.path))
            attempt = Sql(f"CASE WHEN {self._holds_json(column)} THEN {found} END")
            return _Step(name, title, [column], attempt, f"{column} {_NOT_JSON}", how.path)
        parts = template_parts(how.template) if how.template else [how.constant or ""]
        texts = (self._iri_part(part) if nth % 2 else literal(part) for nth, part in enumerate(parts))
        made = cell(joined(texts, " || "), Kind.TEXT)
        lists = any_of(f"{cell_column(c)}.kind = {Kind.LIST:d} AND {text_column(c)} IS NOT NULL" for c in parts[1::2])
        attempt = Sql(f"CASE WHEN NOT {lists} THEN {made} END")
        return _Step(name, title, list(dict.fromkeys(parts[1::2])), attempt, "a template cannot take a list")

    def _sql(self, name: str, title: str, text: str) -> _Step:
        place = f"{self.mapping.source_name}, {title}"
        try:
            expression, inputs = parse_expression(self.engine, text)
        except ValueError as error:
            raise UsageError(f"{place}: {error}.") from None

        texts = joined(["true", *(f"CAST(NULL AS VARCHAR) AS {text_column(column)}" for column in inputs)])
        try:
            [kind] = self.engine.connection.sql(f"SELECT TRY({expression}) FROM (SELECT {texts})").types
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
            cause = str(error).partition("\n")[0].replace('"v:', '"')
            remedy = "Every column is text here, a derived one too. Cast it to compute, as in price::DECIMAL(12, 2)."
            raise UsageError(f"{place}: {cause}\n  {remedy}") from None
        if name == _FILTER and kind.id != "boolean":
            raise UsageError(f"{place}: it gives {kind}, not true or false. Write a condition, such as x <> 'y'.")
        made = cell_of(Sql("made.v"), kind)
        attempt = Sql(f"list_transform([TRY({{'v': {expression}}})], lambda made: if(made IS NULL, NULL, {made}))[1]")
        return _Step(name, title, inputs, attempt, "a value does not fit its cast or function")

    def _with(self, step: _Step, rows: Sql, *, replacing: bool) -> Sql:
        texts = joined(["*", *(f"{self._text_of(column)} AS {text_column(column)}" for column in step.inputs)])
        source = Sql(f"(SELECT {texts} FROM {rows})")
        made, fault = step.attempt, literal(f'"{step.title}" fails on this row: {step.failure}. Mend either.')
        if self.mapping.extract.mode == "cdc" and step.inputs:
            left_out = [f"{cell_column(c)}.kind IS NOT DISTINCT FROM {Kind.UNCHANGED:d}" for c in step.inputs]
            carried = all_of(left_out) if step.name != _FILTER else "false"
            made = Sql(f"CASE WHEN {carried} THEN {_UNCHANGED} WHEN NOT {any_of(left_out)} THEN {made} END")
            cause = f'The log left out a value that "{step.title}" needs. Set REPLICA IDENTITY FULL on the table.'
            fault = sql("if($left_out, $cause, $fault)", left_out=any_of(left_out), cause=cause, fault=fault)
        spent = ["_made", *map(text_column, step.inputs), *([cell_column(step.name)] if replacing else [])]
        if step.name == _FILTER:
            # A row that might have passed is set aside, since leaving it out would withdraw its record.
            result = "_made IS NULL OR _made.text IS NOT DISTINCT FROM 'true' OR _filter_in_doubt AS _passes"
        else:
            result = f"coalesce(_made, {MISSING}) AS {cell_column(step.name)}"
        mapping = self.mapping
        ending = [*mapping.key_columns, *mapping.extract.columns, *mapping.deletes.columns]
        needs = {"_filter_in_doubt": [_FILTER], "_end_in_doubt": ending}
        doubts = (f", {doubt} OR _made IS NULL AS {doubt}" for doubt in needs if self._feeds(step, needs[doubt]))
        return sql(
            "SELECT * EXCLUDE ($spent) REPLACE (coalesce(_fault, if(_made IS NULL, $fault, NULL)) AS _fault $doubts),"
            " $result FROM (SELECT *, $made AS _made FROM $source)",
            spent=joined(spent),
            doubts=joined(doubts, ""),
            fault=fault,
            result=Sql(result),
            made=made,
            source=source,
        )

    def _items(self) -> Sql:
        """A row for each item of the list. One that could not be read stays, so that it is set aside."""
        assert self.mapping.each
        column, _ = path_parts(self.mapping.each)
        self.engine.view(
            "item_rows",
            "SELECT * EXCLUDE ($text $own), unnest(if(_fault IS NULL, members_of_json($json), [$none])) AS $item"
            " FROM (SELECT * REPLACE (coalesce(_fault, if($fits, NULL, $cause)) AS _fault)"
            " FROM (SELECT *, $value AS $text FROM input_rows))",
            text=text_column(column),
            own=Sql(f", {cell_column(ITEM)}" if column == ITEM else ""),
            json=self._json_at(self.mapping.each),
            none=MISSING,
            item=cell_column(ITEM),
            fits=self._holds_json(column),
            cause=f'"each" fails on this row: {column} {_NOT_JSON}. Mend either.',
            value=self._text_of(column),
        )
        return Sql("item_rows")

    def _text_of(self, column: str) -> Sql:
        text, nulls = Sql(f"text_of_cell({cell_column(column)})"), self.mapping.null_values
        if not nulls:
            return text
        return sql("if(strip($cell.text) IN $nulls, NULL, $text)", cell=cell_column(column), nulls=nulls, text=text)

    def _iri_part(self, column: str) -> Sql:
        value = lexical.Value(cell_column(column))
        return Sql(f"if(NOT is_blank({text_column(column)}), {lexical.iri_safe(value)}, NULL)")

    def _holds_json(self, column: str) -> Sql:
        return sql(
            "coalesce(is_blank($text) OR json_valid($text) AND NOT $deep, true)",
            text=text_column(column),
            deep=too_deep(text_column(column)),
        )

    def _json_at(self, path: str) -> Sql:
        column, inside = path_parts(path)
        return sql(
            "CAST(to_json(TRY(json_extract(with_marked_numbers($text), $inside))) AS VARCHAR)",
            text=text_column(column),
            inside=inside,
        )

    def _require_path(self, step: _Step) -> None:
        """A mistyped key would otherwise pass for a value that no row has."""
        [(rows, found)] = self.engine.rows(
            "SELECT (SELECT count(*) FROM (FROM source_rows LIMIT 1)),"
            " (SELECT count(*) FROM (FROM source_rows WHERE $cell.text IS NOT NULL LIMIT 1))",
            cell=cell_column(step.name),
        )
        if rows and not found:
            raise SourceError(
                f"{self.mapping.source_name}, {step.title}: no row has a value at {step.path}. "
                'Correct the path, whose keys match by letter case, or set "optional: true" where it is mapped.'
            )
