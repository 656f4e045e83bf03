"""A ledger in a folder. A file is on disk before it is named."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from freshgraph.errors import LedgerError


class HeldByProcess:
    def check(self) -> None:
        """A lock on a file lasts as long as its process."""


class Folder:
    def __init__(self, folder: Path) -> None:
        self.folder, self.root = folder, str(folder)

    def get(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def local(self, checksums: dict[str, str | None], scratch: Path) -> list[Path]:
        return [self.folder / name for name in checksums]

    def children(self, name: str) -> list[str]:
        return sorted(path.name for path in (self.folder / name).glob("[!.]*"))

    def take(self, file: Path, name: str) -> None:
        target = self._with_folder(name)
        with _whole_or_absent(target, target):
            shutil.move(file, target)
            _sync(target, target.parent)

    def create(self, name: str, content: bytes) -> bool:
        temporary = self._temporary(name, content)
        try:
            _sync(temporary)
            os.link(temporary, self.folder / name)
        except FileExistsError:
            return False
        finally:
            temporary.unlink()
        _sync(temporary.parent)
        return True

    def replace(self, name: str, content: bytes, *, durable: bool = False) -> None:
        temporary = self._temporary(name, content)
        _sync(*[temporary] * durable)
        temporary.replace(self.folder / name)
        _sync(*[temporary.parent] * durable)

    def drop_copies(self) -> None:
        """Those that a killed writer left before it could name them."""
        for temporary in self.folder.glob("sources/*/*/.*.tmp"):
            temporary.unlink(missing_ok=True)

    def delete(self, name: str) -> None:
        if (path := self.folder / name).is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)

    @contextmanager
    def lock(self, name: str) -> Iterator[HeldByProcess]:
        with FileLock(self._with_folder(name)):
            yield HeldByProcess()

    def probe(self) -> None:
        nearest = next(each for each in (self.folder, *self.folder.parents) if each.exists())
        try:
            with TemporaryDirectory(prefix=".", dir=nearest) as trial:
                Folder(Path(trial)).create("probe", b"")
        except OSError as error:
            raise LedgerError(
                f"The ledger cannot be written in {nearest}: {error.strerror}. "
                "Give it a folder that this user may write, on a file system with hard links."
            ) from None

    def _temporary(self, name: str, content: bytes) -> Path:
        temporary = self._with_folder(name).with_name(f".{uuid.uuid4().hex}.tmp")
        with _whole_or_absent(temporary, self.folder / name):
            temporary.write_bytes(content)
        return temporary

    def _with_folder(self, name: str) -> Path:
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path


@contextmanager
def _whole_or_absent(file: Path, known_as: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        file.unlink(missing_ok=True)
        error.filename = error.filename or str(known_as)
        raise


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
