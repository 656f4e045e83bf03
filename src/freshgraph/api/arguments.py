"""What callers pass, as the values that the core takes."""

import datetime
from contextlib import suppress

from pydantic_core import PydanticCustomError

from freshgraph.config.vocabulary import checked_base
from freshgraph.errors import UsageError

Day = datetime.date | str


Moment = datetime.datetime | Day


def as_base(base: str) -> str:
    try:
        return checked_base(base)
    except PydanticCustomError as error:
        raise UsageError(f"The base {error.message()}") from None


def as_date(day: Day) -> datetime.date:
    if isinstance(day, datetime.date):
        return datetime.date(day.year, day.month, day.day)
    with suppress(ValueError):
        if (parsed := datetime.date.fromisoformat(day)) < datetime.date.max:
            return parsed
    raise UsageError(f'"{day}" is not a date that can be used. Write it as YYYY-MM-DD.')


def as_moment(moment: Moment) -> datetime.datetime:
    """A bare date means the end of that UTC day, and a time with no zone is in UTC."""
    try:
        if isinstance(moment, str):
            text = moment.strip()
            moment = (datetime.datetime if len(text) > 10 else datetime.date).fromisoformat(text.upper())
        if not isinstance(moment, datetime.datetime):
            moment = datetime.datetime.combine(moment, datetime.time.max)
        return moment.astimezone(datetime.UTC) if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)
    except ValueError, OverflowError:
        raise UsageError(f'"{moment}" is not a time. Write it like 2024-03-05 or 2024-03-05T09:30:00Z.') from None
