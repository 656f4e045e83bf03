"""The folder that holds a ledger. A file appears whole or not at all, and is on disk before it is named."""

import hashlib
import os
import shutil
import uuid
from pathlib import Path

from filelock import FileLock


class Storage:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, name: str) -> Path:
        return self.root / name

    def exists(self, name: str) -> bool:
        return self.path(name).exists()

    def read(self, name: str) -> bytes:
        return self.path(name).read_bytes()

    def children(self, name: str) -> list[str]:
        return sorted(path.name for path in self.path(name).glob("[!.]*"))

    def take(self, file: Path, name: str) -> None:
        """Move a finished file in under a name that nothing uses yet."""
        target = self._with_folder(name)
        shutil.move(file, target)
        _sync(target, target.parent)

    def create(self, name: str, content: bytes) -> bool:
        """Write the file only if it is absent, and say whether it was."""
        temporary = self._temporary(name, content)
        try:
            _sync(temporary)
            os.link(temporary, self.path(name))
        except FileExistsError:
            return False
        finally:
            temporary.unlink()
        _sync(temporary.parent)
        return True

    def replace(self, name: str, content: bytes) -> None:
        self._temporary(name, content).replace(self.path(name))

    def delete(self, name: str) -> None:
        if self.path(name).is_dir():
            shutil.rmtree(self.path(name), ignore_errors=True)
        else:
            self.path(name).unlink(missing_ok=True)

    def lock(self, name: str) -> FileLock:
        return FileLock(self._with_folder(name))

    def _temporary(self, name: str, content: bytes) -> Path:
        temporary = self._with_folder(name).with_name(f".{uuid.uuid4().hex}.tmp")
        temporary.write_bytes(content)
        return temporary

    def _with_folder(self, name: str) -> Path:
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        return self.path(name)


def checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
