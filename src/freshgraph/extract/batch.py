"""Works out what a run must read, reads it, and leaves a batch."""

import logging
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from freshgraph import progress
from freshgraph.compiler.cells import cell_column
from freshgraph.compiler.keys import keyed_rows
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.duck import Engine, parquet
from freshgraph.engine.sql import Sql, all_of, sql
from freshgraph.errors import SourceError, UsageError
from freshgraph.extract.files import no_file
from freshgraph.extract.gaps import gap_row
from freshgraph.extract.places import files_of
from freshgraph.extract.position import Position, reading_signature
from freshgraph.extract.request import Request, Stamp, Window
from freshgraph.extract.source import read_source, scanning
from freshgraph.instants import epoch_seconds, instant_of
from freshgraph.ledger.batches import Batch, Batches
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import ERASURES, Watermark
from freshgraph.sieve.batches import sifted_read
from freshgraph.sieve.likeness import shapes_of

log = logging.getLogger(__name__)


def extract_batch(
    draft: Draft,
    config: ProjectConfig,
    mapping: Mapping,
    batches: Batches,
    position: Position,
    day: date | None,
    backfill: Window | None,
) -> Batch:
    engine, extract, files = draft.engine, mapping.extract, dict[str, str]()
    if extract.format == "debezium":
        request, files = _request_of_files(config, mapping, position, day, backfill)
    else:
        request = _request(config, mapping, position.watermark, day, backfill)
    request = replace(request, earlier=tuple((s.name, each) for s in shapes_of(draft, mapping) for each in s.headers))
    if extract.text:
        from freshgraph.extract.documents.recall import memory_of

        request = replace(request, memory=memory_of(draft, mapping, keeps=batches.storage is draft.ledger.storage))
    batch_id, read_at = batches.begin()
    try:
        with progress.step(f"{mapping.source_name}: extracting"), scanning(request):
            reading = read_source(engine, request)
            file = engine.scratch / f"{batch_id}.parquet"
            rows = engine.write_parquet(_within_window(request), file, codec="lz4")
        engine.view("batch", Sql(f"FROM {parquet([file])}"))
        if extract.watermark_column and backfill and not extract.dated:
            _refuse_window_without_times(engine, mapping)
        if not backfill and (gap := _trimmed(engine, request, position)):
            file = engine.scratch / f"{batch_id}-with-gap.parquet"
            rows = engine.write_parquet(Sql(f"FROM batch UNION ALL BY NAME {gap}"), file, codec="lz4")
        watermark = _watermark_reached(engine, mapping, read_at) if extract.watermark_column and not backfill else None
        if reading.reached:
            watermark = Watermark(
                value=epoch_seconds(reading.reached), is_instant=True, reading=reading_signature(mapping)
            )
            rows -= reading.since is None  # The truncate that begins a whole read is not the source's row.
        file, erased = sifted_read(draft, mapping, file, batch_id, read_at, reading.headers)
        batch = Batch(
            id=batch_id,
            mapping=mapping,
            read_at=read_at,
            day=request.day,
            rows=rows,
            backfill=backfill is not None,
            by_hand=bool(backfill and backfill.by_hand),
            whole=not extract.versioned or not (backfill or position.watermark or position.files),
            watermark=watermark,
            since=reading.since,
            erased=erased,
            erased_in=draft.state(ERASURES).erased_in,
            files=files | dict.fromkeys(reading.unreadable, ""),
        )
        batches.finish(batch, file)
    except BaseException:
        batches.delete(batch_id)
        raise
    if reading.unmapped:
        log.info("%s: columns not in the mapping are left out: %s", batch.source, ", ".join(reading.unmapped))
    return batch


def _request_of_files(
    config: ProjectConfig, mapping: Mapping, position: Position, day: date | None, backfill: Window | None
) -> tuple[Request, dict[str, str]]:
    """Also the stamps of the files to be read whole. They are taken first, so a file that grows is read again."""
    source, dated = files_of(config.root, mapping.extract), mapping.extract.dated
    asked = (day or backfill.start.date()) if backfill and isinstance(backfill.start, datetime) and dated else None
    stamps = source.stamps(asked)
    if not stamps and (backfill or not position.files):
        raise no_file(source, asked)
    if not backfill:
        stamps = {place: stamp for place, stamp in stamps.items() if position.files.get(place) != stamp}
    window = None if dated else backfill
    days = (asked,) if asked else ()
    request = Request(mapping, config.root, days, window, places=tuple(stamps), first=not position.files)
    return request, {} if window else stamps


