"""Reads a gzipped file, and stops at one that swells as no table does."""

from gzip import GzipFile
from io import BufferedReader
from pathlib import Path

from freshgraph.errors import SourceError

MAX_RATIO = 200
MAX_SWOLLEN_BYTES = 250_000_000
"""Up to this much may exceed the ratio, as a sheet's million empty rows do."""
STRETCH_BYTES = 16_000_000
"""The ratio is taken over each such stretch, so that a sound beginning hides nothing."""


class _Sipped:
    """Small reads keep the position close to what has been unzipped."""

    def __init__(self, file: BufferedReader) -> None:
        self._file, self.seek = file, file.seek

    def read(self, size: int, /) -> bytes:
        return self._file.read(min(size, 8192))


class _Measured(GzipFile):
    def __init__(self, file: BufferedReader) -> None:
        super().__init__(fileobj=_Sipped(file), mode="rb")
        self._file = file
        self._stretch_start, self._unzipped = 0, 0
        self.swollen_bytes = 0

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self._unzipped += len(data)
        if self._unzipped >= STRETCH_BYTES:
            if is_swollen(self._file.tell() - self._stretch_start, self._unzipped):
                self.swollen_bytes += self._unzipped
            self._stretch_start, self._unzipped = self._file.tell(), 0
        return data


class Unzipped(_Measured):
    def __init__(self, file: BufferedReader, place: str) -> None:
        super().__init__(file)
        self._place = place

    def read(self, size: int | None = -1) -> bytes:
        was_sound = not self.swollen_bytes
        data = super().read(size)
        if was_sound and self.swollen_bytes:
            self._skim()
        return data

    def _skim(self) -> None:
        """Unzipping alone finds a bomb far sooner than parsing its rows would."""
        with Path(self._file.name).open("rb") as file, _Measured(file) as ahead:
            while ahead.read(STRETCH_BYTES):
                if ahead.swollen_bytes > MAX_SWOLLEN_BYTES:
                    raise swelling(self._place, "unzip it first")


def is_swollen(zipped: int, unzipped: int) -> bool:
    return unzipped >= STRETCH_BYTES and unzipped > MAX_RATIO * zipped


def swelling(place: str, remedy: str) -> SourceError:
    return SourceError(
        f"{place}: it unzips to over {MAX_RATIO} times its size, so it repeats itself as tables seldom do. "
        f"Check what wrote it; if it is right, {remedy}."
    )
