"""The values that an entity's rules compare, from each record's latest statement."""

from dataclasses import dataclass, replace

from freshgraph.compiler.cells import Kind, cell_column
from freshgraph.compiler.lexical import Value
from freshgraph.compiler.rendering import Rendering
from freshgraph.compiler.terms import members_of
from freshgraph.compiler.validity import is_live
from freshgraph.config.mapping import Mapping
from freshgraph.config.matching import ColumnPair, Line, Matching, Normaliser, Rule
from freshgraph.config.properties import Property
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.hashing import digest
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import latest_statements, statements
from freshgraph.resolve.matching.normalise import normalised


@dataclass(frozen=True)
class Feature:
    column: str
    how: Normaliser
    is_set: bool


def _feature(line: ColumnPair, side: int) -> Feature:
    return Feature(line.right if side else line.left, line.as_, isinstance(line, Line) and bool(line.overlap))


class Features:
    """Each is a column of `members`, which only the sources that it is compared for fill."""

    def __init__(self, matching: Matching) -> None:
        self.sources: dict[Feature, set[str]] = {}
        for rule in matching.rules:
            for side, source in enumerate(rule.between):
                for line in rule.lines:
                    self.sources.setdefault(_feature(line, side), set()).add(source)
        self.names = {feature: f"f{index}" for index, feature in enumerate(self.sources)}

    def columns(self, pattern: str) -> Sql:
        """Each one's name put into `pattern`, after a comma."""
        return joined((f", {pattern.format(name)}" for name in self.names.values()), "")

    def of(self, rule: Rule, side: int) -> list[str]:
        return [self.names[_feature(line, side)] for line in rule.lines]

    def side(self, rule: Rule, side: int, members: str) -> Sql:
        """(n, v0, v1, ...) for the live records on one side of a rule."""
        values = joined(f"{name} AS v{index}" for index, name in enumerate(self.of(rule, side)))
        return sql(f"(SELECT n, {values} FROM {members} WHERE live AND source = $source)", source=rule.between[side])

    def unread(self, mapping: Mapping) -> list[str]:
        """Those whose column the source no longer stores, while newer rules wait for another source."""
        wanted = (feature for feature, sources in self.sources.items() if mapping.source_name in sources)
        return [self.names[feature] for feature in wanted if not mapping.column_called(feature.column)]

    def latest(self, draft: Draft, rendering: Rendering, keys: Sql | None, *, deep: bool) -> Sql:
        """(source, _key, arrived, live, f0, f1, ...). Only with `deep` is `arrived` right for old records."""
        mapping, values = rendering.mapping, [f"{is_live(rendering)} AS live"]
        columns = set(map(cell_column, mapping.deletes.columns))
        for feature, name in self.names.items():
            column = mapping.column_called(feature.column) if mapping.source_name in self.sources[feature] else None
            values.append(f"CAST({_value(mapping, column, feature) if column else 'NULL'} AS VARCHAR) AS {name}")
            columns |= {cell_column(column)} if column else set()
        rows = sql(
            "(SELECT $columns FROM $stored $only)",
            columns=joined(["_key, _version, _read_at, _generation, _state", *sorted(columns)]),
            stored=statements(draft, rendering, deep=deep),
            only=Sql(f"SEMI JOIN ({keys}) USING (_key)" if keys else ""),
        )
        if keys:
            draft.engine.table(name := f"touched_rows_{digest(mapping.source_name)}", Sql(f"FROM {rows}"))
            rows = Sql(name)
        return sql(
            "SELECT $source AS source, _key, _arrived AS arrived, $values FROM ($latest)",
            source=mapping.source_name,
            values=joined(values),
            latest=latest_statements(rows),
        )


def _value(mapping: Mapping, column: str, feature: Feature) -> Sql:
    specs: tuple[Property, ...] = mapping.predicate_mapping.get(column, ())
    stamp = column in (mapping.extract.modified_at, mapping.extract.version)
    formats = tuple(each for spec in specs for each in spec.format) or (mapping.extract.time_format if stamp else ())
    value = Value(cell_column(column), mapping.timezone, mapping.decimal_mark, formats)
    nulls = (*mapping.null_values, *(each for spec in specs for each in spec.null_values))

    def one(cell: Value) -> Sql:
        text = normalised(cell, feature.how)
        return cell.sql("CASE WHEN $stripped NOT IN $nulls THEN $value END", nulls=nulls, value=text) if nulls else text

    as_set = sql(
        "unless_empty(set_text(list_transform($members, lambda member: coalesce($each, ''))))",
        members=members_of(value, next((spec.split for spec in specs if spec.split), ";") if feature.is_set else None),
        each=one(replace(value, cell=Sql("member"))),
    )
    return (
        as_set if feature.is_set else Sql(f"CASE WHEN {value.is_kind(Kind.LIST)} THEN {as_set} ELSE {one(value)} END")
    )
