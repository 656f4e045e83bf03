"""A sweep's records as a CSV file, sent while it is read."""

import csv
import io
from collections.abc import Generator, Iterator
from itertools import chain, islice

from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from freshgraph.health.findings import CSV_COLUMNS, Discrepancy, csv_rows
from freshgraph.spreadsheet import write_csv
from freshgraph.web.rendering import HEADERS


class CsvDownload(StreamingResponse):
    def __init__(self, records: Iterator[Discrepancy], name: str) -> None:
        self.records = records
        chunks = _chunks(csv_rows(records))
        headers = HEADERS | {"Content-Disposition": f'attachment; filename="{name}.csv"'}
        # The first chunk is read now, while a failure can still become an error page.
        super().__init__(chain([next(chunks)], chunks), headers=headers, media_type="text/csv")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            # The records hold an engine, which a cancelled download must give back too.
            if isinstance(self.records, Generator):
                self.records.close()


def _chunks(rows: Iterator[tuple[str, ...]]) -> Iterator[str]:
    csv.writer(header := io.StringIO()).writerow(CSV_COLUMNS)
    skip = 0
    while (lot := list(islice(rows, 2000))) or not skip:
        write_csv(text := io.StringIO(), CSV_COLUMNS, lot)
        yield text.getvalue()[skip:]
        skip = header.tell()
