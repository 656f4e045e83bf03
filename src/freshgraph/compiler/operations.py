"""What each row of a change stream does: `_op` is row, absent, truncate, or before (the old half of an update)."""

from freshgraph.compiler.cells import Kind, cell_column
from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, joined, sql

_OPERATIONS = {
    "row": ("i", "insert", "c", "create", "r", "read", "u", "update", "upsert", "2", "4", "update_postimage"),
    "absent": ("d", "delete", "1"),
    "truncate": ("t", "truncate"),
    "before": ("3", "update_preimage"),
}
UNKNOWN_OPERATION = "is not an operation. Write I, U, D or T; in a query, with CASE."

# An old image is a delete only where the key has changed: its version has rows, and none of them has its key.
_WITHOUT_OLD_IMAGES = """
    WITH images AS NOT MATERIALIZED ($rows)
    FROM images WHERE _op IS DISTINCT FROM 'before'
    UNION ALL
    SELECT * REPLACE ('absent' AS _op) FROM (FROM images WHERE _op = 'before' AND _fault IS NULL)
    SEMI JOIN (FROM images WHERE _op = 'row') USING (_version)
    ANTI JOIN (FROM images WHERE _op = 'row') USING (_key, _version)
"""
# Debezium's reader gives an old image only where the key has changed, and both halves have the same line.
_OLD_KEYS_DELETED = """
    SELECT * REPLACE (if(_op = 'before', 'absent', _op) AS _op) FROM ($rows)
    WHERE _op IS DISTINCT FROM 'before' OR _key IS NOT NULL
"""
_LAST_STATES = """
    WITH events AS ($events),
    truncated AS (SELECT max((_version, _place, _row)) AS upto FROM events WHERE _op = 'truncate')
    SELECT * EXCLUDE (_op) FROM events WHERE _fault IS NOT NULL
    UNION ALL BY NAME
    SELECT * EXCLUDE (_op) FROM (
        SELECT _key, _version, _at, _place, _row, _fault, _op, $cells
        FROM events, truncated WHERE _fault IS NULL AND (upto IS NULL OR (_version, _place, _row) > upto)
        WINDOW so_far AS (PARTITION BY _key ORDER BY _version, _place, _row, _op ROWS UNBOUNDED PRECEDING)
        QUALIFY lead(_op) OVER so_far IS NULL
    ) WHERE _op = 'row'
"""


def operation_of(column: str) -> Sql:
    """NULL for a word that is not known."""
    cases = (sql("WHEN word IN $words THEN $op", words=words, op=op) for op, words in _OPERATIONS.items())
    word = f"lower(strip({cell_column(column)}.text))"
    return Sql(f"list_transform([{word}], lambda word: CASE {joined(cases, ' ')} END)[1]")


def events_in(mapping: Mapping, rows: Sql) -> Sql:
    """Keyed rows with no `before` left. Read as a snapshot, a stream is the last state of each key that it leaves."""
    events = sql(_OLD_KEYS_DELETED if mapping.extract.format == "debezium" else _WITHOUT_OLD_IMAGES, rows=rows)
    if mapping.extract.versioned:
        return events
    carried = "last_value(CASE WHEN {0}.kind IS DISTINCT FROM {1:d} THEN {0} END IGNORE NULLS) OVER so_far AS {0}"
    cells = joined(carried.format(cell_column(column), Kind.UNCHANGED) for column in mapping.columns)
    return sql(_LAST_STATES, events=events, cells=cells)
