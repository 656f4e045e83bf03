"""Inventories sources side by side, within a limit for each connection."""

import sys
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import redirect_stdout
from datetime import UTC, datetime

from freshgraph.catalog.databases import settled_tables
from freshgraph.catalog.inventory import Column, Inventory, Table
from freshgraph.config.mapping import Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.duck import open_engine
from freshgraph.errors import FreshgraphError
from freshgraph.extract.columns import MissingColumn
from freshgraph.extract.database import connected, describe, from_clause
from freshgraph.extract.places import files_of
from freshgraph.extract.request import Request
from freshgraph.extract.source import read_source, scanning

SECONDS = 600
"""After which the sources that have answered are published without the others."""
_REMEDY = "Check the connection, and that it may read the database's catalog."


def observe(config: ProjectConfig, sources: list[str]) -> dict[str, Inventory | str]:
    """Each source's inventory, or why there is none."""
    limit = config.settings.catalog.per_connection
    pools: dict[str | None, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(limit))
    # Connecting redirects stdout for a moment, which threads would undo in the wrong order.
    with redirect_stdout(sys.stderr):
        mappings = [config.mappings[name] for name in sources]
        running = [pools[each.extract.conn_id].submit(_inventory, config, each) for each in mappings]
        wait(running, SECONDS)
        outcomes = dict(zip(sources, map(_outcome, running), strict=True))
    for pool in pools.values():
        pool.shutdown(wait=False, cancel_futures=True)
    return outcomes


def _outcome(future: Future[Inventory]) -> Inventory | str:
    if not future.done():
        return f"It did not answer within {SECONDS} seconds."
    try:
        return future.result()
    except (FreshgraphError, OSError) as error:
        return " ".join(str(error).split())


def _inventory(config: ProjectConfig, mapping: Mapping) -> Inventory:
    extract, today = mapping.extract, datetime.now(UTC).date()
    if extract.text:
        return Inventory()
    if extract.path or not extract.conn_id:
        return _with_own(
            Inventory(tells_revoked=True), "file" if extract.path else "function", _header(config, mapping)
        )
    with connected(extract.conn_id, extract.conn_id, _REMEDY) as dialect:
        found = settled_tables(dialect, mapping)
        if not (extract.query or extract.dated):
            return found
        table, query = (text and text.replace("{ds}", today.isoformat()) for text in (extract.table, extract.query))
        source = from_clause(dialect, mapping.source_name, table=table, query=query)
        return _with_own(found, "query", dialect.header(describe(dialect, source)))


def _with_own(inventory: Inventory, kind: str, header: list[str]) -> Inventory:
    inventory.own = kind
    inventory.tables[kind] = Table(name=kind, kind=kind, columns=[Column(name=name) for name in header])
    return inventory


def _header(config: ProjectConfig, mapping: Mapping) -> list[str]:
    """Of the latest file. Its first rows are read to find the header, and dropped."""
    extract = mapping.extract
    days = files_of(config.root, extract).dates() if extract.path and extract.dated else []
    request = Request(mapping, config.root, (max(days, default=datetime.now(UTC).date()),), limit=1)
    try:
        with open_engine(config.settings.memory) as engine, scanning(request):
            return read_source(engine, request).header
    except MissingColumn as error:
        if not error.header:
            # What was taken for the header may be a row.
            raise FreshgraphError(f"{mapping.source_name}: none of the mapped columns is there.") from None
        return error.header
