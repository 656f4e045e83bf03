"""The part of the Python API that needs no project."""

import datetime
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from pydantic_core import PydanticCustomError

from freshgraph.config.document import read_document
from freshgraph.config.mapping import parse_mapping
from freshgraph.config.parts import with_parts
from freshgraph.config.vocabulary import checked_base
from freshgraph.errors import UsageError
from freshgraph.results import FileResult

DEFAULT_BASE = "https://kg.example.com/"

Day = datetime.date | str
Moment = datetime.datetime | Day
Location = str | os.PathLike[str]
Output = Location | BinaryIO


def quadify_file(
    mapping: Location, file: Location, out: Output, *, date: Day | None = None, base: str = DEFAULT_BASE
) -> FileResult:
    """Write a file's rows as N-Quads in the dated graph of `date`, by default today. No state is kept."""
    from freshgraph.quadify.stateless import file_request, write_quads

    mappings = [parse_mapping(document, {}) for document in with_parts(read_document(Path(mapping)))]
    base, day = as_base(base), as_date(date) if date else datetime.datetime.now(datetime.UTC).date()
    with opened(out, inputs=(file, mapping)) as stream:
        results = [write_quads(file_request(each, Path(file), day), stream, base) for each in mappings]
    return FileResult(sum(each.records for each in results), sum(each.rejected for each in results))


def quadify_r2rml(mapping: Location, conn_id: str, out: Output, *, base: str = DEFAULT_BASE) -> FileResult:
    """Run an R2RML mapping against an Airflow connection. `base` goes before relative IRIs."""
    from freshgraph.r2rml.run import write_quads

    with opened(out, inputs=(mapping,)) as stream:
        return write_quads(Path(mapping), conn_id, stream, as_base(base))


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
    except (ValueError, OverflowError):
        raise UsageError(f'"{moment}" is not a time. Write it like 2024-03-05 or 2024-03-05T09:30:00Z.') from None


@contextmanager
def opened(out: Output, inputs: tuple[Location, ...] = ()) -> Iterator[BinaryIO]:
    """A file is replaced only once the new one is whole. A name ending in .gz is compressed."""
    if not isinstance(out, str | os.PathLike):
        yield out
        return
    if Path(out).resolve() in (Path(each).resolve() for each in inputs):
        raise UsageError(f"Writing to {out} would replace an input. Choose another file.")
    if Path(out).exists() and not stat.S_ISREG(Path(out).stat().st_mode):
        with Path(out).open("wb") as device:
            yield device
        return
    path = Path(out).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with _gzipped(partial) if path.suffix == ".gz" else partial.open("wb") as stream:
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _gzipped(path: Path) -> BinaryIO:
    import pyarrow

    return cast(BinaryIO, pyarrow.output_stream(path, compression="gzip"))
