"""Temporary folders. They hold sources' rows, so one must not outlast its process, even one that was killed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "freshgraph-scratch-"
_LOCK, _LOCKED = "owner.lock", "owner.locked"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """By default in TMPDIR. It first removes those there whose processes are gone."""
    _remove_abandoned(parent or Path(tempfile.gettempdir()))
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with FileLock(folder / _LOCK):
            # Until now, a free lock did not mean that the owner had died.
            (folder / _LOCKED).touch()
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # Its lock is held, or it has just gone.
            if folder.lstat().st_uid == os.getuid() and (folder / _LOCKED).exists():
                with FileLock(folder / _LOCK, blocking=False):
                    shutil.rmtree(folder)
