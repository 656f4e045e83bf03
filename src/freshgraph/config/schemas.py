"""JSON Schemas of the config files, from the models. A field's docstring is its description."""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from freshgraph.config.mapping import Mapping
from freshgraph.config.matching import Matching, Rule
from freshgraph.config.model import Model, as_list
from freshgraph.config.policy import Policy
from freshgraph.config.project import Settings

FILES: dict[str, Any] = {
    "freshgraph": Settings,
    "mapping": Mapping,
    "matching": dict[str, list[Rule] | Matching],
    "policy": dict[str, Policy],
}
FOLDER = "schemas"
_INTERNAL = "Set by freshgraph"
# Our reader takes every plain value for text, while an editor's sees 2024 as a number.
_SCALAR = {"type": ["string", "number", "boolean"]}


def keys_of(model: type[Model]) -> Iterator[tuple[str, str, str]]:
    """Each field that people write: its name in Python and in files, and its description in Markdown."""
    described = {name: text for base in reversed(model.__mro__) for name, text in _docstrings(base).items()}
    for name, field in model.model_fields.items():
        if not (text := described.get(name, "")).startswith(_INTERNAL):
            yield name, field.alias or name, text


@cache
def _docstrings(kind: type) -> dict[str, str]:
    """Read only here: pydantic can do it too, but would on every start."""
    if not issubclass(kind, Model):
        return {}
    [definition] = ast.parse(inspect.getsource(kind)).body
    return {
        ast.unparse(field.target): " ".join(ast.literal_eval(after.value).split())
        for field, after in pairwise(definition.body)  # type: ignore[attr-defined]
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


class _AsWritten(GenerateJsonSchema):
    """Describes what validators accept, and not what they return."""

    def function_before_schema(self, schema: Any) -> Any:
        made = super().function_before_schema(schema)
        return {"anyOf": [made["items"], made]} if schema["function"]["function"] is as_list else made

    def str_schema(self, schema: Any) -> Any:
        return dict(_SCALAR)

    def default_schema(self, schema: Any) -> Any:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Any:
        model, made = schema["cls"], super().model_schema(schema)
        properties = {
            key: made["properties"][key] | {"description": re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", text)}
            for _, key, text in keys_of(model)
        }
        made = made | {"properties": properties, "additionalProperties": False}
        return {"anyOf": [{"type": "string"}, made]} if model.shorthand else made


def schema_of(file: str) -> dict[str, Any]:
    made = TypeAdapter(FILES[file]).json_schema(schema_generator=_AsWritten)
    if file == "mapping":
        made["properties"]["also"]["anyOf"] = [{"$ref": "#"}, {"type": "array", "items": {"$ref": "#"}}]
        of_documents = {"required": ["extract"], "properties": {"extract": {"required": ["text"]}}}
        made |= {"required": ["source_name"], "if": of_documents, "else": {"required": made["required"]}}
    return {"$schema": _AsWritten.schema_dialect, **made, "title": f"freshgraph: {file}"}


def write_schemas(root: Path) -> list[Path]:
    (root / FOLDER).mkdir(parents=True, exist_ok=True)
    files = {root / FOLDER / f"{file}.json": schema_of(file) for file in FILES}
    for path, schema in files.items():
        path.write_text(json.dumps(schema, indent=1) + "\n", "utf-8")
    return list(files)
