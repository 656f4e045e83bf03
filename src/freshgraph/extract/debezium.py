"""Debezium's JSON, one event to a line. Python handles lots of lines and DuckDB the events in them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from freshgraph.compiler.cells import cell_column
from freshgraph.config.values import fold
from freshgraph.engine.sql import Sql, any_of, joined, json_pointer, sql, steps_beside
from freshgraph.errors import SourceError
from freshgraph.extract.blocks import blocks
from freshgraph.extract.collector import Collector
from freshgraph.extract.debezium_cells import Field, image_cell, is_placeholder, numeric_columns
from freshgraph.extract.files import SourceFile
from freshgraph.extract.gaps import GAP
from freshgraph.extract.limits import MAX_DEPTH, MAX_MEMBERS, too_deep

STEPS = steps_beside(__file__)
LOT_CHARS = 64_000_000
_LINES_PER_THREAD = 4096
_CHARS_PER_LINE = 32
"""What a line costs in memory even when it is blank."""

_SOURCE = "db schema table snapshot ts_ms lsn sequence file pos row commit_lsn change_lsn scn commit_scn"
_ENVELOPE = {
    "op": "VARCHAR",
    "ts_ms": "VARCHAR",
    "before": "JSON",
    "after": "JSON",
    "source": dict.fromkeys(_SOURCE.split(), "VARCHAR"),
}
_AGAIN = "Deliver the file again, with a whole event on each line."
_SMALLER = "Make that value smaller in the source, or leave its column out of the stream."
_FAULTS = {
    "broken": f"is not valid JSON. {_AGAIN}",
    "foreign": f'is not a Debezium event, with "op", "before" and "after". {_AGAIN}',
    "unknown": f'has an "op" other than c, r, u, d, t and m. {_AGAIN}',
    "no row": f'has no "after" row. {_AGAIN}',
    "deep": f"has a row that is nested over {MAX_DEPTH} deep. {_SMALLER}",
    "many": f"has a list of over {MAX_MEMBERS:,} members. {_SMALLER}",
}
_OPENING_COMMENT = re.compile(r"\s*/\*.*?\*/", re.DOTALL)


def read(collector: Collector, files: list[SourceFile]) -> None:
    reader = _Reader(collector, files)
    for lot in reader.lots():
        reader.take(lot)
        # A sample goes on until it has met every column, since one may have been added later.
        if collector.full and collector.columns.fit(list(reader.keys))[0]:
            break
    reader.finish()


class _Reader:
    def __init__(self, collector: Collector, files: list[SourceFile]) -> None:
        self.collector, self.engine, self.files = collector, collector.engine, files
        self.mapping = collector.request.mapping
        self.keys: dict[str, None] = {}
        """Every column name met in a row, as it is written."""
        self.tables: dict[str, None] = {}
        self.numeric = numeric_columns(self.mapping)
        self.decodings: dict[tuple[Sql, ...], int] = {}
        """A number for each way in which the mapped columns are encoded: the SQL that makes a cell of each."""
        self.engine.define("debezium")
        self.engine.table(
            "debezium_events",
            "SELECT 0 AS _file, CAST(0 AS BIGINT) AS _row, '' AS _fault, '' AS _op, as_version(0) AS _version,"
            " CAST(NULL AS TIMESTAMP) AS _at, false AS _initial, 0 AS _decoding, [''] AS _values WHERE false",
        )

    def lots(self) -> Iterator[Any]:
        """Arrow tables of numbered lines. Many small files share one, since each costs several statements."""
        parts, size = [], 0
        for index, file in enumerate(self.files):
            for first, block in self._blocks(index, file):
                text = block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block
                if first == 1 and (comment := _OPENING_COMMENT.match(text)):
                    text = "\n" * comment[0].count("\n") + text[comment.end() :]
                lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
                numbers = pa.arange(first, first + len(lines))
                parts.append(pa.table({"_file": pa.repeat(index, len(lines)), "_row": numbers, "line": lines}))
                size += len(text) + _CHARS_PER_LINE * len(lines)
                if size >= LOT_CHARS or self.collector.request.limit:
                    yield pa.concat_tables(parts)
                    parts, size = [], 0
        if parts:
            yield pa.concat_tables(parts)

    def _blocks(self, index: int, file: SourceFile) -> Iterator[tuple[int, str]]:
        try:
            yield from blocks(file, self.mapping.extract.encoding)
        except SourceError as error:
            self.collector.unreadable[file.place] = str(error)
            why = re.sub("^(?=[0-9])", "line ", str(error).removeprefix(file.place).lstrip(": "))
            cause = f"{GAP} {why[:1].upper()}{why[1:]}"
            self.engine.run(
                "INSERT INTO debezium_events (_file, _row, _fault) VALUES ($file, 0, $cause)", file=index, cause=cause
            )

    def take(self, lot: Any) -> None:
        engine = self.engine
        engine.connection.register("debezium_lines", pa.Table.from_batches(lot.to_batches(_LINES_PER_THREAD)))
        try:
            engine.table(
                "envelopes",
                STEPS["envelopes"],
                wrapped=json.dumps({"schema": "JSON", "payload": _ENVELOPE, **_ENVELOPE}),
                unwrapped=Sql(f"struct_pack({joined(f'{name} := top.{name}' for name in _ENVELOPE)})"),
                is_other=sql(STEPS["is_other"]),
                too_deep=too_deep(Sql("e.after")),
                too_many=sql(STEPS["too_many"], limit=MAX_MEMBERS),
            )
        finally:
            engine.connection.unregister("debezium_lines")
        self._choose_table()
        engine.run(
            "INSERT INTO debezium_events (_file, _row, _fault)"
            " SELECT _file, _row, $gap || ' This line of ' || _length || ' characters '"
            " || $faults[list_position($kinds, _kind)] FROM wanted WHERE _kind IN $kinds",
            gap=GAP,
            kinds=list(_FAULTS),
            faults=list(_FAULTS.values()),
        )
        shapes = engine.rows(
            "SELECT first_fields, _kind = 'd', json_keys(if(_kind = 'd', before, after)), json_keys(before)"
            " FROM wanted WHERE _kind IN ('c', 'u', 'r', 'd', 't') GROUP BY ALL ORDER BY ALL"
        )
        names: dict[str | None, dict[str, None]] = {}
        for schema, deleted, keys, keys_before in shapes:
            names.setdefault(schema, {}).update(dict.fromkeys([*(keys or ()), *(keys_before or ())]))
            self.keys.update(dict.fromkeys(() if deleted else keys or ()))
        self.collector.columns.limit_width(self.files[0].place, len(self.keys))
        for schema, written in names.items():
            events = self._events(schema, list(written))
            self.collector.count(engine.value(Sql(f"INSERT INTO debezium_events BY NAME {events}")))

    def _choose_table(self) -> None:
        """Leaves `wanted`: the envelopes that are not another table's."""
        chosen = self.mapping.extract.events_of
        found = self.engine.rows(
            "SELECT _table, min(_file) FROM envelopes WHERE _kind IN ('c', 'u', 'r', 'd', 't') AND _table <> ''"
            " GROUP BY _table ORDER BY 2, 1"
        )
        for table, index in found:
            self.tables[table] = None
            if len(self.tables) > 1 and not chosen:
                raise SourceError(
                    f"{self.files[index].place}: the stream has events of several tables: {', '.join(self.tables)}. "
                    'Name this source\'s with "events_of:" under "extract:".'
                )
        ours = [table for table, _ in found if self._is_chosen(table)]
        self.engine.view(
            "wanted",
            "FROM envelopes WHERE _table IN $ours OR _kind NOT IN ('c', 'u', 'r', 'd', 't') AND _table NOT IN $others",
            ours=["", *ours],
            others=["\n", *(table for table in self.tables if not self._is_chosen(table))],
        )

    def _is_chosen(self, table: str) -> bool:
        chosen = self.mapping.extract.events_of
        return not chosen or any(f".{fold(table)}".endswith(f".{fold(name)}") for name in chosen)

    def _events(self, schema: str | None, written: list[str]) -> Sql:
        mapping, fields = self.mapping, _fields(schema)
        # Events of one lot can each spell a column their own way, or use another of its names.
        spellings = {
            column: [key for name in mapping.names_of(column) for key in written if fold(key) == name]
            for column in mapping.columns
        }
        used = list(dict.fromkeys(key for keys in spellings.values() for key in keys)) or [""]

        def value(image: str, column: str) -> Sql:
            found = [f"{image}[{used.index(key) + 1}]" for key in spellings[column]]
            return Sql(f"CAST(coalesce({joined(found, empty='NULL')}) AS VARCHAR)")

        decoders = tuple(
            image_cell(
                Sql("v"),
                next((fields[key] for key in spellings[column] if key in fields), None),
                mapping.extract.decimals.get(column),
                numeric=column in self.numeric,
            )
            for column in mapping.columns
        )
        # With REPLICA IDENTITY FULL, `before` has the value that `after` leaves out.
        values = (
            f"CASE WHEN {is_placeholder(new)} AND {old} <> 'null' THEN {old} ELSE {new} END"
            for new, old in ((value("image", column), value("old", column)) for column in mapping.columns)
        )
        return sql(
            STEPS["events"],
            pointers=list(map(json_pointer, used)),
            schema=schema,
            key_differs=any_of(f"{value('old', key)} <> {value('new', key)}" for key in mapping.key_columns),
            values=joined(values),
            decoding=self.decodings.setdefault(decoders, len(self.decodings)),
        )

    def _decoded(self, events: Sql, decoders: tuple[Sql, ...]) -> Sql:
        """Columns that are decoded alike share one expression, since planning it takes longer than most files do."""
        alike: dict[Sql, list[int]] = {}
        for index, decoder in enumerate(decoders):
            alike.setdefault(decoder, []).append(index)
        lists, cells = list[str](), list[str]()
        for group, (decoder, indexes) in enumerate(alike.items()):
            values = joined(f"_values[{index + 1}]" for index in indexes)
            lists.append(f"list_transform([{values}], lambda v: {decoder}) AS g{group}")
            cells += (f"g{group}[{n}] AS {cell_column(self.mapping.columns[i])}" for n, i in enumerate(indexes, 1))
        own = "_file, _row, _op, _version, _at"
        return Sql(f"SELECT {own}, {joined(cells)} FROM (SELECT {own}, {joined(lists)} FROM {events})")

    def finish(self) -> None:
        engine, collector = self.engine, self.collector
        places = pa.array([file.place for file in self.files], pa.string())
        engine.load("debezium_files", {"_file": pa.arange(0, len(places)), "_place": places})
        collector.columns.used(list(self.keys))
        if collector.request.first:
            self._refuse_a_wrong_mapping()
        unplaced = engine.value("SELECT count(*) FROM debezium_events WHERE _version IS NULL AND _fault IS NULL")
        events = Sql(STEPS["placed"] if unplaced else "FROM debezium_events")
        parts = [Sql("SELECT _file, _row, _fault, _op, _version, _at FROM debezium_events WHERE _fault IS NOT NULL")]
        for decoders, number in self.decodings.items():
            parts.append(self._decoded(Sql(f"({events}) WHERE _decoding = {number}"), decoders))
        # A view would be planned, and its values decoded, again at each use.
        engine.table(
            "debezium_rows",
            "SELECT * EXCLUDE (_file) FROM ($parts) JOIN debezium_files USING (_file)",
            parts=joined(parts, " UNION ALL BY NAME "),
        )
        engine.run("DROP TABLE debezium_events; DROP TABLE IF EXISTS envelopes")
        collector.add_query(Sql("FROM debezium_rows"))

    def _refuse_a_wrong_mapping(self) -> None:
        """Later on, each of these can be the stream's own doing."""
        place = self.mapping.extract.path or ""
        if self.keys:
            self.collector.columns.require(place, list(self.keys))
        elif self.tables and not any(map(self._is_chosen, self.tables)):
            raise SourceError(
                f"{place}: no event is of {' or '.join(self.mapping.extract.events_of)}. "
                f'Correct "events_of:". Tables found: {", ".join(self.tables)}.'
            )
        elif not self.engine.value("SELECT count(*) FROM debezium_events WHERE _fault IS NULL"):
            for place, row, fault in self.engine.rows(
                "SELECT _place, _row, _fault FROM debezium_events JOIN debezium_files USING (_file)"
                " ORDER BY ALL LIMIT 1"
            ):
                cause = f"{place}:{row}:{fault.removeprefix(GAP)} No other line holds an event either."
                raise SourceError(self.collector.unreadable.get(place, cause))


def _fields(schema: str | None) -> dict[str, Field]:
    """An envelope's first field is `before`, which has the same columns as `after`."""
    with suppress(TypeError, KeyError, ValueError, RecursionError):
        return {field["field"]: field for field in json.loads(schema or "[]")}
    return {}
