"""Which files a path means, on this machine or on S3."""

import glob
import re
from contextlib import suppress
from datetime import date
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp

from freshgraph.config.extract import Extract
from freshgraph.errors import SourceError, TransientError
from freshgraph.extract.request import dated

_ANY_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"


class Files:
    """A place is a file's name as people are shown it."""

    def __init__(self, root: Path, path: str) -> None:
        self.root, self.path = root, path

    def pattern(self, day: date | None) -> str:
        return dated(self.path, day)

    def in_full(self, day: date | None) -> str:
        return str(self.root / self.pattern(day))

    def places(self, day: date | None) -> list[str]:
        pattern = self.pattern(day)
        try:
            return [self._place(pattern)] if self._is_file(pattern) else self._matches(pattern)
        except OSError as error:
            raise SourceError(f'{pattern}: {error.strerror}. Check "path:" and who may read it.') from error

    def dates(self) -> list[date]:
        """Those for which a path with `{ds}` has a file, oldest first."""
        patterns = (each.replace("{ds}", _ANY_DATE) for each in {self.path, glob.escape(self.path)})
        found = (str(self.root / place) for pattern in patterns for place in self._matches(pattern))
        dates = set()
        for text in {text for place in found for text in re.findall(f"(?=({_ANY_DATE}))", place)}:
            with suppress(ValueError):
                if self.places(day := date.fromisoformat(text)):
                    dates.add(day)
        return sorted(dates)

    def stamps(self, day: date | None) -> dict[str, str]:
        """Each file of the day, or with none of every day, with a text that changes when the file does."""
        days: list[date | None] = [*self.dates()] if day is None and "{ds}" in self.path else [day]
        stamps = {}
        for place in (place for each in days for place in self.places(each)):
            with suppress(FileNotFoundError):
                stamps[place] = self._stamp(place)
        return stamps

    def on_disk(self, place: str, scratch: Path) -> Path:
        return self.root / place

    def _stamp(self, place: str) -> str:
        status = (self.root / place).stat()
        return f"{status.st_size}-{status.st_mtime_ns}"

    def _matches(self, pattern: str) -> list[str]:
        return [place for place in self._glob(pattern) if not PurePosixPath(place).name.startswith("~$")]

    def _is_file(self, name: str) -> bool:
        return (self.root / name).is_file()

    def _glob(self, pattern: str) -> list[str]:
        # Unlike Path.glob, this takes absolute patterns and passes over hidden files.
        names = glob.glob(pattern, root_dir=self.root, recursive=True)  # noqa: PTH207
        return [self._place(name) for name in sorted(names, key=Path) if self._is_file(name)]

    def _place(self, name: str) -> str:
        path = self.root / name
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()


class S3Files(Files):
    def __init__(self, path: str, conn_id: str | None) -> None:
        from freshgraph.s3 import Prefix

        super().__init__(Path(), path)
        self.bucket = Prefix("/".join(path.split("/")[:3]), conn_id)
        self._listings: dict[str, list[str]] = {}
        self._etags: dict[str, str] = {}

    def in_full(self, day: date | None) -> str:
        return self.pattern(day)

    def on_disk(self, place: str, scratch: Path) -> Path:
        # A key can hold anything, `..` included, so it names no folder here.
        file = Path(mkdtemp(dir=scratch)) / f"-{PurePosixPath(place).name[-100:]}"
        try:
            self.bucket.download(self._key(place), file)
        except FileNotFoundError:
            raise TransientError(f"{place} was removed while it was being read. Run again.") from None
        return file

    def _stamp(self, place: str) -> str:
        return self._etags[self._key(place)]

    def _is_file(self, name: str) -> bool:
        return name in self._listed(name)

    def _glob(self, pattern: str) -> list[str]:
        from fsspec.utils import glob_translate

        # As on disk, `**` beside other text is a plain `*`.
        pattern = re.sub(r"(?<=[^/*])\*{2,}|\*{2,}(?=[^/*])", "*", pattern)
        fits, fixed = re.compile(glob_translate(pattern)).match, _fixed_start(pattern).rfind("/")
        return [place for place in self._listed(pattern) if fits(place) and "/." not in place[fixed:]]

    def _place(self, name: str) -> str:
        return name

    def _listed(self, pattern: str) -> list[str]:
        """At least the objects that may match. One listing serves every pattern that lies within it."""
        start = _fixed_start(pattern)
        within = next((each for each in self._listings if start.startswith(each)), start)
        if within not in self._listings:
            keys = self.bucket.etags(self._key(start))
            self._etags |= keys
            self._listings[start] = [f"{self.bucket.url}/{key}" for key in keys if not key.endswith("/")]
        return self._listings[within]

    def _key(self, place: str) -> str:
        return place.removeprefix(f"{self.bucket.url}/")


def files_of(root: Path, extract: Extract) -> Files:
    path = extract.path or ""
    return S3Files(path, extract.conn_id) if path.startswith("s3://") else Files(root, path)


def _fixed_start(pattern: str) -> str:
    return re.split(r"[*?\[]", pattern)[0]
