"""Checks every file that the ledger needs: against the manifest or state that names it, or else that it is whole."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise

from freshgraph import progress
from freshgraph.engine.scratch import scratch_folder
from freshgraph.errors import LedgerError
from freshgraph.hashing import checksum
from freshgraph.ledger.batches import Batches
from freshgraph.ledger.damage import parsed
from freshgraph.ledger.log import HINT, Ledger, NewerFormat, manifest_name
from freshgraph.ledger.manifest import Manifest, Segment

# The folders of JSON files that no manifest names.
_LOOSE = ("erasing", "headers", "shapes", "loads")


@dataclass
class Verified:
    generations: int = 0
    files: int = 0
    """The Parquet files that were read."""
    damage: list[str] = field(default_factory=list)


def verify(ledger: Ledger) -> Verified:
    """Goes on past damage, so as to name all of it. A newer format is no damage, and is refused."""
    return _Verifier(ledger).run()


class _Verifier:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.storage = ledger, ledger.storage
        self.segments: list[Segment] = []
        self.damage: dict[str, None] = {}

    def run(self) -> Verified:
        # The hint is read first, since a run that goes on meanwhile moves it after writing its manifest.
        hint = self.storage.get(HINT) or b""
        names = (name.removesuffix(".json") for name in self.storage.children("manifests"))
        present = sorted(int(name) for name in names if name.isdecimal())
        last = max([*present, int(hint) if hint.isdigit() else 0])
        if not last:
            self._note(self.ledger.emptiness())
        self._note_gaps([0, *present, last + 1])
        if head := self._follow_chain(present):
            self._read_states(head)
        with progress.step("Reading the ledger's files", len(self.segments)) as advance:
            for segment in self.segments:
                self._check_segment(segment)
                advance(1)
        for batches in (Batches(self.storage, source) for source in self.storage.children("batches")):
            for batch_id in self.storage.children(batches.folder):
                self._check_batch(batches, batch_id)
        for folder in _LOOSE:
            self._parse_all_in(folder)
        return Verified(last, len(self.segments), list(self.damage))

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except NewerFormat:
            raise
        except LedgerError as error:
            self._note(error)

    def _note(self, error: LedgerError) -> None:
        self.damage[str(error)] = None

    def _note_gaps(self, generations: list[int]) -> None:
        for before, after in pairwise(generations):
            if (missing := after - before - 1) > 0:
                others = f", and so are the next {missing - 1:,}" * (missing > 1)
                self._note(self.ledger.damaged(manifest_name(before + 1), f"is missing{others}"))

    def _follow_chain(self, generations: list[int]) -> Manifest | None:
        """Returns the last manifest, if it can be read."""
        manifest, hashes = None, {0: ""}
        for generation in generations:
            manifest = None
            with self._noting():
                manifest, hashes[generation] = self.ledger.manifest(generation), self.ledger.hash_of(generation)
                self.segments += (*manifest.changes, *manifest.touched)
                # Past a manifest that cannot be read, the next has nothing to be compared with.
                if manifest.generation != generation or hashes.get(generation - 1) not in (None, manifest.parent_hash):
                    raise self.ledger.damaged(manifest_name(generation), "does not follow from the one before it")
        return manifest

    def _read_states(self, head: Manifest) -> None:
        ledger = self.ledger
        for name in head.health:
            with self._noting():
                self.segments += (each for sweep in ledger.health(head, name).sweeps for each in sweep.findings)
        for name in head.sources | head.entities:
            with self._noting():
                state = ledger.state(head, name)
                self.segments += (each for table in state.tables.values() for each in table)
                for generation in state.configs:
                    with self._noting():
                        ledger.state(ledger.manifest(generation), name)
                if state.erased_in:
                    ledger.erasure_secret(state)

    def _check_segment(self, segment: Segment) -> None:
        with self._noting(), scratch_folder() as scratch:
            # With no checksum given, a bucket's own file is fetched, and not a copy of it.
            [file] = self.storage.local({segment.path: None}, scratch)
            if not file.exists():
                raise self.ledger.damaged(segment.path, "is missing")
            if checksum(file) != segment.sha256:
                raise self.ledger.damaged(segment.path, "is damaged")

    def _check_batch(self, batches: Batches, batch_id: str) -> None:
        with self._noting(), scratch_folder() as scratch:
            # One that has been applied meanwhile loses its description first.
            if batches.get(batch_id) and not batches.rows(batch_id, scratch).exists() and batches.get(batch_id):
                raise self.ledger.damaged(f"{batches.folder}/{batch_id}/rows.parquet", "is missing")

    def _parse_all_in(self, folder: str) -> None:
        for name in self.storage.children(folder):
            if not name.endswith(".json"):
                self._parse_all_in(f"{folder}/{name}")
                continue
            with self._noting():
                parsed(self.storage, f"{folder}/{name}", json.loads)
