"""Settles the links of a cluster that may not stand as a whole. Each choice bears on the next, so this is not SQL."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field

from freshgraph.config.matching import Matching

BY_STEWARD = 2.0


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
