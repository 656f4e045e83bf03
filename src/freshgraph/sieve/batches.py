"""Keeps erased records out of batches."""

import uuid
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from freshgraph.compiler.cells import MISSING, cell_column
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import parquet
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.errors import SourceError
from freshgraph.ledger.batches import Batch, Batches
from freshgraph.ledger.draft import Draft
from freshgraph.sieve.hashes import sieve_for
from freshgraph.sieve.headers import Header, Headers
from freshgraph.sieve.likeness import find_returning

_DOUBT = (
    "The source's columns have changed, and this may be a row that was erased, so its values were not kept. "
    "Reject it if it is. If it is someone else's, approve it, and its values come when it is next read."
)


def sifted_file(draft: Draft, mapping: Mapping, file: Path) -> tuple[Path, int]:
    """A batch's rows without what has been erased, in the same file if that is nothing; and how many records went."""
    if not (sieve := sieve_for(draft, mapping, parquet([file]))):
        return file, 0
    sifted = _written(draft, sieve.sifted(parquet([file])))
    return sifted, draft.engine.value(f"SELECT count(DISTINCT _key) FROM {parquet([file])} WHERE {sieve.goes}")


def sifted_read(
    draft: Draft, mapping: Mapping, file: Path, batch_id: str, read_at: datetime, headers: set[Header]
) -> tuple[Path, int]:
    """As `sifted_file`, while `source_rows` still holds what was read."""
    returned = 0
    if mapping.keyless:
        storage, source = draft.ledger.storage, mapping.source_name
        headers = _without_emptied(draft, mapping, file, headers)
        Headers(storage, source).note(read_at, headers, alone=not Batches(storage, source).any_before(batch_id))
        file, returned = _without_returning(draft, mapping, file, headers, just_read=True)
    file, erased = sifted_file(draft, mapping, file)
    return file, erased + returned


def sifted_again(draft: Draft, batch: Batch, file: Path) -> Path:
    """The rows of a batch that was read before an erasure."""
    headers = Headers(draft.ledger.storage, batch.source).at(batch.read_at) if batch.mapping.keyless else set()
    rest, _ = _without_returning(draft, batch.mapping, file, headers, just_read=False)
    return sifted_file(draft, batch.mapping, rest)[0]


def stored_batches(draft: Draft) -> Iterator[tuple[str, Batch | None, Path | None]]:
    """Each one's name for its rows in the ledger and, if its read has finished, itself and those rows."""
    storage = draft.ledger.storage
    for batches in (Batches(storage, source) for source in storage.children("batches")):
        for batch_id in storage.children(batches.folder):
            name = f"{batches.folder}/{batch_id}/rows.parquet"
            if not (batch := batches.get(batch_id)):
                yield name, None, None
            elif (file := batches.rows(batch_id, draft.engine.scratch)).exists():
                yield name, batch, file


def sift_stored_batches(draft: Draft) -> None:
    """A read that has not finished cannot be told from one that was killed, so its rows are dropped."""
    storage = draft.ledger.storage
    for name, batch, file in stored_batches(draft):
        if not (batch and file):
            storage.delete(name)
            continue
        try:
            sifted = sifted_again(draft, batch, file)
        except SourceError:
            # Any of its rows could be the erased one, and an erasure must not wait.
            Batches(storage, batch.source).delete(batch.id)
            continue
        if sifted != file:
            storage.replace(name, sifted.read_bytes(), durable=True)


def _without_emptied(draft: Draft, mapping: Mapping, file: Path, headers: set[Header]) -> set[Header]:
    """JSON Lines has no header: a mapped column has gone when no row of a snapshot fills it."""
    optional = [column for column in mapping.columns if mapping.is_optional(column)]
    if mapping.extract.versioned or not optional:
        return headers
    counts = joined(f"count({cell_column(column)}.text)" for column in optional)
    [(rows, *filled)] = draft.engine.rows(f"SELECT count(*), {counts} FROM {parquet([file])}")
    emptied = {column for column, count in zip(optional, filled, strict=True) if rows and not count}
    return {tuple(name for name in header if name not in emptied) for header in headers}


def _without_returning(
    draft: Draft, mapping: Mapping, file: Path, headers: set[Header], *, just_read: bool
) -> tuple[Path, int]:
    """Erased rows under new keys go, and those in doubt are set aside without their values."""
    if not find_returning(draft, mapping, parquet([file]), headers, just_read=just_read):
        return file, 0
    rest = sql(
        "SELECT * EXCLUDE (_sure) REPLACE (if(_sure IS NULL, _fault, $doubt) AS _fault, $cells)"
        " FROM $rows LEFT JOIN returning_rows USING (_key) WHERE _sure IS NOT TRUE",
        doubt=_DOUBT,
        cells=joined(f"if(_sure IS NULL, {c}, {MISSING}) AS {c}" for c in map(cell_column, mapping.columns)),
        rows=parquet([file]),
    )
    return _written(draft, rest), draft.engine.value("SELECT count(*) FROM returning_rows WHERE _sure")


def _written(draft: Draft, rows: Sql) -> Path:
    file = draft.engine.scratch / f"{uuid.uuid4().hex}.parquet"
    draft.engine.write_parquet(rows, file, codec="lz4")
    return file
