"""Keeps erased records out of batches."""

import uuid
from collections.abc import Iterator
from pathlib import Path

from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import parquet
from freshgraph.erasure.hashes import sieve_for
from freshgraph.ledger.batches import Batch, Batches
from freshgraph.ledger.draft import Draft


def sifted_file(draft: Draft, mapping: Mapping, file: Path) -> tuple[Path, int]:
    """A batch's rows without what has been erased, in the same file if that is nothing; and how many records went."""
    if not (sieve := sieve_for(draft, mapping, parquet([file]))):
        return file, 0
    sifted = draft.engine.scratch / f"{uuid.uuid4().hex}.parquet"
    draft.engine.write_parquet(sieve.sifted(parquet([file])), sifted, codec="lz4")
    return sifted, draft.engine.value(f"SELECT count(DISTINCT _key) FROM {parquet([file])} WHERE {sieve.goes}")


def stored_batches(draft: Draft) -> Iterator[tuple[Batches, Batch, Path]]:
    storage = draft.ledger.storage
    for batches in (Batches(storage, source) for source in storage.children("batches")):
        for batch in filter(None, map(batches.get, storage.children(batches.folder))):
            if (file := batches.rows(batch.id, draft.engine.scratch)).exists():
                yield batches, batch, file


def sift_stored_batches(draft: Draft) -> None:
    """A read that has not finished cannot be told from one that was killed, so its rows are dropped."""
    storage = draft.ledger.storage
    for batches in (Batches(storage, source) for source in storage.children("batches")):
        for batch_id in (each for each in storage.children(batches.folder) if not batches.get(each)):
            storage.delete(f"{batches.folder}/{batch_id}/rows.parquet")
    for batches, batch, file in stored_batches(draft):
        if (sifted := sifted_file(draft, batch.mapping, file)[0]) != file:
            storage.replace(f"{batches.folder}/{batch.id}/rows.parquet", sifted.read_bytes(), durable=True)
