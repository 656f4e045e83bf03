"""Which files a path means, and which reader each one needs."""

import glob
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from gzip import BadGzipFile, GzipFile
from importlib import import_module
from io import BufferedIOBase
from pathlib import Path

from freshgraph.errors import MissingFile, SourceError, TransientError
from freshgraph.extract.collector import Collector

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
_ANY_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"


@dataclass(frozen=True)
class SourceFile:
    path: Path
    place: str

    @contextmanager
    def open(self) -> Iterator[BufferedIOBase]:
        """The file's bytes, unzipped if need be. Faults met while reading them become ours."""
        try:
            with self.path.open("rb") as stream:
                yield GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
        except (EOFError, BadGzipFile, zlib.error) as error:
            raise self.damaged("gzip", error) from error
        except PermissionError as error:
            raise SourceError(f"{self.place}: permission denied. Let this user read the file.") from error
        except OSError as error:
            raise TransientError(f"{self.place}: cannot be read: {error.strerror or error}.") from error

    def damaged(self, kind: str, error: BaseException) -> SourceError:
        cause = str(error).partition("\n")[0]
        return SourceError(f"{self.place}: not a complete {kind} file ({cause}). Export or copy it again.")


def read_files(collector: Collector, path: str) -> None:
    request = collector.request
    patterns = [path.replace("{ds}", day.isoformat()) for day in request.days] or [path]
    matches = [_matching(request.root, pattern) for pattern in patterns]
    if not matches[-1]:
        raise MissingFile(f'No file matches {request.root / patterns[-1]}. Check "path:", or wait for the file.')
    by_reader: dict[str, list[SourceFile]] = {}
    for found in dict.fromkeys(each for match in matches for each in match):
        place = found.relative_to(request.root) if found.is_relative_to(request.root) else found
        file = SourceFile(found, place.as_posix())
        by_reader.setdefault(_READERS[request.mapping.extract.format or _format_of(file)], []).append(file)
    for reader, files in by_reader.items():
        empty = [file for file in files if _is_empty(file)]
        # Only JSON Lines writes no rows as no bytes. Any other part would read as its records' deletion.
        if empty and empty != files and reader != "jsonl" and request.mapping.extract.mode == "snapshot":
            raise TransientError(f"{empty[0].place} is empty, unlike the other parts. Wait for it, or remove it.")
        import_module(f"{__package__}.{reader}").read(collector, [file for file in files if file not in empty])


def dates_with_files(root: Path, path: str) -> list[date]:
    """The dates for which a path with `{ds}` has a file, oldest first."""
    literal = glob.escape(path).replace("{ds}", _ANY_DATE)
    candidates = _glob(root, path.replace("{ds}", _ANY_DATE)) + _glob(root, literal)
    dates = set()
    for text in {text for found in candidates for text in re.findall(f"(?=({_ANY_DATE}))", str(found))}:
        with suppress(ValueError):
            if _matching(root, path.replace("{ds}", text)):
                dates.add(date.fromisoformat(text))
    return sorted(dates)


def _matching(root: Path, pattern: str) -> list[Path]:
    try:
        return [root / pattern] if (root / pattern).is_file() else _glob(root, pattern)
    except OSError as error:
        raise SourceError(f'{pattern}: {error.strerror}. Check "path:" and who may read it.') from error


def _glob(root: Path, pattern: str) -> list[Path]:
    # Unlike Path.glob, this takes absolute patterns and passes over hidden files.
    found = (root / name for name in glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    return sorted(path for path in found if path.is_file() and not path.name.startswith("~$"))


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
