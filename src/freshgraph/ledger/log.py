"""The chain of manifests. Creating manifest N, only if it is absent, is the whole commit."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TypeVar

from freshgraph.errors import LedgerError
from freshgraph.ledger.health import Health
from freshgraph.ledger.manifest import FORMAT, Manifest, SourceState, Stored
from freshgraph.ledger.storage import Storage, checksum
from freshgraph.quadify.rendering import digest

_HINT = "latest"
S = TypeVar("S", bound=Stored)


def _manifest_name(generation: int) -> str:
    return f"manifests/{generation:012d}.json"


class Ledger:
    def __init__(self, root: Path) -> None:
        self.storage = Storage(root)

    def head(self) -> Manifest:
        """Looks forward from a hint, so the cost does not grow with the number of generations."""
        hint = self.storage.read(_HINT) if self.storage.exists(_HINT) else b""
        if hint.isdigit() and self.storage.exists(_manifest_name(int(hint))):
            generation = int(hint)
        else:
            names = (name.removesuffix(".json") for name in self.storage.children("manifests"))
            generation = max((int(name) for name in names if name.isdigit()), default=0)
        while self.storage.exists(_manifest_name(generation + 1)):
            generation += 1
        return self.manifest(generation)

    def manifest(self, generation: int) -> Manifest:
        if generation == 0:
            return Manifest()
        name = _manifest_name(generation)
        try:
            content = json.loads(self._read(name))
            if content["format"] > FORMAT:
                raise LedgerError(
                    f"The ledger {self.storage.root} has format {content['format']}, and this release "
                    f"reads up to {FORMAT}. Upgrade freshgraph."
                )
            return Manifest.model_validate(content)
        except (ValueError, KeyError, TypeError) as error:
            raise self.damaged(name, "cannot be parsed") from error

    def hash_of(self, generation: int) -> str:
        return digest(self._read(_manifest_name(generation))) if generation else ""

    def state(self, manifest: Manifest, source: str) -> SourceState:
        return self._document(SourceState, manifest.sources.get(source))

    def health(self, manifest: Manifest, source: str) -> Health:
        return self._document(Health, manifest.health.get(source))

    def changes_since(self, generation: int, head: Manifest) -> Iterator[Manifest]:
        """The later generations that changed the graph, newest first."""
        number = head.published
        while number > generation:
            yield (manifest := self.manifest(number))
            number = manifest.previous_change

    def append(self, manifest: Manifest) -> bool:
        """False if another writer took this generation first."""
        if not self.storage.create(_manifest_name(manifest.generation), manifest.model_dump_json().encode()):
            return False
        self.storage.replace(_HINT, str(manifest.generation).encode())
        return True

    def verify_head(self) -> None:
        """Raises for the first file in use that is not as it was written."""
        head = self.head()
        tables = (table for source in head.sources for table in self.state(head, source).tables.values())
        for segment in chain(self.manifest(head.published).changes, *tables):
            if not self.storage.exists(segment.path) or checksum(self.storage.path(segment.path)) != segment.sha256:
                raise self.damaged(segment.path, "is damaged")

    def damaged(self, name: str, how: str) -> LedgerError:
        return LedgerError(f"The ledger file {self.storage.path(name)} {how}. Restore it from a backup.")

    def _document(self, model: type[S], name: str | None) -> S:
        try:
            return model.model_validate_json(self._read(name)) if name else model()
        except ValueError as error:
            raise self.damaged(str(name), "cannot be parsed") from error

    def _read(self, name: str) -> bytes:
        try:
            return self.storage.read(name)
        except FileNotFoundError:
            raise self.damaged(name, "is missing") from None
