"""What a run asks of a source."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from freshgraph.config.mapping import Mapping
from freshgraph.instants import start_of

if TYPE_CHECKING:
    from freshgraph.extract.documents.memory import Memory

Stamp = datetime | Decimal


@dataclass(frozen=True)
class Window:
    """A range of the watermark column: from `start`, up to but not including `end`. Times carry a zone."""

    start: Stamp
    end: datetime | None = None
    by_hand: bool = False
    """Asked for as one date, and not as part of a backfill."""


@dataclass(frozen=True)
class Request:
    mapping: Mapping
    root: Path
    days: tuple[date, ...] = ()
    """Each fills `{ds}` in turn. Only a watermark source of dated files is asked for more than one."""
    window: Window | None = None
    """A reader may return more than the window, but never less, and always the rows with no stamp."""
    limit: int | None = None
    """Set when only a sample is wanted."""
    places: tuple[str, ...] | None = None
    """The files to read, where they are not all that the path matches."""
    memory: Memory | None = None
    """What has been read of documents before."""
    first: bool = True
    """False once a stream has been read: from then on it may drop a column, or deliver only damage."""
    earlier: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """With "*" for a key: headers that erased rows had, each after a label. Rows are keyed under those too."""

    @property
    def day(self) -> date | None:
        return self.days[-1] if self.days else None


def whole_day(day: date, *, by_hand: bool = False) -> Window:
    return Window(start_of(day), start_of(day + timedelta(days=1)), by_hand)


def dated(text: str, day: date | None) -> str:
    return text.replace("{ds}", day.isoformat()) if day else text
