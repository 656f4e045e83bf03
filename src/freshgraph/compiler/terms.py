"""A mapping compiled to SQL: one column of N-Triples objects for each of its properties.

Such a column holds '' for no value, NULL for a cell that does not fit, and for a set its sorted members, one to
a line (no term holds a bare line end). A reference is held as its target's key, since the graph decides its IRI.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import quote

from freshgraph.compiler import lexical
from freshgraph.compiler.cells import STOPPED, Kind, cell, cell_column
from freshgraph.compiler.lexical import Value
from freshgraph.config.mapping import Mapping
from freshgraph.config.properties import Property
from freshgraph.config.vocabulary import PREFIXES, XSD
from freshgraph.engine.sql import Sql, any_of, joined, literal, sql

Reader = Callable[[Value], Sql]
Role = Literal["fact", "attribute", "valid_from", "valid_to", "flag", "reason", "merged_into"]

_NATURAL_TYPES = {
    Kind.INTEGER: "integer",
    Kind.DECIMAL: "decimal",
    Kind.DOUBLE: "double",
    Kind.BOOLEAN: "boolean",
    Kind.DATE: "date",
    Kind.INSTANT: "dateTime",
    Kind.LOCAL: "dateTime",
    Kind.TIME: "time",
    Kind.BINARY: "hexBinary",
}


def _integer_within(low: float, high: float) -> Reader:
    return lambda value: sql(
        "list_filter([$n], lambda n: TRY_CAST(n AS HUGEINT) BETWEEN $low AND $high)[1]",
        n=lexical.integer(value),
        low=low,
        high=high,
    )


def _matching(pattern: str) -> Reader:
    return lambda value: value.sql("CASE WHEN regexp_full_match($stripped, $p) THEN $stripped END", p=pattern)


_HUGE = 10**38
_NUMBER = (
    'For a decimal comma or a mark between thousands (1,5 or 1.234,50 or 1,234), set "decimal_mark:" to "," or ".": '
    'without it, 1.234 is a little over one. Take a currency sign, % or unit off under "derive:".'
)
_TIME = (
    'If the day or the month could come first, or the year is short, set "format:", such as "%d/%m/%Y" or '
    '"%m/%d/%Y %H:%M". For a number, set it to spreadsheet (serials such as 45356) or epoch_seconds.'
)
_DATATYPES: dict[str, tuple[Reader, str]] = {
    "integer": (lexical.integer, _NUMBER),
    "decimal": (lexical.decimal, _NUMBER),
    "double": (lexical.double, _NUMBER),
    "float": (lexical.double, _NUMBER),
    "boolean": (lexical.boolean, 'Write true or false, yes or no, 1 or 0, or map other words by "values:".'),
    "date": (lexical.date, _TIME),
    "dateTime": (lexical.datetime, _TIME),
    "dateTimeStamp": (lexical.datetime, _TIME),
    "gYear": (_matching(r"\d{4}"), "Write it like 2024."),
    "gYearMonth": (_matching(r"\d{4}-(0[1-9]|1[0-2])"), "Write it like 2024-03."),
    "time": (
        _matching(r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]\d\d:\d\d)?"),
        "Write it like 09:30:00.",
    ),
} | {
    name: (_integer_within(low, high), f"It must be a whole number within the range of xsd:{name}.")
    for name, low, high in (
        ("long", -(2**63), 2**63 - 1),
        ("int", -(2**31), 2**31 - 1),
        ("short", -(2**15), 2**15 - 1),
        ("byte", -128, 127),
        ("unsignedLong", 0, 2**64 - 1),
        ("unsignedInt", 0, 2**32 - 1),
        ("nonNegativeInteger", 0, _HUGE),
        ("positiveInteger", 1, _HUGE),
    )
}


@dataclass(frozen=True)
class TermColumn:
    name: Sql
    column: str
    spec: Property
    expression: Sql
    role: Role
    link: str
    """The name of the relationship with times or attributes that it belongs to, if any."""

    @property
    def predicate(self) -> str:
        return f"<{self.spec.predicate_uri}>"

    @property
    def misfit(self) -> str:
        """What to say of a cell that does not fit."""
        datatype = (self.spec.obj_datatype or "").removeprefix(XSD)
        if self.role == "flag":
            return "The value does not say whether the row is deleted. Write true or false, or a time or nothing."
        if self.role in ("valid_from", "valid_to"):
            return "The value is not a date or time. " + _TIME.replace("format:", "valid_format:")
        if self.spec.values and self.spec.others == "review":
            return 'The value is not under "values:", or what it maps to does not fit. Add it, or set "others:".'
        if datatype == "uri":
            return "The value is not an absolute IRI. It needs a scheme, such as https://."
        if datatype in _DATATYPES:
            remedy = f'{_DATATYPES[datatype][1]} If it means "none", list it in "null_values:".'
            return f"The value does not fit xsd:{datatype}. {remedy}"
        return "The value holds a NUL character or a time outside the years 1 to 9999. Mend it in the source."


def compile_terms(mapping: Mapping, *, plain_only: bool = False) -> list[TermColumn]:
    return [
        TermColumn(Sql(f"t{index}"), column, spec, _unless_withheld(column, objects), role, link)
        for index, (column, spec, objects, role, link) in enumerate(_readings(mapping, plain_only))
    ]


_Reading = tuple[str, Property, Sql, Role, str]


def _readings(mapping: Mapping, plain_only: bool) -> Iterator[_Reading]:
    for column, specs in mapping.predicate_mapping.items():
        for nth, spec in enumerate(specs):
            link = quote(column, safe="") + (f"/{nth + 1}" if nth else "") if spec.is_link else ""
            yield column, spec, _objects(mapping, column, spec, plain_only), "fact", link
            yield from _bounds(mapping, spec, link, plain_only)
            for name, attribute in spec.attributes.items():
                yield name, attribute, _objects(mapping, name, attribute, plain_only), "attribute", link
    yield from _bounds(mapping, mapping, "", plain_only)
    yield from _delete_signals(mapping)


def _bounds(mapping: Mapping, holder: Mapping | Property, link: str, plain_only: bool) -> Iterator[_Reading]:
    bounds: dict[Role, str | None] = {"valid_from": holder.valid_from, "valid_to": holder.valid_to}
    for role, column in bounds.items():
        if column:
            mapped = mapping.specs_of(column)
            stamp_format = mapping.extract.time_format if column in mapping.extract.columns else ()
            spec = Property.model_construct(
                predicate_uri=PREFIXES["fg"] + ("validFrom" if role == "valid_from" else "validTo"),
                obj_datatype=XSD + "dateTime",
                format=mapping.valid_format or tuple(f for each in mapped for f in each.format) or stamp_format,
                null_values=tuple(text for each in mapped for text in each.null_values),
            )
            # Warehouses write the last day of 9999 for "no end", and Postgres writes infinity.
            open_ended = Value(cell_column(column)).sql("regexp_matches($text, '^ *(9999-|infinity)')")
            objects = _objects(mapping, column, spec, plain_only)
            yield column, spec, Sql(f"CASE WHEN {open_ended} THEN '' ELSE {objects} END"), role, link


def _delete_signals(mapping: Mapping) -> Iterator[_Reading]:
    """These hold plain words and keys, not terms."""
    deletes = mapping.deletes
    spec = Property.model_construct(predicate_uri=PREFIXES["fg"] + "withdrawn", obj_datatype=XSD + "token")

    def unless_missing(value: Value, text: Sql) -> Sql:
        return Sql(f"CASE WHEN {_missing(value, spec, mapping.null_values)} THEN '' ELSE {text} END")

    if deletes.flag:
        value = Value(cell_column(deletes.flag), mapping.timezone, formats=mapping.extract.time_format)
        when = f"CASE WHEN {lexical.timestamp(value)} IS NOT NULL THEN 'true' END"
        flagged = Sql(f"replace(coalesce({lexical.boolean(value)}, {when}), 'false', '')")
        yield deletes.flag, spec, unless_missing(value, flagged), "flag", ""
    if deletes.reason:
        value = Value(cell_column(deletes.reason))
        kinds = deletes.reasons or {kind: kind for kind in ("ceased", "error", "merged", "retention")}
        cases = (sql("WHEN $text THEN $kind", text=text.strip().lower(), kind=kind) for text, kind in kinds.items())
        kind = value.sql("CASE lower($stripped) $cases ELSE '' END", cases=joined(cases, " "))
        yield deletes.reason, spec, kind, "reason", ""
    if deletes.merged_into:
        value = Value(cell_column(deletes.merged_into))
        survivor = unless_missing(value, Sql(f"'merged/' || {lexical.iri_safe(value)}"))
        merged = Sql(f"CASE WHEN {value.is_kind(Kind.ERASED)} THEN 'merged' ELSE {survivor} END")
        yield deletes.merged_into, spec, merged, "merged_into", ""


def _unless_withheld(column: str, objects: Sql) -> Sql:
    """A log left the value out, or a shape stopped it."""
    kind = f"{cell_column(column)}.kind"
    return Sql(f"CASE WHEN {kind} = {Kind.UNCHANGED:d} OR {kind} >= {STOPPED} THEN NULL ELSE {objects} END")


def term_columns(terms: list[TermColumn]) -> Sql:
    return joined(f"{term.expression} AS {term.name}" for term in terms)


def members_of(value: Value, split: str | None) -> Sql:
    """A list's cells. With `split`, text is cut into some too, and any other value is a list of one."""
    members = value.sql("from_json($text, $cells)", cells='[{"text": "VARCHAR", "kind": "UTINYINT"}]')
    if not split:
        return members
    return value.sql(
        "CASE WHEN $is_list THEN $members WHEN $is_text"
        " THEN list_transform(string_split($text, $split), lambda part: $part) ELSE [$cell] END",
        is_list=value.is_kind(Kind.LIST),
        members=members,
        is_text=value.is_kind(Kind.TEXT),
        split=split,
        part=cell(Sql("nullif(strip(part), '')"), Kind.TEXT),
        cell=value.cell,
    )


