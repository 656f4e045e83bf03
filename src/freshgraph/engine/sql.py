"""SQL text. Names and values are quoted here and nowhere else."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from pathlib import Path
from string import Template


class Sql(str):
    """Text that is already SQL, and so is not quoted again."""

    __slots__ = ()


def identifier(name: str) -> Sql:
    return Sql('"' + name.replace('"', '""') + '"')


def literal(value: object) -> Sql:
    match value:
        case Sql():
            return value
        case None:
            return Sql("NULL")
        case bool() | int() | float():
            return Sql(value)
        case Decimal():
            return Sql(f"CAST('{value:f}' AS DECIMAL(38, 9))")
        case datetime():
            return Sql(f"TIMESTAMP '{value.astimezone(UTC).replace(tzinfo=None)}'")
        case date():
            return Sql(f"DATE '{value}'")
        case str() | Path():
            return Sql("'" + str(value).replace("'", "''").replace("\0", "' || chr(0) || '") + "'")
        case list() | tuple():
            return Sql(f"[{joined(map(literal, value))}]")
    raise TypeError(f"{type(value).__name__} has no SQL spelling")


def json_pointer(*keys: str) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def joined(parts: Iterable[str], separator: str = ", ", empty: str = "") -> Sql:
    return Sql(separator.join(parts) or empty)


def any_of(conditions: Iterable[str]) -> Sql:
    return Sql(f"({joined(conditions, ' OR ', 'false')})")


def all_of(conditions: Iterable[str]) -> Sql:
    return Sql(f"({joined(conditions, ' AND ', 'true')})")


def sql(template: str, /, **values: object) -> Sql:
    """Fill each `$name` with its value as a literal, unless the value is Sql."""
    return Sql(Template(template).substitute({name: literal(value) for name, value in values.items()}))


@cache
def steps_beside(module_file: str) -> dict[str, str]:
    """The named steps in a module's `.sql` twin. Each starts with a `-- name: meaning` line."""
    _, *parts = re.split(r"(?m)^-- (\w+): .*\n", Path(module_file).with_suffix(".sql").read_text("utf-8"))
    return {name: body.strip().removesuffix(";") for name, body in zip(parts[::2], parts[1::2], strict=True)}
