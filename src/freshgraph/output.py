"""Where results are written: a stream, or a file that appears whole or not at all."""

import io
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from freshgraph.errors import UsageError

Location = str | os.PathLike[str]


Output = Location | BinaryIO


@contextmanager
def opened(out: Output, inputs: tuple[Location, ...] = ()) -> Iterator[BinaryIO]:
    """A file is replaced only once the new one is whole. A name ending in .gz is compressed."""
    if not isinstance(out, str | os.PathLike):
        yield out
        return
    if Path(out).resolve() in (Path(each).resolve() for each in inputs):
        raise UsageError(f"Writing to {out} would replace an input. Choose another file.")
    if Path(out).exists() and not stat.S_ISREG(Path(out).stat().st_mode):
        with io.BufferedWriter(_Named(out, out)) as device:
            yield device
        return
    path = Path(out).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with (
            io.BufferedWriter(_Named(partial, out)) as file,
            _gzipped(file) if path.suffix == ".gz" else file as stream,
        ):
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class _Named(io.FileIO):
    """A write that fails says which file it was for, as opening one does."""

    def __init__(self, path: Location, known_as: Location) -> None:
        super().__init__(os.fspath(path), "wb")
        self._known_as = os.fspath(known_as)

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            error.filename = self._known_as
            raise


def _gzipped(file: BinaryIO) -> BinaryIO:
    import pyarrow

    return cast(BinaryIO, pyarrow.output_stream(file, compression="gzip"))
