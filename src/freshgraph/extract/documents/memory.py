"""What is kept, beside the ledger, so that a document is read once. Losing it costs only time.

`tags` has the model's work as offsets, and no text. `findings` has names and sentences, so an erasure removes it.
"""

import gzip
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from freshgraph.extract.documents.findings import Finding
from freshgraph.extract.documents.models import Span
from freshgraph.ledger.damage import unzipped
from freshgraph.ledger.storage import Storage

FOLDER = "readings"


class _Kept(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Tagged(_Kept):
    model: str
    sentences: list[tuple[int, int, list[Span]]]


class Tags(_Kept):
    by_text: dict[str, Tagged] = {}
    """By a digest of the model's name and the text."""


class Read(_Kept):
    stamp: str
    """Of the document and the settings."""
    text: str
    """Its digest in `Tags`."""
    findings: list[Finding]


class Findings(_Kept):
    by_document: dict[str, Read] = {}


@dataclass(frozen=True)
class Memory:
    storage: Storage
    source: str
    keeps: bool = True
    """False in a dry run or a sweep, which change nothing."""
    erased: Callable[[str, list[str]], set[str]] = lambda _source, _keys: set()
    """Those of a source's keys that have been erased."""
    approved: Callable[[], list[dict[str, str]]] = list
    """The cells of the facts that a reviewer has approved."""
    has_run: bool = False

    def lock(self) -> AbstractContextManager[Any]:
        """A mapping's sources run side by side, and only the first need use the model."""
        return self.storage.lock(f"{FOLDER}.{self.source}.lock")

    def load[K: (Tags, Findings)](self, kind: type[K]) -> K:
        content = self.storage.get(self._name(kind))
        try:
            return kind.model_validate_json(unzipped(content)) if content else kind()
        except ValueError:
            return kind()

    def save(self, kept: Tags | Findings) -> None:
        if self.keeps:
            self.storage.replace(self._name(type(kept)), gzip.compress(kept.model_dump_json().encode(), 1))

    def forget(self, *kinds: type[Tags | Findings]) -> None:
        with self.lock():
            for kind in kinds:
                self.storage.delete(self._name(kind))

    def _name(self, kind: type[_Kept]) -> str:
        return f"{FOLDER}/{self.source}/{kind.__name__.lower()}.json.gz"


def forget_all_text(storage: Storage) -> None:
    for source in storage.children(FOLDER):
        Memory(storage, source).forget(Findings)
