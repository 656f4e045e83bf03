"""Waits for a bulk load on the triggerer, so that no worker slot and no lease is held meanwhile."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent


class BulkLoadTrigger(BaseTrigger):
    """With no `load_id`, the loader's queue was full, and it only pauses."""

    def __init__(self, loader: dict[str, Any], load_id: str | None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.loader, self.load_id = loader, load_id

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.{type(self).__name__}", {"loader": self.loader, "load_id": self.load_id}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        from freshgraph.targets.bulk_loader import POLL_SECONDS, BulkLoader, worth_resuming

        loader = BulkLoader(**self.loader)
        if not self.load_id:
            await asyncio.sleep(6 * POLL_SECONDS)
        while not await asyncio.to_thread(worth_resuming, loader, self.load_id):
            await asyncio.sleep(POLL_SECONDS)
        yield TriggerEvent({"load_id": self.load_id})  # type: ignore[no-untyped-call]
