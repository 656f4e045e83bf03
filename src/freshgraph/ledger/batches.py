"""Batches: what one extraction read, kept from then until it is applied or rejected."""

import uuid
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import parquet
from freshgraph.engine.sql import Sql
from freshgraph.ledger.damage import damaged, is_cut_short, parsed
from freshgraph.ledger.manifest import Stored, Watermark
from freshgraph.ledger.storage import Storage

_ID_TIME = "%Y%m%dT%H%M%S%f"


class Batch(Stored):
    id: str
    mapping: Mapping
    read_at: datetime
    day: date | None
    """The date that filled `{ds}`, if any."""
    rows: int
    backfill: bool
    by_hand: bool = False
    whole: bool
    """Whether it holds every row of the source."""
    watermark: Watermark | None = None
    erased: int = 0
    """How many erased records it named. Their rows are left out, though `rows` counts them."""
    erased_in: int = 0
    """The generation of the last erasure that it has been sifted for."""
    since: datetime | None = None
    """The moment from which it is a net change. It says nothing true of the source at any other."""
    files: dict[str, str] = {}
    """The stamp of each file of events in it; empty for one that must be read again."""

    @property
    def source(self) -> str:
        return self.mapping.source_name

    @property
    def label(self) -> str:
        return f"{self.source} {self.day or self.read_at.strftime('%Y-%m-%d %H:%M:%S')}"


class Batches:
    def __init__(self, storage: Storage, source: str) -> None:
        self.storage = storage
        self.folder = f"batches/{source}"

    def begin(self) -> tuple[str, datetime]:
        """An id, which sorts by when the read began. It is listed from now on, so later reads know of it."""
        now = datetime.now(UTC)
        batch_id = f"{now:{_ID_TIME}}-{uuid.uuid4().hex[:8]}"
        self.storage.replace(f"{self.folder}/{batch_id}/begun", b"")
        return batch_id, now

    def finish(self, batch: Batch, rows: Path) -> None:
        self.storage.take(rows, f"{self.folder}/{batch.id}/rows.parquet")
        self.storage.create(
            f"{self.folder}/{batch.id}/batch.json", batch.model_dump_json(exclude_defaults=True).encode()
        )

    def get(self, batch_id: str) -> Batch | None:
        return parsed(self.storage, f"{self.folder}/{batch_id}/batch.json", Batch.model_validate_json)

    def rows(self, batch_id: str, scratch: Path) -> Path:
        """The file is not there if the batch has been applied meanwhile."""
        name = f"{self.folder}/{batch_id}/rows.parquet"
        [file] = self.storage.local({name: None}, scratch)
        with suppress(FileNotFoundError):
            if is_cut_short(file):
                raise damaged(self.storage, name, "is damaged")
        return file

    def scan(self, batch_id: str, scratch: Path) -> Sql:
        return parquet([self.rows(batch_id, scratch)])

    def any_before(self, batch_id: str) -> bool:
        return any(other < batch_id for other in self.storage.children(self.folder))

    def begun_before(self, moment: datetime) -> list[str]:
        return [name for name in self.storage.children(self.folder) if name < f"{moment:{_ID_TIME}}"]

    def delete(self, batch_id: str) -> None:
        self.storage.delete(f"{self.folder}/{batch_id}/batch.json")
        self.storage.delete(f"{self.folder}/{batch_id}")
