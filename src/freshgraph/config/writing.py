"""Mappings as YAML that people will edit: one entry to a line, with remarks."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from freshgraph.config.mapping import RESERVED_NAMES
from freshgraph.config.project import ProjectConfig
from freshgraph.errors import UsageError

Keys = tuple[str, ...]
_BLOCKS = ("extract", "derive", "predicate_mapping")
_PLAIN = re.compile(r"[^\W\d](?:[\w./-]|:(?=[\w/])| (?=\w))*")
_OTHER_TYPES = re.compile(r"(?i)null|true|false|yes|no|on|off|y|n")


@dataclass
class Drafted:
    """A mapping that has yet to be written."""

    values: dict[str, Any]
    remarks: dict[Keys, list[str]] = field(default_factory=dict)
    """Each goes above its entry, and with no keys at the top of the file."""
    doubts: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.values["source_name"])

    def remark(self, keys: Keys, text: str) -> None:
        self.remarks.setdefault(keys, []).append(text)

    def doubt(self, keys: Keys, text: str, label: str = "UNSURE") -> None:
        self.remark(keys, f"{label}: {text}")
        self.doubts.append(f"{keys[-1]}: {text}" if keys else text)

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self._lines())

    def _lines(self) -> Iterator[str]:
        yield "# yaml-language-server: $schema=../schemas/mapping.json"
        yield from self._comments((), "")
        for key, value in self.values.items():
            yield from self._comments((key,), "")
            if key not in _BLOCKS:
                yield f"{key}: {_flow(value)}"
                continue
            yield f"{key}:"
            for inner, entry in value.items():
                yield from self._comments((key, inner), "  ")
                yield f"  {_flow(inner)}: {_flow(entry)}"

    def _comments(self, keys: Keys, indent: str) -> Iterator[str]:
        """A source's own text may hold line ends, which would end the comment."""
        for text in self.remarks.get(keys, ()):
            yield f"{indent}# {''.join(each if each.isprintable() else ' ' for each in text)}"


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and not _OTHER_TYPES.fullmatch(value):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in quoted)


def source_name(wanted: str, taken: set[str]) -> str:
    start = re.sub(r"[^a-z0-9]+", "_", wanted.lower()).strip("_")[:90] or "source"
    names = (start, *(f"{start}_{nth}" for nth in range(2, len(taken) + 4)))
    return next(name for name in names if name not in taken and name not in RESERVED_NAMES)


def new_file(config: ProjectConfig, name: str) -> Path:
    file = config.root / "mappings" / f"{name}.yaml"
    if name in config.documents or name in config.broken or file.exists():
        raise UsageError(f'The project already has a source called "{name}". Give another with --name, or remove it.')
    return file


def write_new(file: Path, text: str) -> None:
    file.parent.mkdir(exist_ok=True)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(text)
