"""The records of a change stream on which a sweep's full read and the ledger may rightly disagree."""

from datetime import date, datetime

from freshgraph.compiler.eras import era_offset
from freshgraph.config.cadence import allowance
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.errors import MissingFile
from freshgraph.extract.batch import extract_batch
from freshgraph.extract.position import position_of
from freshgraph.instants import start_of
from freshgraph.ledger.batches import Batches
from freshgraph.ledger.draft import Draft


def find_unread(
    draft: Draft, config: ProjectConfig, mapping: Mapping, batches: Batches, at: datetime, day: date | None
) -> None:
    """Leaves `unread`: the keys that the next run will change, while their events are within the source's freshness.

    It has a NULL key for a truncate. With the `day` of a dated snapshot, it also has the keys changed since then.
    """
    engine, source, oldest = draft.engine, mapping.source_name, at - allowance(mapping)
    engine.table(
        "unread",
        "SELECT _key FROM $rows WHERE _at >= CAST($since AS TIMESTAMP) AND _repair IS NOT TRUE",
        rows=draft.scan(source, "rows"),
        since=day and start_of(day),
    )
    position = position_of(draft, mapping)
    try:
        with engine.on_worker():
            batch = extract_batch(draft, config, mapping, batches, position, None, None)
            engine.view("batch", f"FROM {batches.scan(batch.id, engine.scratch)}")
    except MissingFile:
        return
    # Where events have no time of their own, the last run's stands in.
    last_run, timed = draft.state(source).last_read_at, mapping.extract.format != "snowflake_changes"
    engine.run(
        "INSERT INTO unread SELECT _key FROM batch WHERE _fault IS NULL"
        " AND coalesce(CASE WHEN $timed THEN _at END, CAST($last_run AS TIMESTAMP)) >= $oldest"
        # A lookback, or a file that has grown, gives again what is stored already.
        " AND CASE WHEN _op = 'truncate' THEN $offset + _version NOT IN (SELECT _version FROM $truncates)"
        "     ELSE (_key, $offset + _version) NOT IN (SELECT (_key, _version) FROM $rows) END",
        timed=timed,
        last_run=last_run,
        oldest=oldest,
        offset=era_offset(draft.state(source).era),
        truncates=draft.scan(source, "truncates"),
        rows=draft.scan(source, "rows", "archive"),
    )
