"""Value types that several config models share."""

import codecs
import re
import zoneinfo
from datetime import timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from freshgraph.config.model import OneOrMany, invalid, suggest
from freshgraph.config.vocabulary import PREFIXES, expand

MAX_FORMATS = 100
PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
}
S3_URL = re.compile(r"s3://[a-z0-9][a-z0-9.-]+(/.*)?")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def fold(column: str) -> str:
    """The spelling by which column names are compared."""
    return column.strip().lower()


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", text):
        raise invalid(f'"{text}" cannot be a name.', "Use up to 100 ASCII letters, digits, _ and -.")
    return text


def _column(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise invalid("a column name is empty.", "Name the column as the source's header does.")
    return fold(text)


def _iri(text: str, info: ValidationInfo) -> str:
    # Without a context the value comes from the ledger, where it is stored expanded.
    return expand(text, PREFIXES | info.context["prefixes"]) if info.context else text


def _duration(given: Any) -> Any:
    if isinstance(given, timedelta) or str(given).startswith("P"):
        return given
    text = str(given).replace(" ", "").lower()
    if not re.fullmatch(r"0|(\d{1,6}(\.\d+)?[smhdw])+", text):
        raise invalid(f'"{given}" is not a length of time.', "Write it like 90s, 10m, 2h, 1h30m, 3d or 1w.")
    return timedelta(seconds=sum(float(n) * _SECONDS[unit] for n, unit in re.findall(r"([\d.]+)(\w)", text)))


def _zone(text: str) -> str:
    try:
        # A system's zone folder has these besides the zones, and the SQL engine does not know them.
        zoneinfo.ZoneInfo("" if re.match("localtime|posix|right/|Factory", text) else text)
    except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
        raise invalid(f'unknown time zone "{text}".', "Use a name such as UTC or Europe/Berlin.") from None
    return text


def _encoding(text: str) -> str:
    try:
        b"a".decode(text, "ignore")
    except LookupError:
        raise invalid(f'unknown encoding "{text}".', "Use one such as utf-8, latin-1 or cp1252.") from None
    return codecs.lookup(text).name


def checked_cron(text: str) -> str:
    if text in PRESETS:
        return text
    from croniter import croniter

    if len(text.split()) != 5 or not croniter.is_valid(text, strict=True):
        remedy = f'Write five cron fields, such as "0 2 * * *", or a preset. {suggest(text, PRESETS, "Presets")}'
        raise invalid(f'"{text}" is not a schedule.', remedy)
    return text


def _time_format(text: str) -> str:
    if not re.fullmatch("epoch_(days|seconds|millis|micros|nanos)|spreadsheet(_1904)?", text) and not (
        re.fullmatch(r"([^%]|%-?[dmyHIMSj]|%[aAbBYpfgnz%])+", text) and re.search(r"%-?[Yy]", text)
    ):
        remedy = (
            'Use strptime codes with a year, such as "%d/%m/%Y", '
            "spreadsheet for serial numbers, or epoch_days, epoch_seconds, epoch_millis, epoch_micros or epoch_nanos."
        )
        raise invalid(f'"{text}" is not a date format.', remedy)
    return text


def _one_order(formats: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    by_look: dict[str, str] = {}
    # Without a context they come from the ledger, whose old mappings must stay readable.
    for each in formats if info.context else ():
        other = by_look.setdefault(re.sub("%-?[dmy]", "00", each), each)
        if other.replace("%-", "%") != each.replace("%-", "%"):
            raise invalid(
                f'"{other}" and "{each}" fit the same texts, so one text could be read as either of two days.',
                'Keep the one that the source uses. If another column tells which, choose under "derive:".',
            )
    return formats


Text = Annotated[str, Field(min_length=1)]
Name = Annotated[str, AfterValidator(_name)]
Column = Annotated[str, AfterValidator(_column)]
Iri = Annotated[str, AfterValidator(_iri)]
Duration = Annotated[timedelta, BeforeValidator(_duration, json_schema_input_type=str)]
Zone = Annotated[str, AfterValidator(_zone)]
Encoding = Annotated[str, AfterValidator(_encoding)]
TimeFormats = Annotated[
    OneOrMany[Annotated[str, AfterValidator(_time_format)]], Field(max_length=MAX_FORMATS), AfterValidator(_one_order)
]
