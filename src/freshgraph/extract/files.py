"""Gives each of a source's files to the reader that it needs."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from gzip import BadGzipFile
from importlib import import_module
from io import BufferedIOBase
from pathlib import Path

from freshgraph.errors import MissingFile, SourceError, TransientError
from freshgraph.extract.collector import Collector
from freshgraph.extract.places import Files, files_of
from freshgraph.extract.unzipping import Unzipped
from freshgraph.failures import lack_of_room

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".txt": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
}
# Imported on use, so that no format pays for another's libraries.
_READERS = {
    "csv": "delimited",
    "tsv": "delimited",
    "parquet": "parquet",
    "jsonl": "jsonl",
    "xlsx": "workbook",
}


@dataclass(frozen=True)
class SourceFile:
    path: Path
    place: str

    @contextmanager
    def open(self) -> Iterator[BufferedIOBase]:
        """The file's bytes, unzipped if need be. Faults met while reading them become ours."""
        try:
            with self.path.open("rb") as stream:
                yield Unzipped(stream, self.place) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
        except (EOFError, BadGzipFile, zlib.error) as error:
            raise self.damaged("gzip", error) from error
        except PermissionError as error:
            raise SourceError(f"{self.place}: permission denied. Let this user read the file.") from error
        except OSError as error:
            if lack_of_room(error):
                raise
            raise TransientError(f"{self.place}: cannot be read: {error.strerror or error}.") from error

    def damaged(self, kind: str, error: BaseException) -> SourceError:
        cause = str(error).partition("\n")[0]
        return SourceError(f"{self.place}: not a complete {kind} file ({cause}). Export or copy it again.")


def read_files(collector: Collector) -> None:
    request = collector.request
    source = files_of(request.root, request.mapping.extract)
    days: list[date | None] = [*request.days] or [None]
    matches = [source.places(day) for day in days] if request.places is None else [list(request.places)]
    if not matches[-1] and request.places is None:
        raise no_file(source, days[-1])
    places = dict.fromkeys(each for match in matches for each in match)
    found = [SourceFile(source.on_disk(place, collector.engine.scratch), place) for place in places]
    if request.mapping.extract.format == "debezium":
        import_module(f"{__package__}.debezium").read(collector, found)
        return
    by_reader: dict[str, list[SourceFile]] = {}
    for file in found:
        reader = _READERS.get(request.mapping.extract.format or "") or _READERS[_format_of(file)]
        by_reader.setdefault(reader, []).append(file)
    for reader, files in by_reader.items():
        empty = [file for file in files if _is_empty(file)]
        # Only JSON Lines writes no rows as no bytes. Any other part would read as its records' deletion.
        if empty and empty != files and reader != "jsonl" and request.mapping.extract.mode == "snapshot":
            raise TransientError(f"{empty[0].place} is empty, unlike the other parts. Wait for it, or remove it.")
        import_module(f"{__package__}.{reader}").read(collector, [file for file in files if file not in empty])


def no_file(source: Files, day: date | None) -> MissingFile:
    return MissingFile(f'No file matches {source.in_full(day)}. Check "path:", or wait for the file.')


def _format_of(file: SourceFile) -> str:
    suffix = Path(file.path.name.lower().removesuffix(".gz")).suffix
    if suffix not in _FORMATS:
        raise SourceError(
            f'{file.place}: the name does not tell the format. Add "format:" under "extract:", '
            f"one of {', '.join(_READERS)}."
        )
    return _FORMATS[suffix]


def _is_empty(file: SourceFile) -> bool:
    with file.open() as stream:
        return not stream.read(1)
