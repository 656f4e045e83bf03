"""The manual's page of every config key: `make reference` writes it."""

import json
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, Literal, get_args, get_origin

from pydantic import ByteSize
from pydantic.fields import FieldInfo

from freshgraph.config.model import Model
from freshgraph.config.schemas import FILES, keys_of

_HEADINGS = {
    "freshgraph": "freshgraph.yaml",
    "mapping": "A mapping",
    "matching": "matching.yaml",
    "policy": "policy.yaml",
}
_OPENING = """# Every config key

Generated from the code, as are the [schemas for editors](config.md#in-an-editor). A key that takes a list also
takes one value alone."""


def reference() -> str:
    lines, seen = [_OPENING], set[type]()
    for file, kind in FILES.items():
        lines += ["", f"## {_HEADINGS[file]}"]
        waiting: list[Any] = [each for each in _within(kind) if isinstance(each, type)]
        while waiting:
            if (model := waiting.pop(0)) not in seen:
                seen.add(model)
                lines += _section(model)
                waiting[:0] = (
                    e for f in model.model_fields.values() for e in _within(f.annotation) if isinstance(e, type)
                )
    return "\n".join(lines) + "\n"


def _section(model: type[Model]) -> Iterator[str]:
    yield from ("", f"### {model.__name__}", "", "| Key | Default | Meaning |", "|---|---|---|")
    for name, key, text in keys_of(model):
        field = model.model_fields[name]
        inner = list(dict.fromkeys(_within(field.annotation)))
        blocks = [f"[{each.__name__}](#{each.__name__.lower()})" for each in inner if isinstance(each, type)]
        choices = [f"`{each}`" for each in inner if isinstance(each, str) and f"`{each}`" not in text]
        more = f" See {', '.join(blocks)}." * bool(blocks) + f" One of {', '.join(choices)}." * (len(choices) > 1)
        yield f"| `{key}` | {_default(field)} | {text}{more} |"


def _within(annotation: Any) -> Iterator[Any]:
    """The models and the fixed words that a type allows."""
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    elif get_origin(annotation) is Literal:
        yield from get_args(annotation)
    else:
        for each in get_args(annotation):
            yield from _within(each)


def _default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required():
        return "required"
    if field.default_factory or value in (None, "", (), {}):
        return ""
    if isinstance(value, timedelta):
        value = f"{value.total_seconds() / 60:g}m"
    elif isinstance(value, ByteSize):
        value = f"{value / 1e9:g}GB"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


if __name__ == "__main__":
    print(reference(), end="")
