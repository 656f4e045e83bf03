"""The timeline as ArangoDB collections, in the JSON Lines that arangoimport reads."""

from contextlib import ExitStack
from pathlib import Path

from freshgraph import progress
from freshgraph.engine.duck import text_bytes
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.errors import UsageError
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.tables import no_rows_of
from freshgraph.output import opened
from freshgraph.temporal.plain import plain_rows
from freshgraph.temporal.timeline import COLUMNS, whole_timeline

STEPS = steps_beside(__file__)
COLLECTIONS = ("entities", "aliases", "facts", "relationships")
NO_END = 253_402_300_799_999
"""The latest time that ArangoDB's date functions take. A null would sort before every time."""
NO_START = -62_167_219_200_000
"""And the earliest."""


def write_collections(draft: Draft, folder: Path) -> dict[str, int]:
    """Write each collection to NAME.jsonl, and return their sizes. No file is replaced until all are whole."""
    engine, counts = draft.engine, dict.fromkeys(COLLECTIONS, 0)
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file, and ArangoDB's collections need a folder. Name a folder.")
    with ExitStack() as files, progress.counted("Exporting documents") as count:
        streams = {name: files.enter_context(opened(folder / f"{name}.jsonl")) for name in COLLECTIONS}

        def write(name: str, rows: Sql) -> None:
            documents = sql(STEPS[name], rows=rows, no_start=NO_START, no_end=NO_END)
            for batch in engine.stream(Sql(f"SELECT to_json(d)::VARCHAR || chr(10) FROM ({documents}) AS d"), 16_384):
                streams[name].write(text_bytes(batch.column(0)))
                counts[name] += batch.num_rows
                count(batch.num_rows)

        engine.table("mentions", no_rows_of(COLUMNS))
        for rows in whole_timeline(draft):
            engine.table("exported", rows)
            engine.run(STEPS["mentions"])
            for name in COLLECTIONS[1:]:
                write(name, plain_rows(name, Sql("FROM exported")))
        write("entities", plain_rows("entities", Sql("FROM mentions")))
    return counts
