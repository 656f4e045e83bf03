"""Postgres's rows by COPY, parsed by Arrow: several times faster than making a Python object of each value."""

from collections.abc import Iterator, Sequence
from typing import Any

from freshgraph.compiler.cells import Kind, cell
from freshgraph.engine.sql import Sql
from freshgraph.extract.collector import Ready

BATCH_BYTES = 16_000_000
_FIRST_WITH_COPY = 90000  # Redshift calls itself version 8.


def _time(text: str, kind: Kind) -> str:
    """`infinity` and years beyond 1 to 9999 stay text."""
    ordinary = r"regexp_full_match($v, '\d{4}-[^B]+')"
    return f"CASE WHEN {ordinary} THEN {cell(Sql(text), kind)} ELSE {cell(Sql('$v'), Kind.TEXT)} END"


_DOUBLE = cell(Sql("double_text(CAST($v AS DOUBLE))"), Kind.DOUBLE)
_NUMERIC = (
    f"CASE WHEN contains($v, '.') THEN {cell(Sql('without_zeros($v)'), Kind.DECIMAL)}"
    f" WHEN $v IN ('NaN', 'Infinity', '-Infinity') THEN {_DOUBLE} ELSE {cell(Sql('$v'), Kind.INTEGER)} END"
)
# By type's OID. Text needs no spelling of its own.
_CELLS: dict[int, str | None] = {
    **dict.fromkeys((19, 25, 1042, 1043, 2950)),
    **dict.fromkeys((20, 21, 23), cell(Sql("$v"), Kind.INTEGER)),
    **dict.fromkeys((700, 701), _DOUBLE),
    16: cell(Sql("CAST($v = 't' AS VARCHAR)"), Kind.BOOLEAN),
    1700: _NUMERIC,
    1082: _time("$v", Kind.DATE),
    1114: _time("replace($v, ' ', 'T')", Kind.LOCAL),
    1184: _time("instant_text(utc(CAST($v AS TIMESTAMPTZ)))", Kind.INSTANT),
}


def can_copy(connection: Any, types: Sequence[int]) -> bool:
    if not (hasattr(connection, "adapters") and set(types) <= set(_CELLS)):
        return False
    return bool(connection.info.server_version >= _FIRST_WITH_COPY and connection.info.encoding == "utf-8")


def copied(connection: Any, statement: str, parameters: Sequence[Any], types: Sequence[int]) -> Iterator[list[Any]]:
    """Batches of columns."""
    with connection.cursor().copy(f"COPY ({statement}\n) TO STDOUT (FORMAT csv)", parameters or None) as rows:
        # The line in front keeps Arrow from taking a value's first character for a byte order mark.
        data = bytearray(b"-\n")
        for row in rows:
            data += row
            if len(data) > BATCH_BYTES:
                yield _columns(data, types)
                data = bytearray(b"-\n")
        if data[2:]:
            yield _columns(data, types)


def _columns(data: bytearray, types: Sequence[int]) -> list[Any]:
    import pyarrow as pa
    import pyarrow.csv

    names = list(map(str, range(len(types))))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=1, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    spellings = (_CELLS[each] for each in types)
    return [Ready(texts, made) if made else texts for texts, made in zip(table.columns, spellings, strict=True)]
