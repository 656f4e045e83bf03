"""Telling a ledger file that was cut short, and what to say of it."""

import gzip
import os
import zlib
from collections.abc import Callable
from pathlib import Path

from freshgraph.errors import LedgerError
from freshgraph.ledger.storage import Storage

_PARQUET_MARK = b"PAR1"


def damaged(storage: Storage, name: str, how: str) -> LedgerError:
    folder = name.partition("/")[0]
    otherwise = {
        "batches": ", or delete its folder and read the source again",
        "catalog": ", or delete catalog/ to start the catalog anew, without its descriptions",
        "erasing": ". Without it, that erasure stays open, and its records stay in earlier generations' changes",
        "loads": ", or delete it: only figures of freshness rest on it",
    }.get(folder, "")
    return LedgerError(f"The ledger file {storage.root}/{name} {how}. Restore it from a backup{otherwise}.")


def parsed[T](storage: Storage, name: str, parse: Callable[[bytes], T]) -> T | None:
    """None only if there is no such file. An empty one is damaged."""
    content = storage.get(name)
    try:
        return None if content is None else parse(content)
    except ValueError as error:
        raise damaged(storage, name, "cannot be parsed") from error


def unzipped(content: bytes) -> bytes:
    """Fails as a parser does."""
    try:
        return gzip.decompress(content)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(error) from error


def is_cut_short(parquet: Path) -> bool:
    with parquet.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - len(_PARQUET_MARK), 0))
        return size <= len(_PARQUET_MARK) or file.read() != _PARQUET_MARK
