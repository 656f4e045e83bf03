"""A change stream's events. Unlike rows with versions, they can delete, truncate, and share a version."""

from datetime import date
from decimal import Decimal

from freshgraph.compiler.cells import cell_columns
from freshgraph.compiler.eras import era_offset, in_era
from freshgraph.compiler.keys import VERSION_LIMIT
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.extract.position import stamp_prefix
from freshgraph.ledger.batches import Batch
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.quadify import watermark
from freshgraph.quadify.intake import Intake
from freshgraph.quadify.screen import content_of

STEPS = steps_beside(__file__)


def take_events(draft: Draft, rendering: Rendering, batch: Batch, *, end_others: bool) -> Intake:
    """Takes in `good` and `truncating`. `end_others` withdraws every key that the batch lacks."""
    engine, mapping, state = draft.engine, rendering.mapping, draft.state(batch.source)
    shared = {
        "offset": era_offset(state.era),
        "era_foot": in_era(Decimal(-VERSION_LIMIT), state.era),
        "read_at": batch.read_at,
        "generation": draft.generation,
        "horizon": state.horizon or date.min,
        "cells": cell_columns(mapping.columns),
        "content": content_of(mapping.columns),
        "in_files": bool(mapping.extract.path),
        "net": mapping.extract.format == "snowflake_changes",
        "later_reads": sql(
            "SELECT _generation FROM $batches WHERE id > $id AND id < 'A'",
            batches=draft.scan(batch.source, "batches"),
            id=batch.id,
        ),
    }
    stored_truncates = draft.scan(batch.source, "truncates")
    truncated = engine.table("truncates", STEPS["truncates"], stored=stored_truncates, **shared)
    every_key = end_others or bool(engine.value("SELECT count(*) FROM truncating"))

    def offer(*, deep: bool) -> int:
        """Returns how many of the statements to store may rank below something in the archive."""
        only = Sql("" if every_key else "SEMI JOIN good USING (_key)")
        engine.table("known", "SELECT * FROM $stored $only", stored=statements(draft, rendering, deep=deep), only=only)
        engine.view("own_events", STEPS["own_events"], **shared)
        engine.view("events", STEPS["with_truncates"] if truncated else "FROM own_events", **shared)
        engine.table("tied", STEPS["tied"])
        engine.table("held_slots", STEPS["held_slots"], **shared)
        engine.table("sequences", STEPS["sequences"], **shared)
        engine.table("offered", STEPS["offered"], heads=sql(watermark.STEPS["heads"], **shared), **shared)
        return int(engine.value("SELECT count(*) FROM offered WHERE _reaches_back"))

    if offer(deep=every_key) and not every_key and state.tables.get("archive"):
        offer(deep=True)
    [(news, stale)] = engine.rows("SELECT count(*) FILTER (_new), count(*) FILTER (_new AND _stale) FROM offered")
    fresh = "SELECT * EXCLUDE (_new, _stale, _reaches_back) FROM offered"
    if end_others:
        ends = sql(watermark.STEPS["tombstones"], version=shared["era_foot"], **shared)
        fresh = f"{fresh} UNION ALL BY NAME {ends}"
    engine.table("fresh", fresh)
    draft.append(batch.source, "truncates", sql(STEPS["new_truncates"], stored=stored_truncates, **shared))
    _record_files(draft, batch)
    reread = max(engine.value("SELECT count(*) FROM good") - news, 0)
    return Intake(engine.table("affected", "SELECT DISTINCT _key FROM fresh"), stale, reread)


def _record_files(draft: Draft, batch: Batch) -> None:
    if not batch.files:
        return
    prefix = stamp_prefix(batch.mapping, draft.state(batch.source).era)
    stamps = {place: prefix + stamp for place, stamp in batch.files.items() if stamp}
    if stamps:
        draft.engine.load("files_read", {"place": list(stamps), "stamp": list(stamps.values())})
        rows = sql("SELECT *, CAST($generation AS BIGINT) AS _generation FROM files_read", generation=draft.generation)
        draft.append(batch.source, "files", rows)
