"""The base of every config model, and the step from a document to a model or to all its problems."""

import difflib
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from freshgraph.config.document import Document, Keys
from freshgraph.errors import ConfigError, Problem


def as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


type OneOrMany[T] = Annotated[tuple[T, ...], BeforeValidator(as_list)]

Clash = tuple[Keys, str, str]


def invalid(cause: str, remedy: str) -> PydanticCustomError:
    return PydanticCustomError("invalid", "{cause}", {"cause": cause, "remedy": remedy})


def suggest(word: str, choices: Iterable[str], label: str) -> str:
    options = list(choices)
    close = difflib.get_close_matches(word.lower(), options, n=1)
    listing = f"{label}: {', '.join(options) or 'none'}."
    return f'Did you mean "{close[0]}"? {listing}' if close else listing


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, serialize_by_alias=True)
    shorthand: ClassVar[str | None] = None
    """The key that text on its own stands for."""

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        """Settings that do not go together. Works on raw values, so that one bad value hides no clash."""
        yield from ()

    @model_validator(mode="wrap")
    @classmethod
    def _report_all(cls, given: Any, validate: Any) -> Self:
        if cls.shorthand and isinstance(given, str):
            given = {cls.shorthand: given}
        if not isinstance(given, dict):
            return validate(given)  # type: ignore[no-any-return]
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        known = {key: value for key, value in given.items() if key in keys and value is not None}
        found: list[Clash] = [
            ((key,), f'unknown key "{key}".', suggest(key, keys, "Keys allowed here"))
            for key in given
            if key not in keys
        ]
        found += cls.clashes(known)
        try:
            model: Self = validate(known)
        except ValidationError as error:
            found += map(_explain, error.errors())
        if found:
            raise ValidationError.from_exception_data(
                cls.__name__,
                [InitErrorDetails(type=invalid(*text), loc=place, input=None) for place, *text in found],
            )
        return model


def parse[M: Model](model: type[M], document: Document, **context: Any) -> M:
    problems: list[Problem] = list(document.problems)
    try:
        parsed = model.model_validate({} if document.value is None else document.value, context=context)
    except ValidationError as error:
        problems += (document.problem(*_explain(each)) for each in error.errors())
    if problems:
        raise ConfigError(problems)
    return parsed


def _explain(error: ErrorDetails) -> Clash:
    keys, context = error["loc"], error.get("ctx", {})
    name = next((key for key in reversed(keys) if isinstance(key, str)), "the entry")
    found = repr(error["input"])[:60]
    match error["type"]:
        case "invalid":
            return keys, context["cause"], context["remedy"]
        case "missing":
            return keys, f'"{name}" is missing.', f'Add "{name}:" here.'
        case "model_type" | "dict_type":
            return keys, f"{name} should hold keys and values, not {found}.", 'Write "key: value" lines.'
        case _:
            return keys, f"{name} cannot be {found}.", error["msg"].replace("Input should", "It must") + "."
