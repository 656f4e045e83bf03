"""Where a ledger's files lie. A file appears whole or not at all."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from freshgraph.config.project import ProjectConfig
from freshgraph.ledger.folder import Folder


class Lease(Protocol):
    def check(self) -> None:
        """Raise TransientError unless it is still held, and will be for a while."""


class Storage(Protocol):
    root: str

    def get(self, name: str) -> bytes | None: ...

    def local(self, checksums: dict[str, str | None], scratch: Path) -> list[Path]:
        """These files on this machine's disk, for as long as `scratch` lasts. One that is not whole is not there."""

    def children(self, name: str) -> list[str]: ...

    def take(self, file: Path, name: str) -> None:
        """Move a finished file in under a name that nothing uses yet."""

    def create(self, name: str, content: bytes) -> bool:
        """Write the file only if it is absent, and say whether it was."""

    def replace(self, name: str, content: bytes, *, durable: bool = False) -> None:
        """Only with `durable` is it sure to outlast a loss of power."""

    def drop_copies(self) -> None:
        """Those that this machine keeps of the ledger's files."""

    def delete(self, name: str) -> None:
        """A file or a whole folder, if it is there."""

    def lock(self, name: str) -> AbstractContextManager[Lease]:
        """Waits for it. A worker that dies does not keep it."""

    def probe(self) -> None:
        """Try all that a ledger needs, leaving nothing behind."""


def open_storage(config: ProjectConfig) -> Storage:
    settings = config.settings
    if not settings.ledger.startswith("s3://"):
        return Folder(config.root / settings.ledger)
    from freshgraph.ledger.bucket import Bucket

    cache = config.root / settings.ledger_cache if settings.ledger_cache else None
    return Bucket(settings.ledger, settings.ledger_conn_id, cache)
