"""Knows an erased row of a source keyed by "*" once its columns, and so its key, have changed.

A row that gives the erased key under the old columns is that row. Where a column has gone, the key cannot be worked
out again, so keyed hashes of the mapped cells are compared. A namesake has those too, so such a row is only doubted.
"""

import hashlib
from collections import defaultdict
from datetime import UTC, datetime
from itertools import combinations

from freshgraph.compiler.cells import cell_column
from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.errors import SourceError
from freshgraph.ledger.damage import parsed
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import ERASURES, Stored
from freshgraph.sieve.hashes import hash_of, keep_hashes
from freshgraph.sieve.headers import Header, Headers

# Hashes of fewer cells would let whoever has the secret guess a row one value at a time.
MAX_LOST = 2

# `_key` is what is hashed. Cells that are all empty tell of nobody.
_LIKENESS = """
    SELECT _own, $shape || '/' || to_json(_kept) || to_json(list_select(_texts, _kept)) AS _key
    FROM (SELECT _key AS _own, [$texts] AS _texts FROM $rows), (SELECT unnest($kept) AS _kept)
    WHERE list_count(list_select(_texts, _kept)) > 0
"""
_MATCHES = """
    SELECT _own, _sure AND count(DISTINCT _own) OVER (PARTITION BY _key) = 1 AS _sure
    FROM ($candidates) WHERE $hash IN (FROM $erased)
"""
# A row that is a live record, under these columns or the old ones, is another than the erased one.
_RETURNING = """
    WITH names AS (
        SELECT _own, _own AS _key FROM like_rows
        UNION ALL SELECT _own, split_part(_key, '/', 2) FROM earlier_keys SEMI JOIN like_rows USING (_own)
    ), live AS (
        SELECT _key FROM $stored SEMI JOIN names USING (_key) WHERE _state IN ('row', 'absent')
        GROUP BY _key HAVING arg_max(_state, (_version, _read_at, _generation)) = 'row'
    )
    SELECT _own AS _key, bool_or(_sure) AS _sure FROM like_rows
    WHERE _own NOT IN (SELECT _own FROM names SEMI JOIN live USING (_key)) GROUP BY _own
"""


class Shape(Stored):
    """The columns that some erased rows were read with."""

    headers: list[Header]
    columns: list[str]
    """Those that were mapped, and so stored."""

    @property
    def name(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def likeness(self, rows: Sql, cells: list[str | None], kept: list[list[int]]) -> Sql:
        """For each list of positions in `kept`. `cells` has the name in `rows` of each of the columns."""
        texts = joined(f"{cell_column(name)}.text" if name else "NULL" for name in cells)
        return sql(_LIKENESS, shape=self.name, rows=rows, texts=texts, kept=kept)


def shapes_of(draft: Draft, mapping: Mapping) -> list[Shape]:
    if not mapping.keyless or mapping.source_name not in draft.state(ERASURES).erased_from:
        return []
    storage, folder = draft.ledger.storage, f"shapes/{mapping.source_name}"
    shapes = (parsed(storage, f"{folder}/{name}", Shape.model_validate_json) for name in storage.children(folder))
    return list(filter(None, shapes))


def remember_likeness(draft: Draft, source: str, keys: list[str]) -> None:
    """While the records' values are still stored."""
    rendering, storage = draft.state(source).rendering, draft.ledger.storage
    if rendering and not rendering.mapping.keyless:
        return
    columns = rendering.mapping.columns if rendering else []
    stored = draft.scan(source, "rows", "archive", cells=columns, everything=True)
    draft.engine.table("erased_rows", "FROM $all WHERE _state = 'row' AND _key IN $keys", all=stored, keys=keys)
    first_read = dict(draft.engine.rows("SELECT _key, min(_read_at) FROM erased_rows GROUP BY _key"))
    by_read: dict[datetime, list[str]] = defaultdict(list)
    for key in keys:
        by_read[first_read.get(key, draft.now).replace(tzinfo=UTC)].append(key)
    noted = Headers(storage, source)
    for read_at, own in by_read.items():
        if not (headers := sorted(noted.since(read_at))):
            continue
        shape = Shape(headers=headers, columns=[c for c in columns if any(c in header for header in headers)])
        storage.create(f"shapes/{source}/{shape.name}.json", shape.model_dump_json().encode())
        keep_hashes(draft, source, sql("SELECT $shape || '/' || unnest($keys) AS _key", shape=shape.name, keys=own))
        if count := len(shape.columns):
            sizes = range(max(count - MAX_LOST, 1), count + 1)
            kept = [list(each) for size in sizes for each in combinations(range(1, count + 1), size)]
            rows = sql("(FROM erased_rows WHERE _key IN $keys)", keys=own)
            keep_hashes(draft, source, shape.likeness(rows, list(shape.columns), kept))


def find_returning(draft: Draft, mapping: Mapping, rows: Sql, headers: set[Header], *, just_read: bool) -> int:
    """Leaves `returning_rows` (_key, _sure): new keys that are, or may be, an erased row's. Returns how many.

    Only rows that were `just_read` still have their unmapped cells, and so `_earlier`, in `source_rows`.
    """
    shapes = [each for each in shapes_of(draft, mapping) if headers and set(each.headers) != headers]
    if not shapes:
        return 0
    engine, source = draft.engine, mapping.source_name
    earlier = "SELECT _whole AS _own, unnest(_earlier) AS _key FROM source_rows WHERE _fault IS NULL"
    engine.table("earlier_keys", earlier if just_read else "SELECT '' AS _own, '' AS _key WHERE false")
    readable, candidates = Sql(f"(FROM {rows} WHERE _fault IS NULL)"), []
    for shape in shapes:
        # With several headers, an empty cell cannot be told from a column that was not there yet.
        rekeyed = "SELECT _own, _key, $sure AS _sure FROM earlier_keys WHERE starts_with(_key, $shape)"
        candidates.append(sql(rekeyed, sure=len(shape.headers) == 1, shape=shape.name))
        only_gained = all(set(old) <= set(new) for old in shape.headers for new in headers)
        if shape.columns and not (just_read and only_gained):
            candidates.append(Sql(f"SELECT *, false AS _sure FROM ({_alike(shape, mapping, readable, headers)})"))
    found = engine.table(
        "like_rows",
        _MATCHES,
        candidates=joined(candidates, " UNION ALL "),
        hash=hash_of(draft, source),
        erased=draft.scan(ERASURES, "erased"),
    )
    return found and engine.table("returning_rows", _RETURNING, stored=draft.scan(source, "rows", "archive"))


def _alike(shape: Shape, mapping: Mapping, rows: Sql, headers: set[Header]) -> Sql:
    called = (mapping.column_called(column) for column in shape.columns)
    cells = [name if all(name in header for header in headers) else None for name in called]
    lost = [column for column, name in zip(shape.columns, cells, strict=True) if not name]
    if len(lost) > min(MAX_LOST, len(cells) - 1):
        raise SourceError(
            f'{mapping.source_name}: rows have been erased from it, and with "*" for a key they cannot be told from '
            f"others without {', '.join(lost)}. Nothing was read. Map those columns again, with any old name under "
            '"aliases:". If they are gone for good, remove the erased rows from the source and give it a new '
            "source_name."
        )
    return shape.likeness(rows, cells, [[nth for nth, name in enumerate(cells, 1) if name]])
