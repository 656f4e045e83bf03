"""Where a record stands at the time that is being looked at."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal
from urllib.parse import unquote

from freshgraph.resolve.claims import Read, gather_spans, present
from freshgraph.resolve.kinds import Kind

_LIVES = """
    SELECT source || '/' || _key, gone, max(since) FILTER (since <= _now),
           arg_max_null(until, since) FILTER (since <= _now), min(since) FILTER (since > _now)
    FROM (SELECT *, $times[list_position($sources, source)] AS _now FROM woven_known)
    LEFT JOIN (FROM lives WHERE predicate = '') USING (source, _key) GROUP BY source, _key, gone
"""


@dataclass(frozen=True)
class Life:
    """Where a record stands at the time that is being looked at."""

    state: Literal["live", "not_yet", "not_valid", "withdrawn"]
    valid_from: datetime | None = None
    """With `valid_to`, the last stretch that had begun by then."""
    valid_to: datetime | None = None
    next_from: datetime | None = None
    delete: str | None = None
    survivor: str | None = None
    """As source/key, if its source merged it away."""

    @property
    def in_words(self) -> str:
        match self.state:
            case "live":
                return " ".join(
                    ["valid", *spoken_bound("from", self.valid_from), *spoken_bound("until", self.valid_to)]
                )
            case "not_yet":
                return " ".join(["does not exist yet:", *spoken_bound("it starts", self.next_from)])
            case "not_valid":
                return " ".join(
                    ["not valid", *spoken_bound("from", self.valid_to), *spoken_bound("until", self.next_from)]
                )
        how = {"error": "error, never true", "merged": f"merged into {unquote(self.survivor or '')}"}
        return " ".join(
            [f"withdrawn ({how.get(self.delete or '', self.delete)})", *spoken_bound("from", self.valid_to)]
        )


def spoken_time(moment: datetime) -> str:
    """In UTC. Midnight is just its date."""
    return moment.replace(tzinfo=None).isoformat(" ", "seconds").removesuffix(" 00:00:00")


def spoken_bound(word: str, moment: datetime | None) -> list[str]:
    return [word, spoken_time(moment)] if moment else []


def in_utc(moment: datetime | None) -> datetime | None:
    return moment and moment.replace(tzinfo=UTC)


def find_lives(kind: Kind, read: Read, live: dict[str, bool]) -> dict[str, Life]:
    gather_spans(kind, read, "lives", whole=True)
    renderings, lives = kind.renderings, {}
    times = [present(kind, each) for each in renderings.values()]
    for name, gone, *bounds in kind.engine.rows(_LIVES, sources=list(renderings), times=times):
        start, end, following = map(in_utc, bounds)
        delete, _, survivor = gone.partition("/")
        if live[name]:
            lives[name] = Life("live", start, end, following)
        elif delete and not following:
            into = f"{name.partition('/')[0]}/{survivor}" if survivor else None
            lives[name] = Life("withdrawn", start, end, None, delete, into)
        else:
            lives[name] = Life("not_yet" if following and not start else "not_valid", start, end, following)
    return dict(sorted(lives.items()))
