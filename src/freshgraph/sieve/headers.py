"""Which columns a source keyed by "*" had at each read. Its keys can be compared only under the same ones."""

import json
from datetime import UTC, datetime

from freshgraph.ledger.damage import parsed
from freshgraph.ledger.storage import Storage

Header = tuple[str, ...]
"""Sorted column names, as the mapping spells them. The files of one read may each have their own."""


class Headers:
    """A file for each read that changed them, named by its time."""

    def __init__(self, storage: Storage, source: str) -> None:
        self._storage, self._folder = storage, f"headers/{source}"
        self._names = sorted(storage.children(self._folder))

    def note(self, read_at: datetime, headers: set[Header], *, alone: bool) -> None:
        """Unless the read is `alone`, an earlier one may yet note others."""
        if headers and not (alone and self._names and headers == self.at(read_at)):
            content = json.dumps(sorted(headers)).encode()
            self._storage.replace(f"{self._folder}/{_name(read_at)}", content, durable=True)

    def at(self, read_at: datetime) -> set[Header]:
        return self._read(self._up_to(read_at)[-1:])

    def since(self, read_at: datetime) -> set[Header]:
        return self._read(self._names[max(len(self._up_to(read_at)) - 1, 0) :])

    def _up_to(self, read_at: datetime) -> list[str]:
        return [name for name in self._names if name <= _name(read_at)]

    def _read(self, names: list[str]) -> set[Header]:
        files = (parsed(self._storage, f"{self._folder}/{name}", json.loads) or [] for name in names)
        return {tuple(header) for file in files for header in file}


def _name(read_at: datetime) -> str:
    return f"{read_at.astimezone(UTC):%Y%m%dT%H%M%S%f}.json"
