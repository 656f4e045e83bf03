"""An entry of `predicate_mapping`."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from freshgraph.config.model import Clash, Model, OneOrMany, invalid, suggest
from freshgraph.config.values import Column, Iri, Name, Text, TimeFormats
from freshgraph.config.vocabulary import PREFIXES, XSD, XSD_NAMES, expand

MAX_VALUES = 10_000
DATATYPES = {name: XSD + name for name in ("string", "integer", "decimal", "double", "boolean", "date")} | {
    "datetime": XSD + "dateTime",
    "uri": "uri",
}


class Property(Model):
    """What one column says about a record."""

    shorthand = "predicate_uri"

    predicate_uri: Iri
    """An IRI or a prefixed name. Text on its own means this."""
    field: Text | None = None
    """The field's name in `policy.yaml`, if not the column's. It does not affect the graph."""
    aliases: OneOrMany[Column] = ()
    """Other names that the column has had."""
    obj_datatype: str | None = None
    """`string`, `uri`, `integer`, `decimal`, `double`, `boolean`, `date`, `datetime`, or a datatype IRI. Without it a
    typed value keeps its type and text stays text."""
    language: str | None = None
    """Tags text."""
    format: TimeFormats = ()
    """A date's spellings, tried in order: strptime codes such as `"%d/%m/%Y"`; `spreadsheet` or `spreadsheet_1904` for
    serial numbers; or `epoch_` with `days`, `seconds`, `millis`, `micros` or `nanos`. No two may differ only
    in the order of day, month and year."""
    references: Name | None = None
    """The source whose one-column key this column holds."""
    split: Text | None = None
    """Splits text into a set; members are trimmed. A list column is a set already. A new set replaces the old."""
    null_values: OneOrMany[str] = ()
    """Adds to the mapping's."""
    values: Annotated[dict[str, Text | None], Field(max_length=MAX_VALUES)] = {}
    """[What each of the column's texts stands for](shaping.md#value-maps)."""
    others: Literal["review", "keep", "drop"] = "review"
    """What becomes of a text that `values` does not list."""
    optional: bool = False
    """Whether the column may be absent. Otherwise that fails the run."""
    valid_from: Column | None = None
    """For a reference: the column with the start of its own [valid time](time.md)."""
    valid_to: Column | None = None
    """The column with its end."""
    attributes: dict[Column, Property] = {}
    """For a reference: a `predicate_mapping` of what is said about it."""

    @property
    def is_link(self) -> bool:
        """Whether it is a relationship with times or attributes of its own."""
        return bool(self.valid_from or self.valid_to or self.attributes)

    def as_iri(self) -> Property:
        """Unless it says what else it is."""
        is_settled = self.obj_datatype or self.language or self.references
        return self if is_settled else self.model_copy(update={"obj_datatype": "uri"})

    @field_validator("obj_datatype")
    @classmethod
    def _datatype(cls, text: str, info: ValidationInfo) -> str:
        if text.lower() in DATATYPES:
            return DATATYPES[text.lower()]
        if ":" not in text:
            raise invalid(f'unknown datatype "{text}".', suggest(text, DATATYPES, "Use an IRI, or one of"))
        iri = expand(text, PREFIXES | info.context["prefixes"]) if info.context else text
        if iri.startswith(XSD) and (name := iri.removeprefix(XSD)) not in XSD_NAMES:
            raise invalid(f'XSD has no datatype "{name}".', suggest(name, XSD_NAMES, "It has"))
        if iri == PREFIXES["rdf"] + "langString":
            raise invalid("rdf:langString needs a language.", 'Use "language:" in its place.')
        return iri

    @field_validator("values")
    @classmethod
    def _values(cls, values: dict[str, str | None], info: ValidationInfo) -> dict[str, str | None]:
        if not (info.context and info.data.get("obj_datatype") == "uri"):
            return values
        return {text: to and expand(to, PREFIXES | info.context["prefixes"]) for text, to in values.items()}

    @field_validator("language")
    @classmethod
    def _language(cls, text: str) -> str:
        from pyoxigraph import Literal as RdfLiteral

        try:
            RdfLiteral("", language=text)
        except ValueError:
            raise invalid(f'"{text}" is not a language tag.', "Write it like en or de-CH.") from None
        return text.lower()

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        datatype = re.split("[:#]", str(given.get("obj_datatype", "")))[-1].lower()
        if "references" in given and (datatype not in ("", "uri") or "language" in given):
            yield ("references",), "a reference has no datatype or language.", 'Keep "references" alone.'
        if "language" in given and datatype not in ("", "string"):
            yield ("language",), '"language" is for text only.', 'Remove it, or remove "obj_datatype".'
        if "others" in given and "values" not in given:
            yield ("others",), '"others" is for what "values" does not list.', 'Add "values:", or remove it.'
        if "format" in given and datatype not in ("date", "datetime"):
            yield ("format",), '"format" is for dates only.', 'Add "obj_datatype: date" or "datetime".'
        for key in {"valid_from", "valid_to", "attributes"}.intersection(given) if "references" not in given else ():
            remedy = 'Add "references:". The times of a whole record go at the top of the mapping.'
            yield (key,), f'"{key}" is for relationships only.', remedy
        attributes = given.get("attributes")
        for column, spec in attributes.items() if isinstance(attributes, dict) else ():
            if isinstance(spec, dict) and "references" in spec:
                remedy = "Map the table as a source of its own, whose records refer to all the parties."
                yield ("attributes", column, "references"), "an attribute cannot be a reference.", remedy
