"""The columns of the tables that the ledger keeps for each source and entity. Only `KEYS` have rows replaced."""

from freshgraph.compiler.cells import CELL, cell_column
from freshgraph.engine.sql import Sql, joined

_RANK = "_version DECIMAL(38,9), _read_at TIMESTAMP"
_STATEMENTS = (
    f"_key VARCHAR, {_RANK}, _generation BIGINT, _at TIMESTAMP, _state VARCHAR, _repair BOOLEAN, "
    "_place VARCHAR, _row BIGINT"
)

COLUMNS = {
    # What the source said of a key, whenever that differed from what it had said before; cells follow.
    # `_state` is row, absent, twins, kept (named by a row set aside) or matched (by a row with no key).
    "rows": _STATEMENTS,
    # Statements that a checkpoint moved out of the way of ordinary runs.
    "archive": _STATEMENTS,
    # Each snapshot's rows with no key, which protect the records they match; cells follow.
    "unkeyed": _RANK,
    # The files of a change stream that have been applied. `stamp` changes with the file, or with how it is read.
    "files": "place VARCHAR, stamp VARCHAR, _generation BIGINT",
    # Where in its log a source was truncated.
    "truncates": f"{_RANK}, _at TIMESTAMP, _place VARCHAR, _row BIGINT, _generation BIGINT",
    # Each key that has had a record, and so an id.
    "aliases": "_key VARCHAR, _generation BIGINT",
    # Each change in how a record stands deleted: error, retention, merged/KEY, or '' for none of those.
    "fates": "_key VARCHAR, fate VARCHAR, _generation BIGINT",
    # Valid times that were still to come when they were stored.
    "due": "_key VARCHAR, _at TIMESTAMP",
    # Changes to the number of records in each dated graph.
    "days": "_day DATE, records BIGINT",
    # Every batch applied. Only a snapshot has a `_version`.
    "batches": f"id VARCHAR, {_RANK}, _at TIMESTAMP, _generation BIGINT, result VARCHAR",
    # A review's latest generation gives its status.
    "reviews": "id VARCHAR, kind VARCHAR, status VARCHAR, _key VARCHAR, place VARCHAR, row BIGINT, col VARCHAR, "
    f"value VARCHAR, cause VARCHAR, detail VARCHAR, {_RANK}, _at TIMESTAMP, opened_at TIMESTAMP, "
    "decided_by VARCHAR, _generation BIGINT",
    # An entity's records, numbered by age; the values that rules compare follow. Each holds one id, in a numbered
    # slot: its own fingerprint, or `own_id`. `entity` is the slot whose id its entity has, and `entity_id` that id, or
    # NULL for its own fingerprint. A row with no source holds an id that its record left behind. Records that rules
    # or stewards could link share a `component`.
    "members": "n BIGINT, source VARCHAR, _key VARCHAR, live BOOLEAN, slot BIGINT, own_id VARCHAR, entity BIGINT, "
    "entity_id VARCHAR, component BIGINT",
    # Each change of a member's entity.
    "moves": "n BIGINT, slot BIGINT, own_id VARCHAR, entity BIGINT, entity_id VARCHAR, _generation BIGINT",
    # The keyed hashes of a source's erased keys.
    "erased": "hash VARCHAR",
    # The members that a rule links, or nearly does.
    "pairs": "a BIGINT, b BIGINT, rule INTEGER, score DOUBLE, near BOOLEAN",
    # Who erased how much, when and why. See `freshgraph.erasure.log`.
    "erasures": "id VARCHAR, source VARCHAR, erased_by VARCHAR, erased_at TIMESTAMP, reason VARCHAR, records BIGINT, "
    "versions BIGINT, referrers BIGINT, generation BIGINT, closed_at TIMESTAMP",
    # What stewards decided, for all entities together, so that it outlasts a change of name.
    # See `freshgraph.resolve.decisions`.
    "decisions": "id VARCHAR, kind VARCHAR, entity VARCHAR, records VARCHAR[], others VARCHAR[], predicate VARCHAR, "
    "field VARCHAR, objects VARCHAR, "
    "basis VARCHAR, as_of TIMESTAMP, decided_by VARCHAR, decided_at TIMESTAMP, why VARCHAR, undone_by VARCHAR, "
    "undone_at TIMESTAMP, undone_why VARCHAR, generation BIGINT, undone_in BIGINT",
}
KEYS = {"members": "n", "pairs": "a, b, rule", "decisions": "id", "erasures": "id"}
BY_KEY = ("rows", "archive", "aliases")
"""The tables whose files are sorted by key."""
STATED = ("rows", "archive", "unkeyed", "batches", "truncates")
"""The tables whose rows a rollback sets aside."""


def column_names(table: str) -> Sql:
    return joined(column.split()[0] for column in COLUMNS[table].split(", "))


def no_rows(table: str, cells: list[str] | None = None) -> Sql:
    """An empty relation that fixes the table's column types, whatever its files hold."""
    return no_rows_of(COLUMNS[table], cells)


def no_rows_of(columns: str, cells: list[str] | None = None) -> Sql:
    typed = [column.split() for column in columns.split(", ")]
    typed += [[cell_column(column), CELL] for column in cells or ()]
    return Sql(f"SELECT {joined(f'CAST(NULL AS {kind}) AS {name}' for name, kind in typed)} WHERE false")
