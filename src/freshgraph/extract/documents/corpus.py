"""A source's documents. Listing them reads no file."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

from freshgraph.compiler import lexical
from freshgraph.compiler.cells import cell_column
from freshgraph.config.extract import Extract
from freshgraph.config.mapping import Mapping
from freshgraph.config.text import Documents
from freshgraph.engine.duck import Engine
from freshgraph.errors import SourceError
from freshgraph.extract.blocks import blocks
from freshgraph.extract.files import SourceFile, no_file
from freshgraph.extract.places import Files, files_of
from freshgraph.extract.request import Request
from freshgraph.extract.source import read_source

log = logging.getLogger(__name__)
MAX_CHARS = 1_000_000
MAX_DOCUMENTS = 200_000
# PDF, zip (so Word and Excel), older Office files, PNG, JPEG and GIF.
_NOT_TEXT = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a")


@dataclass(frozen=True)
class Document:
    name: str
    stamp: str
    """Changes when the document does."""
    read: Callable[[], str]
    day: date | None = None
    """From a column."""


@contextmanager
def documents(engine: Engine, request: Request, settings: Documents) -> Iterator[list[Document]]:
    root, mapping = request.root, request.mapping
    with engine.beside() as own:
        found = _files(own, request, settings) if settings.path else _rows(own, root, mapping, settings)
        if len(found) > MAX_DOCUMENTS:
            raise SourceError(f"{mapping.source_name} has over {MAX_DOCUMENTS:,} documents. Split it into several.")
        yield found


def _files(engine: Engine, request: Request, settings: Documents) -> list[Document]:
    root, path = request.root, settings.path or ""
    if path.endswith("/") or ("://" not in path and (root / path).is_dir()):
        path = f"{path.rstrip('/')}/**/*"
    files = files_of(root, Extract.model_construct(path=path, conn_id=settings.conn_id))
    stamps = files.stamps(None)
    start, *wild = re.split(r"[*?\[]", path)
    if not (stamps or wild) and path.startswith("s3://"):
        return _files(engine, request, settings.model_copy(update={"path": f"{path}/"}))
    # The last document may be deleted like any other. A folder that is gone, or never had one, is a mistake.
    is_there = wild and (path.startswith("s3://") or (root / start.rpartition("/")[0]).is_dir())
    if not (stamps or (is_there and request.memory and request.memory.has_run)):
        raise no_file(files, None)
    return [
        Document(name, stamp, partial(_text_of, files, name, engine.scratch, settings))
        for name, stamp in stamps.items()
    ]


def _text_of(files: Files, name: str, scratch: Path, settings: Documents) -> str:
    file, text = SourceFile(files.on_disk(name, scratch), name), ""
    with file.open() as stream:
        if stream.read(8).startswith(_NOT_TEXT):
            log.warning("%s is not plain text, so it was passed over. Save its text as a file of its own.", name)
            return ""
    for _, block in blocks(file, settings.encoding):
        text = _within_limit(name, text + block)
    return text


def _rows(engine: Engine, root: Path, mapping: Mapping, settings: Documents) -> list[Document]:
    table = {"source_name": mapping.source_name, "primary_key": settings.id, "keep": [settings.date or settings.id]}
    extract = settings.model_dump(include={"conn_id", "table", "query"}, exclude_none=True)
    described = Mapping.model_validate(table | {"predicate_mapping": {settings.column: "urn:text"}, "extract": extract})
    read_source(engine, Request(described, root))
    day = lexical.date(lexical.Value(cell_column(settings.date), mapping.timezone)) if settings.date else None
    engine.table(
        "corpus",
        "SELECT $id.text AS name, coalesce($text.text, '') AS text, CAST($day AS DATE) AS day FROM source_rows",
        id=cell_column(settings.id),
        text=cell_column(settings.column),
        day=day,
    )
    for (name,) in engine.rows("SELECT name FROM corpus GROUP BY name HAVING count(*) > 1 OR name IS NULL LIMIT 1"):
        cause = f'two documents have the {settings.id} "{name}"' if name else f"a document has no {settings.id}"
        raise SourceError(f'{mapping.source_name}: {cause}. Name a unique column under "id:".')

    def text_of(name: str) -> str:
        return _within_limit(name, engine.value("SELECT text FROM corpus WHERE name = $name", name=name))

    listed = engine.rows("SELECT name, md5(concat(day, '/', text)), day FROM corpus ORDER BY name")
    return [Document(name, stamp, partial(text_of, name), day) for name, stamp, day in listed]


def _within_limit(name: str, text: str) -> str:
    if len(text) > MAX_CHARS:
        raise SourceError(f"{name} is over {MAX_CHARS:,} characters long. Split it.")
    return text
