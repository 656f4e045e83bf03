"""An entry of `derive`: a column that is worked out from others as the source is read."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from freshgraph.config.model import Clash, Model, invalid
from freshgraph.config.values import Text, fold
from freshgraph.config.vocabulary import PREFIXES, expand

MAX_EXPRESSION = 20_000
_WAYS = ("sql", "template", "constant", "path")
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_KEY = r'"(?:[^"\\])+"|[^."\[\]]+'
_STEP = re.compile(rf"\.({_KEY})|\[(\d{{1,9}}|\*)\]")


def _json_path(text: str) -> str:
    if not re.fullmatch(rf"(?:{_KEY})(?:{_STEP.pattern})*", text) or text.startswith("$"):
        remedy = 'Start with a column, as in address.city, tags[0] or items[*].sku. Quote a key with a dot: a."b.c".'
        raise invalid(f'"{text}" is not a path.', remedy)
    return text


JsonPath = Annotated[str, AfterValidator(_json_path)]
Expression = Annotated[str, Field(min_length=1, max_length=MAX_EXPRESSION)]


def path_parts(path: str) -> tuple[str, str]:
    """The column, and the way into its value as DuckDB spells it."""
    (column, _), *steps = _STEP.findall("." + path)
    inside = (f"[{index}]" if index else '."' + key.strip('"') + '"' for key, index in steps)
    return fold(column.strip('"')), "$" + "".join(inside)


def template_parts(template: str) -> list[str]:
    """Text and columns in turn, text first."""
    return [fold(part) if nth % 2 else part for nth, part in enumerate(_PLACEHOLDER.split(template))]


class Derived(Model):
    shorthand = "sql"

    sql: Expression | None = None
    """A DuckDB expression over one row's columns, which are text. Text on its own means this."""
    template: Text | None = None
    """An IRI with `{column}` in it."""
    constant: Text | None = None
    """The same text in every row."""
    path: JsonPath | None = None
    """A value inside a nested column, such as `address.city` or `items[*].sku`."""

    @field_validator("template")
    @classmethod
    def _template(cls, text: str, info: ValidationInfo) -> str:
        if not info.context:
            return text
        if text.startswith("{"):
            remedy = 'Start it with a scheme or prefix. For a column of whole IRIs, use "obj_datatype: uri" alone.'
            raise invalid(f'"{text}" does not give an IRI.', remedy)
        prefixes = PREFIXES | info.context["prefixes"]
        prefix, _, rest = text.partition(":")
        expand(_PLACEHOLDER.sub("0", text), prefixes)
        return prefixes[prefix] + rest if prefix in prefixes and not rest.startswith("//") else text

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        ways = [way for way in _WAYS if way in given]
        if len(ways) != 1:
            yield tuple(ways[1:2]), "a derived column is made in one way.", f"Give one of {', '.join(_WAYS)}."
