"""Where results are written: a stream, or a file that appears whole or not at all."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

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
