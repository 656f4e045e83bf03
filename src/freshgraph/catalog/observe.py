"""Inventories sources side by side, within a limit for each connection."""

import sys
from collections import defaultdict, deque
from contextlib import redirect_stdout, suppress
from datetime import UTC, datetime
from threading import Thread
from time import monotonic

from freshgraph.catalog.databases import settled_tables
from freshgraph.catalog.failures import Failure, failure_of
from freshgraph.catalog.inventory import Column, Inventory, Table, place_of
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.duck import open_engine
from freshgraph.extract.database import connected, describe, from_clause
from freshgraph.extract.request import dated
from freshgraph.extract.source import read_source, sample_request, scanning

SECONDS = 600
"""After which the sources that have answered are published without the others."""
HUNG = "It did not answer in time."
_UNASKED = "It waited behind another source that did not answer in time."
_FUNCTIONS = object()
_REMEDY = "Check the connection, and that it may read the database's catalog."


def observe(config: ProjectConfig, sources: list[str]) -> dict[str, Inventory | Failure]:
    """Each source's inventory, or why there is none. Those that share a connection are started in this order."""
    queues: dict[object, deque[Mapping]] = defaultdict(deque)
    for mapping in (config.mappings[name] for name in sources):
        queues[_FUNCTIONS if mapping.extract.callable else mapping.extract.conn_id].append(mapping)
    outcomes: dict[str, Inventory | Failure] = dict.fromkeys(sources, Failure(_UNASKED, _UNASKED))

    def work(queue: deque[Mapping]) -> None:
        with suppress(IndexError):
            while True:
                mapping = queue.popleft()
                outcomes[mapping.source_name] = Failure(HUNG, f"It did not answer within {SECONDS} seconds.")
                outcomes[mapping.source_name] = _outcome(config, mapping)

    limit, deadline = config.settings.catalog.per_connection, monotonic() + SECONDS
    # Not a pool, whose threads the process waits for when it exits. Only one function can be read at a time.
    threads = [
        Thread(target=work, args=[queue], daemon=True)
        for shared, queue in queues.items()
        for _ in range(1 if shared is _FUNCTIONS else min(limit, len(queue)))
    ]
    # Connecting redirects stdout for a moment, which threads would undo in the wrong order.
    with redirect_stdout(sys.stderr):
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join(deadline - monotonic())
        finally:
            for queue in queues.values():
                queue.clear()
    return dict(outcomes)


def _outcome(config: ProjectConfig, mapping: Mapping) -> Inventory | Failure:
    try:
        return _inventory(config, mapping).model_copy(update={"place": place_of(mapping)})
    except Exception as error:
        return failure_of(error)


def _inventory(config: ProjectConfig, mapping: Mapping) -> Inventory:
    extract, today = mapping.extract, datetime.now(UTC).date()
    if extract.text:
        return Inventory()
    if extract.path or not extract.conn_id:
        header = _header(config, mapping)
        return _with_own(Inventory(), "file" if extract.path else "function", header) if header else Inventory()
    with connected(extract.conn_id, extract.conn_id, _REMEDY) as dialect:
        found = settled_tables(dialect, mapping)
        if not (extract.query or extract.dated):
            return found
        table, query = (text and dated(text, today) for text in (extract.table, extract.query))
        source = from_clause(dialect, mapping.source_name, table=table, query=query)
        return _with_own(found, "query", dialect.header(describe(dialect, source)))


def _with_own(inventory: Inventory, kind: str, header: list[str]) -> Inventory:
    inventory.own = kind
    inventory.tables[kind] = Table(name=kind, kind=kind, columns=[Column(name=name) for name in header])
    return inventory


def _header(config: ProjectConfig, mapping: Mapping) -> list[str]:
    """Of the latest file. Its first rows are read to find the header, and dropped."""
    request = sample_request(mapping, config.root, 1)
    with open_engine(config.settings.memory) as engine, scanning(request):
        return read_source(engine, request).header