def _objects(mapping: Mapping, column: str, spec: Property, plain_only: bool) -> Sql:
    value = Value(cell_column(column), mapping.timezone, mapping.decimal_mark, spec.format, plain_only)
    null_values, members = (*mapping.null_values, *spec.null_values), members_of(value, spec.split)
    each = _object(replace(value, cell=Sql("member")), spec, null_values)
    as_set = sql("set_text(list_transform($members, lambda member: $each))", members=members, each=each)
    if spec.split:
        return sql("CASE WHEN $missing THEN '' ELSE $set END", missing=_missing(value, spec, null_values), set=as_set)
    return value.sql(
        "CASE WHEN $is_list AND $text IS NOT NULL THEN $set ELSE $one END",
        is_list=value.is_kind(Kind.LIST),
        set=value.rare(as_set),
        one=_object(value, spec, null_values),
    )


def _missing(value: Value, spec: Property, null_values: tuple[str, ...]) -> Sql:
    conditions = [value.sql("$text IS NULL")]
    if null_values:
        conditions.append(value.sql("$stripped IN $nulls", nulls=null_values))
    if spec.references or spec.obj_datatype not in (None, XSD + "string"):
        conditions.append(value.sql("$is_text AND is_blank($text)", is_text=value.is_kind(Kind.TEXT)))
    return any_of(conditions)