def _request(
    config: ProjectConfig, mapping: Mapping, watermark: Watermark | None, asked: date | None, backfill: Window | None
) -> Request:
    extract = mapping.extract
    today = datetime.now(UTC).date()
    day = asked or today
    days: tuple[date, ...] = (day,) if extract.dated else ()
    # A query answers for any date, and a snapshot of the future would outrank every real one until then.
    if days and not extract.path and day > today + timedelta(days=1):
        raise UsageError(f"{mapping.source_name} cannot be read for {day}, which has not come yet. Check the date.")
    if extract.mode == "snapshot":
        if backfill and not extract.dated:
            raise UsageError(
                f"{mapping.source_name} cannot be backfilled: it is a snapshot with no {{ds}} in its path or "
                "query, so it can only say how things are now. Run it without dates."
            )
        return Request(mapping, config.root, days)
    if backfill and not extract.has_past:
        raise UsageError(
            f"{mapping.source_name} cannot be backfilled: Snowflake gives only the net change since the last run. "
            "Run it without dates."
        )
    since: Stamp | None = None
    if watermark and watermark.is_instant:
        since = instant_of(watermark.value) - (extract.lookback if extract.watermark_column else timedelta())
    elif watermark:
        since = watermark.value
    if not extract.dated:
        return Request(mapping, config.root, window=backfill or (None if since is None else Window(since)))
    # A dated file is a window in itself. A regular run also takes the files since the watermark.
    if extract.path and not backfill:
        first = since.date() if isinstance(since, datetime) else date.min
        present = [each for each in files_of(config.root, extract).dates() if each <= day]
        last = present[-1] if present and not asked else day
        days = (*(each for each in present if first <= each < last), last)
    return Request(mapping, config.root, days)


def _within_window(request: Request) -> Sql:
    rows = keyed_rows(request.mapping)
    if request.window is None:
        return rows
    column = Sql("_at" if isinstance(request.window.start, datetime) else "_version")
    bounds = [sql("$column >= $start", column=column, start=request.window.start)]
    if request.window.end:
        bounds.append(sql("$column < $end", column=column, end=request.window.end))
    within = f"{all_of(bounds)} IS NOT FALSE"
    if request.mapping.extract.has_events:
        # Events of one key and version are stored together, so a window takes all of them or none.
        return Sql(f"FROM ({rows}) QUALIFY bool_or({within}) OVER (PARTITION BY _key, _version)")
    return Sql(f"FROM ({rows}) WHERE {within}")


def _trimmed(engine: Engine, request: Request, position: Position) -> Sql | None:
    """A gap, if a numbered change table has lost the last row that was read, and does not go on with the next."""
    extract, mark = request.mapping.extract, position.watermark
    if not (mark and position.version is not None and extract.version and (extract.table or extract.query)):
        return None
    last = position.version if mark.is_instant else max(position.version, mark.value)
    [(lowest, numbered, overlaps)] = engine.rows(
        r"SELECT min(_version), bool_and(regexp_full_match($version.text, '\d+')), bool_or($stamp <= $mark) FROM batch",
        version=cell_column(extract.version),
        stamp=Sql("seconds_of(_at)" if mark.is_instant else "_version"),
        mark=mark.value,
    )
    if not numbered or overlaps or lowest is None or lowest <= last + 1:
        return None
    cause = (
        f"{extract.version} was read up to {last.normalize():f}, and the table now begins at {lowest.normalize():f}. "
        "Keep its rows until they have been read."
    )
    return gap_row(f"{extract.conn_id}:{extract.table or 'query'}", cause)


def _refuse_window_without_times(engine: Engine, mapping: Mapping) -> None:
    if engine.value("SELECT count(*) FROM batch WHERE _at IS NULL AND _fault IS NULL"):
        raise UsageError(
            f"{mapping.source_name} cannot be read by date: {mapping.extract.version} is a number, not a time. "
            'Add "modified_at:", or run it without dates.'
        )


def _watermark_reached(engine: Engine, mapping: Mapping, read_at: datetime) -> Watermark | None:
    """The highest stamp read that is not in the future."""
    [(instant, instants, number)] = engine.rows(
        "SELECT seconds_of(max(_at) FILTER (_at <= $read_at)), count(_at), max(_version) FILTER (_at IS NULL)"
        " FROM batch WHERE _fault IS NULL",
        read_at=read_at,
    )
    if instants and number is not None:
        raise SourceError(
            f"{mapping.source_name}: {mapping.extract.version} holds both numbers and times, which have no "
            "common order. Make it one or the other."
        )
    if (value := instant if instants else number) is None:
        return None
    return Watermark(value=value, is_instant=bool(instants), reading=reading_signature(mapping))
