"""A ledger on S3. The engine reads copies of its Parquet files, each checked against its SHA-256 on arrival."""

import os
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from freshgraph.errors import LedgerError
from freshgraph.hashing import checksum, digest
from freshgraph.ledger.lease import S3Lease
from freshgraph.s3 import Prefix

CACHE_SECONDS = 24 * 3600
_COPIES = f"{'[0-9a-f]' * 32}*.parquet*"


class Bucket:
    def __init__(self, url: str, conn_id: str | None, cache: Path | None) -> None:
        self.prefix, self.root, self.cache = Prefix(url, conn_id), url.rstrip("/"), cache
        self._sent: dict[str, Path] = {}
        self._tidied = 0.0

    def get(self, name: str) -> bytes | None:
        try:
            return self.prefix.get(name).content
        except FileNotFoundError:
            return None

    def local(self, checksums: dict[str, str | None], scratch: Path) -> list[Path]:
        def copy_of(name: str) -> Path:
            if (sent := self._sent.get(name)) and sent.exists():
                return sent
            if self.cache and (expected := checksums[name]):
                return self._fetched(name, self.cache / f"{expected}.parquet", expected)
            return self._fetched(name, scratch / f"{digest(name)}.parquet", checksums[name])

        self._tidy_cache()
        self.prefix.client  # noqa: B018 (only a task's own thread can ask Airflow for a connection)
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(copy_of, checksums))

    def children(self, name: str) -> list[str]:
        return sorted({each.removeprefix(f"{name}/").rstrip("/") for each in self.prefix.names(f"{name}/", "/")} - {""})

    def take(self, file: Path, name: str) -> None:
        self.prefix.upload(file, name)
        # The run that wrote a file often reads it next.
        self._sent = {other: path for other, path in self._sent.items() if path.exists()} | {name: file}

    def create(self, name: str, content: bytes) -> bool:
        return self.prefix.swap(name, content, None) is not None

    def replace(self, name: str, content: bytes, *, durable: bool = False) -> None:
        self.prefix.put(name, content)

    def drop_copies(self) -> None:
        for copy in self.cache.glob(_COPIES) if self.cache else ():
            copy.unlink(missing_ok=True)

    def delete(self, name: str) -> None:
        self.prefix.delete(name)
        for other, path in self._sent.items():
            if other == name or other.startswith(f"{name}/"):
                path.unlink(missing_ok=True)

    @contextmanager
    def lock(self, name: str) -> Iterator[S3Lease]:
        with S3Lease(self.prefix, name, before_first_use=self.probe) as lease:
            yield lease

    def probe(self) -> None:
        prefix, name = self.prefix, f"probes/{uuid.uuid4().hex}"
        first = prefix.swap(name, b"first", None)
        obeyed = (
            not prefix.swap(name, b"not absent", None)
            and prefix.swap(name, b"second", first)
            and not prefix.swap(name, b"not first", first)
        )
        prefix.delete(name)
        if not obeyed:
            raise LedgerError(
                f"The store behind {self.root} ignores conditional puts, so two writers could overwrite each other. "
                "Keep the ledger on one that obeys If-None-Match and If-Match."
            )

    def _fetched(self, name: str, copy: Path, expected: str | None) -> Path:
        try:
            os.utime(copy)
        except FileNotFoundError:
            arriving = copy.with_name(f"{uuid.uuid4().hex}.parquet")
            with suppress(FileNotFoundError):
                self.prefix.download(name, arriving)
                if expected in (None, checksum(arriving)):
                    arriving.replace(copy)
            arriving.unlink(missing_ok=True)
        return copy

    def _tidy_cache(self) -> None:
        if not self.cache or time.time() - self._tidied < 3600:
            return
        self._tidied = time.time()
        self.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        for copy in self.cache.glob(_COPIES):
            with suppress(FileNotFoundError):
                if self._tidied - copy.stat().st_mtime > CACHE_SECONDS:
                    copy.unlink()
