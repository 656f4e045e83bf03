"""The chain of manifests. Creating manifest N, only if it is absent, is the whole commit."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import chain
from pathlib import Path

from freshgraph.errors import LedgerError, TransientError
from freshgraph.hashing import checksum, digest
from freshgraph.ledger.damage import damaged, is_cut_short
from freshgraph.ledger.health import Health
from freshgraph.ledger.manifest import ERASURE_SECRET, FORMAT, Manifest, Segment, SourceState, Stored
from freshgraph.ledger.storage import Storage

HINT = "latest"


class NewerFormat(LedgerError):
    """A later release has written to the ledger."""


def manifest_name(generation: int) -> str:
    return f"manifests/{generation:012d}.json"


class Ledger:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        # A document's name is never used again, so what was read once holds.
        self.document_text = lru_cache(maxsize=1024)(self._read)

    def head(self) -> Manifest:
        """Looks forward from a hint, so the cost does not grow with the number of generations."""
        hint = self.storage.get(HINT) or b""
        if hint.isdigit() and (content := self.storage.get(manifest_name(int(hint)))):
            generation = int(hint)
        else:
            names = (name.removesuffix(".json") for name in self.storage.children("manifests"))
            generation = max((int(name) for name in names if name.isdigit()), default=0)
            content = self._read(manifest_name(generation)) if generation else None
        while (following := self.storage.get(manifest_name(generation + 1))) is not None:
            generation, content = generation + 1, following
        return Manifest() if content is None else self._parsed(generation, content)

    def manifest(self, generation: int) -> Manifest:
        return self._parsed(generation, self._read(manifest_name(generation))) if generation else Manifest()

    def hash_of(self, generation: int) -> str:
        """Of what tells it from any other ledger's. An erasure, which rewrites its changes, leaves that alone."""
        manifest = self.manifest(generation)
        lasting = f"{manifest.parent_hash} {manifest.committed_at} {sorted(manifest.sources.values())}"
        return digest(lasting) if generation else ""

    def generation_at(self, moment: datetime, head: Manifest) -> int:
        """The last one committed by then."""
        numbers = range(1, head.generation + 1)
        return bisect_right(numbers, moment, key=lambda number: self.manifest(number).committed_at or moment)

    def state(self, manifest: Manifest, source: str) -> SourceState:
        return self._document(SourceState, manifest.sources.get(source) or manifest.entities.get(source))

    def health(self, manifest: Manifest, source: str) -> Health:
        return self._document(Health, manifest.health.get(source))

    def local(self, segments: list[Segment], scratch: Path) -> dict[str, Path]:
        checksums: dict[str, str | None] = {segment.path: segment.sha256 for segment in segments}
        paths = dict(zip(checksums, self.storage.local(checksums, scratch), strict=True))
        for name, path in paths.items():
            if not path.exists():
                raise self.damaged(name, "is missing or damaged")
            # A copy that is damaged is only dropped, by `verify_head`.
            if path.is_relative_to(self.storage.root) and is_cut_short(path):
                raise self.damaged(name, "is damaged")
        return paths

    def erasure_secret(self, erasures: SourceState) -> str:
        """With any other, the hashes of erased keys would match nothing."""
        content = self.storage.get(ERASURE_SECRET)
        secret = (content or b"").decode(errors="replace").strip()
        if not re.fullmatch("[0-9a-f]{64}", secret) or erasures.secret_digest not in ("", digest(secret)):
            how = "is missing" if content is None else "is damaged or another ledger's"
            raise self.damaged(ERASURE_SECRET, f"{how}, and without it erased records would come back")
        return secret

    def changes_since(self, generation: int, head: Manifest) -> Iterator[Manifest]:
        """The later generations that changed the graph, newest first."""
        number = head.published
        while number > generation:
            yield (manifest := self.manifest(number))
            number = manifest.previous_change

    def append(self, manifest: Manifest) -> bool:
        """False if another writer took this generation first."""
        if not self.storage.create(manifest_name(manifest.generation), manifest.model_dump_json().encode()):
            return False
        with suppress(OSError):  # The commit stands, and the hint may be stale.
            self.storage.replace(HINT, str(manifest.generation).encode())
        return True

    def amend(self, manifest: Manifest) -> None:
        """For an erasure alone, which changes nothing that `hash_of` covers."""
        self.storage.replace(manifest_name(manifest.generation), manifest.model_dump_json().encode(), durable=True)

    def emptiness(self) -> LedgerError:
        return LedgerError(
            f"The ledger {self.storage.root} has no manifests. "
            'Check "ledger:" in freshgraph.yaml, or restore it from a backup. In a new project, refresh first.'
        )

    def verify_head(self, scratch: Path, *, for_rebuild: bool = False) -> None:
        """Raises for the first file in use that is not as it was written. A rebuild reads only a first change."""
        head, spoilt = self.head(), []
        if for_rebuild and not head.generation:
            raise self.emptiness()
        tables = (
            table for source in head.sources | head.entities for table in self.state(head, source).tables.values()
        )
        last = self.manifest(head.published)
        for segment in chain([] if for_rebuild and last.previous_change else last.changes, *tables):
            if checksum(file := self.local([segment], scratch)[segment.path]) == segment.sha256:
                continue
            if file.is_relative_to(self.storage.root):
                raise self.damaged(segment.path, "is damaged")
            file.unlink()
            spoilt.append(file)
        if spoilt:
            raise TransientError(f"{spoilt[0]}, a copy of a ledger file, was damaged and has been dropped. Run again.")

    def damaged(self, name: str, how: str) -> LedgerError:
        return damaged(self.storage, name, how)

    def _parsed(self, generation: int, content: bytes) -> Manifest:
        try:
            document = json.loads(content)
            if document["format"] > FORMAT:
                raise NewerFormat(
                    f"The ledger {self.storage.root} has format {document['format']}, and this release "
                    f"reads up to {FORMAT}. Upgrade freshgraph."
                )
            return Manifest.model_validate(document)
        except (ValueError, KeyError, TypeError) as error:
            raise self.damaged(manifest_name(generation), "cannot be parsed") from error

    def _document[S: Stored](self, model: type[S], name: str | None) -> S:
        try:
            return model.model_validate_json(self.document_text(name)) if name else model()
        except ValueError as error:
            raise self.damaged(str(name), "cannot be parsed") from error

    def _read(self, name: str) -> bytes:
        if (content := self.storage.get(name)) is None:
            raise self.damaged(name, "is missing")
        return content
