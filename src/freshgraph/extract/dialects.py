"""What differs between databases: names, column types, and how to stream rows exactly."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from enum import Enum, auto
from functools import partial
from typing import Any

_exact_json = partial(json.loads, parse_float=Decimal)


class Holds(Enum):
    """What a watermark column holds, as far as the database says."""

    INSTANTS = auto()
    WALL_TIMES = auto()
    DATES = auto()
    SOME_TIME = auto()
    NUMBERS = auto()
    TEXT = auto()
    ANYTHING = auto()
    UNKNOWN = auto()


class Dialect:
    """Any DB-API driver."""

    def __init__(self, connection: Any, quotes: str) -> None:
        self.connection = connection
        self._opening, _, self._closing = quotes.partition("{}")
        self._driver = sys.modules.get(type(connection).__module__.partition(".")[0])

    def quoted(self, name: str) -> str:
        return self._opening + name.replace(self._closing, self._closing * 2) + self._closing

    def plain(self, name: str) -> str:
        """A name that was written without quotes."""
        return name

    def placeholder(self, statement: str) -> str | None:
        """None where parameters cannot be added safely: drivers disagree on how a literal % is written."""
        style = getattr(self._driver, "paramstyle", None)
        if style in ("format", "pyformat") and "%" not in statement:
            return "%s"
        return "?" if style == "qmark" else None

    def holds(self, type_code: Any) -> Holds:
        for name, holds in (("DATETIME", Holds.SOME_TIME), ("NUMBER", Holds.NUMBERS)):
            if hasattr(self._driver, name) and type_code == getattr(self._driver, name):
                return holds
        return Holds.UNKNOWN

    def header(self, description: Sequence[Any]) -> list[str]:
        return [column[0] for column in description]

    def streaming_cursor(self) -> Any:
        return self.connection.cursor()

    def parser(self, type_code: Any) -> Callable[[Any], Any] | None:
        """What turns the driver's value into the real one, if anything is needed."""
        return None


class Sqlite(Dialect):
    def plain(self, name: str) -> str:
        return self.quoted(name)

    def holds(self, type_code: Any) -> Holds:
        return Holds.ANYTHING

    def header(self, description: Sequence[Any]) -> list[str]:
        # A subquery's second "name" comes back as "name:1".
        names = super().header(description)
        known = set(map(str.lower, names))
        return [base if (base := re.sub(r":\d+$", "", name)).lower() in known else name for name in names]


class Postgres(Dialect):
    def __init__(self, connection: Any, quotes: str) -> None:
        super().__init__(connection, quotes)
        if hasattr(connection, "adapters"):
            _load_exactly(connection)
        # So that the spelling of times and floats does not depend on the server's settings.
        connection.cursor().execute("SET DateStyle = ISO; SET extra_float_digits = 3")

    def plain(self, name: str) -> str:
        return self.quoted(name.lower())

    def placeholder(self, statement: str) -> str:
        return "%s"

    def holds(self, type_code: Any) -> Holds:
        numbers = dict.fromkeys((20, 21, 23, 701, 1700), Holds.NUMBERS)
        times = {1184: Holds.INSTANTS, 1114: Holds.WALL_TIMES, 1082: Holds.DATES}
        return (numbers | times | {25: Holds.TEXT, 1043: Holds.TEXT}).get(type_code, Holds.UNKNOWN)

    def streaming_cursor(self) -> Any:
        return self.connection.cursor(name="freshgraph")


def _load_exactly(connection: Any) -> None:
    from psycopg import DataError
    from psycopg.adapt import Loader
    from psycopg.pq import Format
    from psycopg.rows import tuple_row
    from psycopg.types.json import set_json_loads
    from psycopg.types.string import TextLoader

    adapters = connection.adapters
    oids = [adapters.types[name].oid for name in ("date", "time", "timestamp", "timestamptz")]
    stock = {oid: adapters.get_loader(oid, Format.TEXT) for oid in oids}

    class TimeOrText(Loader):
        """Python has no date for `infinity`, and one such value must not fail the read."""

        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._load = stock[oid](oid, context).load

        def load(self, data: Any) -> Any:
            try:
                return self._load(data)
            except DataError:
                return bytes(data).decode()

    for oid in oids:
        adapters.register_loader(oid, TimeOrText)
    adapters.register_loader("interval", TextLoader)  # A timedelta has no months.
    set_json_loads(_exact_json, connection)
    connection.row_factory = tuple_row


class Snowflake(Dialect):
    """Rows come by `fetchmany`: the connector's Arrow batches turn decimals into floats."""

    def plain(self, name: str) -> str:
        return self.quoted(name.upper())

    def placeholder(self, statement: str) -> str:
        return "%s"

    def holds(self, type_code: Any) -> Holds:
        return {
            "FIXED": Holds.NUMBERS,
            "REAL": Holds.NUMBERS,
            "TEXT": Holds.TEXT,
            "DATE": Holds.DATES,
            "TIMESTAMP_NTZ": Holds.WALL_TIMES,
            "TIMESTAMP_LTZ": Holds.INSTANTS,
            "TIMESTAMP_TZ": Holds.INSTANTS,
        }.get(self._type_name(type_code), Holds.UNKNOWN)

    def parser(self, type_code: Any) -> Callable[[Any], Any] | None:
        return _variant if self._type_name(type_code) in ("VARIANT", "OBJECT", "ARRAY", "MAP") else None

    def _type_name(self, type_code: int) -> str:
        from snowflake.connector.constants import FIELD_ID_TO_NAME

        return str(FIELD_ID_TO_NAME[type_code])


def _variant(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    # Snowflake spells a NULL inside an array `undefined`, which is not JSON.
    return _exact_json(re.sub(r'("(?:[^"\\]|\\.)*+")|\bundefined\b', lambda found: found[1] or "null", value))


DIALECTS = {"postgres": Postgres, "snowflake": Snowflake, "sqlite": Sqlite}
