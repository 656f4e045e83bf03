"""Concepts as OKF spells them. Text from a source or a model never becomes markup."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import yaml

from freshgraph.hashing import digest

_MARKUP = re.compile(r"[\\`*\[\]()<>|#!&~]|(?<![^\W_])_|_(?![^\W_])")


@dataclass
class Concept:
    path: str
    front: dict[str, Any]
    sources: list[str]
    """The names of those that it tells of."""
    lines: list[str] = field(default_factory=list)
    links: set[str] = field(default_factory=set)
    passing: dict[str, Any] = field(default_factory=dict)
    """Frontmatter that changes with time, and not with content."""

    def link(self, title: str, path: str) -> str:
        self.links.add(path)
        return f"[{plain(title)}]({self.relative(path)})"

    def relative(self, path: str) -> str:
        return posixpath.relpath(path, posixpath.dirname(self.path) or ".")

    def section(self, title: str, lines: Iterable[str]) -> None:
        if listed := list(lines):
            self.lines += [f"# {title}", "", *listed, ""]

    @property
    def digest(self) -> str:
        return digest(repr((self.front, self.lines)))


def plain(text: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Its cells are Markdown already."""
    body = [f"| {' | '.join(map(str, row))} |" for row in rows]
    return [f"| {' | '.join(header)} |", "|" + "---|" * len(header), *body] if body else []


def slug(name: str) -> str:
    """Two names never share one, even where letter case does not tell files apart."""
    safe = re.sub(r"[^a-z0-9_.-]+", "-", name.lower()).strip("-.")[:100]
    return safe if safe == name and name not in ("index", "log") else f"{safe or 'x'}-{digest(name)[:8]}"


def moment(time: datetime | None) -> str | None:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if time else None


def page(front: dict[str, Any], lines: list[str]) -> str:
    filled = {key: value for key, value in front.items() if value not in (None, "", [], {})}
    text = yaml.dump(filled, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=10_000)
    return f"---\n{text}---\n\n" + "\n".join(lines)
