"""A mapping's `also:` entries: further entities from the same rows, each of which becomes a source."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from freshgraph.config.document import Document
from freshgraph.config.model import Clash
from freshgraph.config.text_sources import is_of_documents, text_sources
from freshgraph.config.values import fold

MAX_PARTS = 50
INHERITED = (
    *("extract", "filter", "prefixes", "timezone", "decimal_mark", "null_values", "guards"),
    *("schedule", "reconcile", "repair", "alerts", "freshness", "owner", "tags", "catalog"),
)


def with_parts(document: Document) -> Iterator[Document]:
    """The mapping without its `also:`, then each entry as a whole mapping."""
    whole = document.value
    if is_of_documents(whole):
        yield from text_sources(document)
        return
    if not (isinstance(whole, dict) and "also" in whole):
        yield document
        return
    entries = whole["also"] if isinstance(whole["also"], list) else [whole["also"]] * bool(whole["also"])
    problems = list(document.problems)
    if len(entries) > MAX_PARTS or not all(isinstance(each, dict) and "source_name" in each for each in entries):
        remedy = f'List up to {MAX_PARTS} mappings, each starting with "- source_name:".'
        problems.append(document.problem(("also",), '"also" is a list of mappings.', remedy))
        entries = []
    yield replace(document, value={key: value for key, value in whole.items() if key != "also"}, problems=problems)
    for nth, entry in enumerate(entries):
        at = ("also", nth) if isinstance(whole["also"], list) else ("also",)
        own = {keys[len(at) :]: line for keys, line in document.lines.items() if keys[: len(at)] == at}
        part = Document(document.name, _merged(whole, entry), document.lines | own)
        part.problems.extend(part.problem(*each) for each in _clashes(whole, entry))
        yield part


def _clashes(whole: dict[str, Any], entry: dict[str, Any]) -> Iterator[Clash]:
    for key in {"also", "extract"}.intersection(entry):
        yield (key,), f'an entry of "also" has no "{key}" of its own.', "Give that source a mapping file of its own."
    if _key_of(entry) == {"*"} != _key_of(whole):
        cause = 'with "*" for a key, these records could not be ended or erased with their row.'
        yield ("primary_key",), cause, "Give them the row's key."
    taken = {*map(fold, _derived_in(whole)), *_key_of(whole)}
    # The filter is worked out last, and so would see the entry's column in place of the one that it means.
    condition = re.sub(r"'[^']*'", "", str(whole.get("filter", "")).lower())
    for name in _derived_in(entry):
        if (column := fold(name)) in taken or re.search(rf"(?<!\w){re.escape(column)}(?!\w)", condition):
            cause = f'the mapping above has "{name}" in its key, "derive" or "filter", whose meaning this would change.'
            yield ("derive", name), cause, "Give this column another name."


def _merged(whole: dict[str, Any], entry: dict[str, Any]) -> dict[str, Any]:
    shared = not _key_of(whole) <= _key_of(entry)
    merged = {key: whole[key] for key in INHERITED if key in whole} | {"part_of": whole.get("source_name")}
    if shared:
        merged["shared"] = True
    elif isinstance(deletes := whole.get("deletes"), dict):
        merged["deletes"] = {key: value for key, value in deletes.items() if key != "merged_into"}
    merged |= {key: value for key, value in entry.items() if key != "also"}
    for key in ("derive", "prefixes"):
        if isinstance(whole.get(key), dict) and isinstance(entry.get(key, {}), dict):
            merged[key] = whole[key] | entry.get(key, {})
    if whole.get("filter") and entry.get("filter"):
        merged["filter"] = f"({whole['filter']}\n) AND ({entry['filter']}\n)"
    if isinstance(inherited := whole.get("catalog"), dict):
        # The partition must pass on, and the other tables are listed once.
        own = entry.get("catalog") if isinstance(entry.get("catalog"), dict) else {}
        merged["catalog"] = {key: value for key, value in inherited.items() if key != "include"} | (own or {})
    if "each" in whole:
        merged.setdefault("each", whole["each"])
    return merged


def _derived_in(mapping: dict[str, Any]) -> list[str]:
    derive = mapping.get("derive")
    return list(map(str, derive)) if isinstance(derive, dict) else []


def _key_of(mapping: dict[str, Any]) -> set[str]:
    key = mapping.get("primary_key")
    return {fold(str(column)) for column in (key if isinstance(key, list) else [key])}
