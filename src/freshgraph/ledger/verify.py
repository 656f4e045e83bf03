"""Checks every file that the ledger needs against the manifest or state that names it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from freshgraph import progress
from freshgraph.errors import LedgerError
from freshgraph.hashing import checksum
from freshgraph.ledger.log import HINT, Ledger, manifest_name
from freshgraph.ledger.manifest import ERASURE_SECRET, Manifest, Segment


@dataclass
class Verified:
    generations: int = 0
    files: int = 0
    """The Parquet files that were read."""
    damage: list[str] = field(default_factory=list)


def verify(ledger: Ledger) -> Verified:
    """Goes on past damage, so as to name all of it."""
    names = (name.removesuffix(".json") for name in ledger.storage.children("manifests"))
    hint = ledger.storage.get(HINT) or b""
    last = max((int(name) for name in (*names, hint.decode(errors="replace")) if name.isdecimal()), default=0)
    result, segments, head, parent = Verified(last), list[Segment](), None, ""

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except LedgerError as error:
            result.damage += {str(error)}.difference(result.damage)

    for generation in range(1, last + 1):
        # Past a manifest that cannot be read, the next has nothing to be compared with.
        expected, head = (parent if head or generation == 1 else None), None
        with noting():
            head, parent = ledger.manifest(generation), ledger.hash_of(generation)
            segments += (*head.changes, *head.touched)
            if head.generation != generation or expected not in (None, head.parent_hash):
                raise ledger.damaged(manifest_name(generation), "does not follow from the one before it")
    for name in {**head.sources, **head.entities, **head.health} if head else ():
        with noting():
            segments += _named_by(ledger, head or Manifest(), name)
    with progress.step("Reading the ledger's files", len(segments)) as advance:
        for segment in segments:
            with noting():
                _check(ledger, segment)
            advance(1)
    result.files = len(segments)
    return result


def _named_by(ledger: Ledger, head: Manifest, name: str) -> Iterator[Segment]:
    state = ledger.state(head, name)
    yield from (each for table in state.tables.values() for each in table)
    yield from (each for sweep in ledger.health(head, name).sweeps for each in sweep.findings)
    for generation in state.configs:
        ledger.state(ledger.manifest(generation), name)
    if state.erased_in and not ledger.storage.get(ERASURE_SECRET):
        raise ledger.damaged(ERASURE_SECRET, "is missing")


def _check(ledger: Ledger, segment: Segment) -> None:
    with TemporaryDirectory(prefix="freshgraph-") as scratch:
        # With no checksum given, a bucket's own file is fetched, and not a copy of it.
        [file] = ledger.storage.local({segment.path: None}, Path(scratch))
        if not file.exists():
            raise ledger.damaged(segment.path, "is missing")
        if checksum(file) != segment.sha256:
            raise ledger.damaged(segment.path, "is damaged")
