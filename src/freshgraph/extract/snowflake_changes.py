"""Snowflake's CHANGES clause: a table's net change between two moments of the server's clock."""

import re
from datetime import UTC, datetime

from freshgraph.compiler.cells import Kind, cell, cell_column
from freshgraph.config.extract import SNOWFLAKE_ACTION
from freshgraph.engine.sql import Sql, literal, sql
from freshgraph.errors import FreshgraphError
from freshgraph.extract.collector import Collector
from freshgraph.extract.database import place_of, read_database
from freshgraph.extract.dialects import Dialect
from freshgraph.extract.gaps import gap_row

_PAST_RECALL = re.compile(r"(?i)time travel data is not available|change tracking is not enabled")


def read_changes(collector: Collector, conn_id: str) -> None:
    """Where there is no last position, or the changes since it are gone, the whole table replaces what is stored."""
    window, place = collector.request.window, place_of(collector.request, conn_id)
    since = window.start if window and isinstance(window.start, datetime) else None

    def source(dialect: Dialect, table: str) -> str:
        cursor = dialect.connection.cursor()
        cursor.execute("SELECT CURRENT_TIMESTAMP(3)")
        [row] = cursor.fetchall()
        [now] = row.values() if isinstance(row, dict) else row
        collector.reached = now = max(now.astimezone(UTC), since or now)
        if since:
            return f"{table} CHANGES(INFORMATION => DEFAULT) AT({_moment(since)}) END({_moment(now)})"
        return f"(SELECT *, 'INSERT' AS \"METADATA$ACTION\" FROM {table} AT({_moment(now)})) source_query"

    try:
        read_database(collector, conn_id, source)
    except FreshgraphError as error:
        if not (since and (reason := _PAST_RECALL.search(str(error)))):
            raise
        cause = (
            f'Snowflake cannot give those since {since:%Y-%m-%d %H:%M:%S} UTC: "{reason[0]}". The whole table was read '
            "in their place. Set CHANGE_TRACKING = TRUE on it, and run more often than its retention time."
        )
        collector.add_query(gap_row(place, cause))
        since = None
        read_database(collector, conn_id, source)
    collector.since = since
    if since is None and collector.request.limit is None:
        truncate = Sql(f"{cell(literal('TRUNCATE'), Kind.TEXT)} AS {cell_column(SNOWFLAKE_ACTION)}")
        collector.add_query(sql("SELECT $place AS _place, CAST(-1 AS BIGINT) AS _row, $op", place=place, op=truncate))
    collector.shared = sql(", seconds_of($at) AS _version, $at AS _at", at=collector.reached)


def _moment(moment: datetime) -> str:
    return f"TIMESTAMP => '{moment.astimezone(UTC).isoformat(' ', 'milliseconds')}'::TIMESTAMP_TZ"
