"""Settles the links of a cluster that may not stand as a whole. Each choice bears on the next, so this is not SQL."""

import heapq
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from freshgraph.config.matching import Matching
from freshgraph.engine.duck import Engine, parquet
from freshgraph.engine.sql import Sql

BY_STEWARD = 2.0
ROWS_AT_ONCE = 32_768


@dataclass(frozen=True)
class Link:
    a: int
    b: int
    score: float
    names: tuple[str, str]
    """Of `a` and `b`, as source/key."""

    @property
    def sources(self) -> list[str]:
        return [name.partition("/")[0] for name in self.names]


@dataclass
class _Part:
    members: set[int]
    sources: set[str]
    shuns: set[int] = field(default_factory=set)
    links: list[int] = field(default_factory=list)


def settle_contests(engine: Engine, contests: Sql, matching: Matching) -> Sql:
    """(n, root) for each record that is not its own root. Python holds one cluster and one batch each way at a time.

    `contests` is sorted by cluster: (root, a, b, score, a's name, b's name), with no score for a pair kept apart.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    batches = engine.stream(contests, ROWS_AT_ONCE)
    placed = _placed((row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True)), matching)
    # Into a file, since a statement on the engine would end the stream.
    file, schema = engine.scratch / f"{uuid.uuid4().hex}.parquet", pa.schema({"n": pa.int64(), "root": pa.int64()})
    with pq.ParquetWriter(file, schema) as writer:
        while lot := list(islice(placed, ROWS_AT_ONCE)):
            writer.write_table(pa.table(list(zip(*lot, strict=True)), schema=schema))
    return parquet([file])


def _placed(rows: Iterator[tuple[Any, ...]], matching: Matching) -> Iterator[tuple[int, int]]:
    for _, cluster in groupby(rows, key=itemgetter(0)):
        links, apart = [], []
        for _, a, b, score, left, right in cluster:
            if score is None:
                apart.append((a, b))
            else:
                links.append(Link(a, b, score, (left, right)))
        yield from ((n, root) for n, root in settle_contest(links, apart, matching) if n != root)


def settle_contest(links: list[Link], apart: list[tuple[int, int]], matching: Matching) -> Iterator[tuple[int, int]]:
    """(n, root) for each record. The best link goes first: by score, sources covered, source priority, then name."""
    parts: dict[int, _Part] = {}
    for index, link in enumerate(links):
        for n, source in zip((link.a, link.b), link.sources, strict=True):
            parts.setdefault(n, _Part({n}, {source})).links.append(index)
    for a, b in apart:
        parts[a].shuns.add(b)
        parts[b].shuns.add(a)
    priority, single = {name: rank for rank, name in enumerate(matching.priority)}, set(matching.one_per_entity)

    def ranked(index: int) -> tuple[object, ...]:
        link = links[index]
        covered = len(parts[link.a].sources | parts[link.b].sources)
        ranks = sorted(priority.get(source, len(priority)) for source in link.sources)
        return -link.score, -covered, ranks, sorted(link.names), index

    waiting = sorted(map(ranked, range(len(links))))
    while waiting:
        link = links[heapq.heappop(waiting)[-1]]  # type: ignore[call-overload]
        small, large = sorted((parts[link.a], parts[link.b]), key=lambda part: len(part.members))
        crowded = link.score < BY_STEWARD and small.sources & large.sources & single
        if small is large or crowded or not small.shuns.isdisjoint(large.members):
            continue
        sources = small.sources | large.sources
        wider = [index for part in (small, large) if part.sources != sources for index in part.links]
        large.members |= small.members
        large.shuns |= small.shuns
        large.links += small.links
        large.sources = sources
        parts.update(dict.fromkeys(small.members, large))
        for index in wider:
            heapq.heappush(waiting, ranked(index))
    for part in {id(part): part for part in parts.values()}.values():
        root = min(part.members)
        yield from ((n, root) for n in part.members)
