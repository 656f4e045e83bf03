"""Days, instants and epoch seconds, all in UTC."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def epoch_seconds(moment: datetime) -> Decimal:
    return Decimal((moment - EPOCH) // timedelta(microseconds=1)).scaleb(-6)


def instant_of(seconds: Decimal) -> datetime:
    return EPOCH + timedelta(microseconds=int(seconds.scaleb(6)))


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)
