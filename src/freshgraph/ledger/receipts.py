"""A note of each load: when a target reached which generation, and how old its facts were by then.

Receipts lie outside the chain of manifests, so that a load never waits for the ledger's writer.
"""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta

from freshgraph.errors import LedgerError
from freshgraph.ledger.damage import parsed
from freshgraph.ledger.manifest import Stored
from freshgraph.ledger.storage import Storage

log = logging.getLogger(__name__)


class Receipt(Stored):
    generation: int
    written_at: datetime
    lags: dict[str, list[tuple[float, int]]] = {}
    """For each source, (seconds from the source's commit to the store's write, number of facts)."""


class Receipts:
    def __init__(self, storage: Storage, target: str) -> None:
        self.storage = storage
        self.folder = f"loads/{target}"

    def latest(self) -> Receipt | None:
        return self._read(f"{self.folder}/latest.json")

    def add(self, receipt: Receipt) -> None:
        if receipt.lags:
            name = f"{self.folder}/{receipt.written_at:%Y-%m-%d/%H%M%S%f}.json"
            self.storage.replace(name, receipt.model_dump_json().encode())
        self.storage.replace(f"{self.folder}/latest.json", receipt.model_dump_json(exclude={"lags"}).encode())

    def between(self, start: datetime, end: datetime) -> Iterator[Receipt]:
        """Those with lags. Both times are in UTC."""
        for offset in range((end.date() - start.date()).days + 1):
            folder = f"{self.folder}/{start.date() + timedelta(days=offset)}"
            for name in self.storage.children(folder):
                if (receipt := self._read(f"{folder}/{name}")) and start <= receipt.written_at <= end:
                    yield receipt

    def _read(self, name: str) -> Receipt | None:
        try:
            return parsed(self.storage, name, Receipt.model_validate_json)
        except LedgerError as error:
            # Receipts are not synced, so a loss of power can cut one short. That must stop no load.
            log.warning("%s", error)
            return None
