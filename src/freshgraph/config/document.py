"""A YAML or JSON file as plain values, with the line of each.

Scalars stay text until a model gives them a type, so a column called `no` or `007` keeps its name.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from freshgraph.errors import ConfigError, Problem

SUFFIXES = (".yaml", ".yml", ".json")
MAX_BYTES = 2_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000

_TOO_DEEP = f"nested over {MAX_DEPTH} deep.", "Flatten it."
# What pasting leaves in a file, which the parser's own words do not name.
_SLIPS = {
    r"^ *\t": ("the line is indented with a tab.", "Indent with spaces."),
    r"(^[ -]*|:)\xa0": ("a no-break space stands where YAML needs a plain one.", "Type the space again."),
    r"^```": ("this is a Markdown code fence.", "Remove the lines that start with ```."),
}

Keys = tuple[str | int, ...]


@dataclass
class Document:
    name: str
    value: Any = None
    lines: dict[Keys, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def problem(self, keys: Keys, cause: str, remedy: str) -> Problem:
        """A problem at the deepest of `keys` that the file has."""
        found: Keys = ()
        for key in keys:
            if (*found, key) in self.lines:
                found = (*found, key)
        return Problem(self.name, self.lines.get(found, 1), cause, remedy)


def read_document(path: Path) -> Document:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _refusal(str(path), 1, f"the file is over {MAX_BYTES:,} bytes.", "Is it really a config file?")
        return parse_document(str(path), path.read_bytes())
    except OSError as error:
        raise _refusal(str(path), 1, f"cannot be read: {error.strerror}.", "Check the path.") from None


def parse_document(name: str, content: bytes) -> Document:
    try:
        text = content.decode(json.detect_encoding(content))
        content = _json_as_yaml(text) if name.lower().endswith(".json") else text.encode()
        return _Builder(Document(name), yaml.parse(content, Loader=yaml.CSafeLoader)).build()
    except json.JSONDecodeError as error:
        raise _refusal(name, error.lineno, f"not valid JSON: {error.msg}.", "Mend the syntax here.") from None
    except RecursionError:
        raise _refusal(name, 1, *_TOO_DEEP) from None
    except UnicodeDecodeError as error:
        line = _line_after(error.object[: error.start].decode(error.encoding, "replace").encode())
        raise _refusal(name, line, "this line is not UTF-8 text.", "Save the file as UTF-8.") from None
    except yaml.reader.ReaderError as error:
        line = _line_after(content[: error.position])
        raise _refusal(name, line, "this line holds an invisible control character.", "Remove it.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):
            raise _refusal(name, line, *_TOO_DEEP) from None
        lines = content.splitlines()
        # The parser may notice only on the next line.
        for number in (line, line - 1):
            for pattern, slip in _SLIPS.items():
                if 0 < number <= len(lines) and re.search(pattern, lines[number - 1].decode()):
                    raise _refusal(name, number, *slip) from None
        remedy = "Indent with spaces, and put quotes round a value that starts with @ or * or holds ': '."
        raise _refusal(name, line, f"not valid YAML: {error.problem}.", remedy) from None


def _refusal(name: str, line: int, cause: str, remedy: str) -> ConfigError:
    return ConfigError([Problem(name, line, cause, remedy)])


def _line_after(before: bytes) -> int:
    return len((before + b".").splitlines())


def _json_as_yaml(text: str) -> bytes:
    """JSON is YAML, but for tabs and escaped surrogate pairs; only the YAML parser reports lines."""
    json.loads(text)
    text = text.replace("\t", " ")
    return re.sub(r'"(?:[^"\\]|\\.)*"', lambda s: json.dumps(json.loads(s[0]), ensure_ascii=False), text).encode(
        errors="replace"
    )


class _Builder:
    def __init__(self, document: Document, events: Iterator[Any]) -> None:
        self.document = document
        self.events = events
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = 0

    def build(self) -> Document:
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, ())
                if value is not None and self.document.value is not None:
                    raise self._refuse(event, "a second document starts here.", "Give it a file of its own.")
                self.document.value = self.document.value if value is None else value
        return self.document

    def _value(self, event: Any, keys: Keys) -> Any:
        before = self.size
        self.document.lines.setdefault(keys, event.start_mark.line + 1)
        if len(keys) > MAX_DEPTH:
            raise self._refuse(event, *_TOO_DEEP)
        if self.size > MAX_VALUES:
            cause = f"there are over {MAX_VALUES:,} values, with each alias counted in full."
            raise self._refuse(event, cause, "Use fewer aliases inside aliases, or split the file.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._refuse(event, f"*{event.anchor} names no anchor.", "Put text in quotes.")
            value, size = self.anchors[event.anchor]
            self.size += size
            return value
        self.size += 1
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in ("", "~", "null") else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*keys, index)) for index, item in enumerate(self._children())]
        else:
            value = self._entries(keys)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.size - before)
        return value

    def _entries(self, keys: Keys) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for event in self._children():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refuse(event, "a key must be plain text.", "Put quotes round a value with { or [.")
            key, line = event.value, event.start_mark.line + 1  # type: ignore[union-attr]
            if key in entries:
                self.document.problems.append(
                    Problem(self.document.name, line, f'"{key}" is given twice.', "Keep one of them.")
                )
            self.document.lines[(*keys, key)] = line
            entries[key] = self._value(next(self.events), (*keys, key))
        merged = entries.pop("<<") if isinstance(entries.get("<<"), dict) else {}
        return {**merged, **entries}

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _refuse(self, event: Any, cause: str, remedy: str) -> ConfigError:
        return _refusal(self.document.name, event.start_mark.line + 1, cause, remedy)