def _object(value: Value, spec: Property, null_values: tuple[str, ...]) -> Sql:
    return sql(
        "CASE WHEN $missing THEN '' ELSE $term END",
        missing=_missing(value, spec, null_values),
        term=_mapped_term(value, spec) if spec.values else _term(value, spec),
    )


def _mapped_term(value: Value, spec: Property) -> Sql:
    """Letter case counts only where the list itself tells two values apart by it."""
    listed = [text.strip() for text in spec.values]
    by_case = len({text.lower() for text in listed}) < len(listed)
    position = value.sql(
        "list_position($listed, $stripped)" if by_case else "list_position($lowered, lower($stripped))",
        listed=listed,
        lowered=sql("list_transform($listed, lambda text: lower(text))", listed=listed),
    )
    to = sql("CAST($targets AS VARCHAR[])[nth]", targets=list(spec.values.values()))
    term = _term(replace(value, cell=Sql("mapped"), decimal_mark=None, formats=()), spec)
    return sql(
        "list_transform([$position], lambda nth: CASE WHEN nth IS NULL THEN $other"
        " ELSE list_transform([$cell], lambda mapped: if(mapped.text IS NULL, '', $term))[1] END)[1]",
        position=position,
        other={"review": None, "drop": "", "keep": _term(value, spec)}[spec.others],
        cell=cell(to, Kind.TEXT),
        term=term,
    )


def _term(value: Value, spec: Property) -> Sql:
    if spec.references:
        return lexical.iri_safe(value)
    if spec.obj_datatype == "uri":
        return _between("<", lexical.iri(value), ">")
    if spec.language:
        return _between('"', lexical.string(value), f'"@{spec.language}')
    if spec.obj_datatype is None:
        return _between('"', lexical.natural(value), natural_ending(value))
    read, _ = _DATATYPES.get(spec.obj_datatype.removeprefix(XSD), (lexical.string, ""))
    return _between('"', read(value), '"' if spec.obj_datatype == XSD + "string" else f'"^^<{spec.obj_datatype}>')


def natural_ending(value: Value) -> Sql:
    """What follows the text of a literal that has its cell's own datatype."""
    cases = joined((f"WHEN {int(kind)} THEN '\"^^<{XSD}{name}>'" for kind, name in _NATURAL_TYPES.items()), " ")
    return Sql(f"CASE {value.cell}.kind {cases} ELSE '\"' END")


def _between(opening: str, text: Sql, closing: str) -> Sql:
    return Sql(f"({literal(opening)} || {text} || {literal(closing)})")
