"""A first mapping of a file or table, with a remark wherever it had to guess."""

import re
from collections import Counter
from typing import Any

from freshgraph.config.mapping import MAX_COLUMNS, Mapping
from freshgraph.config.project import ProjectConfig
from freshgraph.config.values import fold
from freshgraph.config.writing import Drafted
from freshgraph.drafting import words
from freshgraph.drafting.datatypes import Typing, decimal_mark, typing_of
from freshgraph.drafting.keys import choose_key
from freshgraph.drafting.links import Link, find_links
from freshgraph.drafting.profile import Profile, profile
from freshgraph.drafting.survey import guess_encoding, survey
from freshgraph.errors import SourceError
from freshgraph.extract.blocks import NotText
from freshgraph.ledger.draft import Draft

OWN = "own"
"""The prefix of predicates for which schema.org has no obvious one."""


def draft_mapping(draft: Draft, config: ProjectConfig, name: str, extract: dict[str, Any]) -> Drafted:
    made = Drafted({"source_name": name, "primary_key": None, "type": None, "schedule": "@daily", "extract": extract})
    found = _profile(draft, config, made)
    mark = decimal_mark(found.columns)
    typings = {column.name: typing_of(column, mark) for column in found.columns}
    key = choose_key(draft.engine, name, found, typings)
    made.values["primary_key"] = key.columns if key.columns[1:] else key.columns[0]
    if key.doubt:
        made.doubt(("primary_key",), key.doubt)
    sample = f"{'its' if found.is_whole else 'the first'} {found.rows:,} rows"
    made.remark((), f"Drafted by `freshgraph add` from {sample}. Look over each UNSURE, then run `freshgraph refresh`.")
    if mark:
        made.values["decimal_mark"] = mark
        reading = "a thousand and more" if mark == "." else "just over one"
        made.doubt(("decimal_mark",), f"some numbers are spelt so, and now 1,234 is {reading} in every column.")
    _follow_changes(made, found, typings, keyed=key.columns != ["*"])
    links = find_links(draft, config, name, key.columns, found)
    if len(key.columns) == 1 and (same := links.pop(key.columns[0], None)):
        advice = "If they are the same things, give both one entity and a rule in matching.yaml."
        made.doubt(("primary_key",), f"{same.share:.0%} of these keys are also those of {same.source}. {advice}")
    _map_columns(made, config, typings, links)
    made.values = {key: value for key, value in made.values.items() if value}
    return made


def _profile(draft: Draft, config: ProjectConfig, made: Drafted) -> Profile:
    extract = made.values["extract"]
    header, more = survey(draft.engine, config.root, extract)
    extract |= more
    names = _usable(made, header)
    mapped = {"primary_key": names[0], "predicate_mapping": dict.fromkeys(names, "urn:unknown"), "extract": extract}
    try:
        found = profile(draft.engine, config.root, Mapping.model_validate({"source_name": made.name} | mapped), names)
    except NotText:
        if "encoding" in extract:
            raise
        extract["encoding"] = guess_encoding(draft.engine, config.root, extract)
        return _profile(draft, config, made)
    if "encoding" in extract:
        made.doubt(("extract", "encoding"), "the file is not UTF-8. Check that letters such as é come out right.")
    if not found.rows:
        raise SourceError(f"{made.name}: there is a header but no row to go by. Add a sample that has some.")
    return found


def _usable(made: Drafted, header: list[str]) -> list[str]:
    counts = Counter(map(fold, header))
    names = [name.strip() for name in header if name.strip() and counts[fold(name)] == 1 and "\0" not in name]
    if not names:
        raise SourceError(f"{made.name}: no column has a name of its own. Give the table a header.")
    made.remarks.pop(("predicate_mapping",), None)
    for name in (name for name, count in counts.items() if name and count > 1):
        made.doubt(("predicate_mapping",), f'two columns are called "{name}", so both are left out. Rename one.')
    if sum(bool(re.fullmatch(r"[\d.,/: -]+", name)) for name in names) > len(names) / 4:
        made.doubt(("predicate_mapping",), "these names look like values. If the table has no header, give it one.")
    if names[MAX_COLUMNS:]:
        made.doubt(("predicate_mapping",), f"only the first {MAX_COLUMNS:,} columns are mapped.")
    return names[:MAX_COLUMNS]


def _follow_changes(made: Drafted, found: Profile, typings: dict[str, Typing], *, keyed: bool) -> None:
    extract = made.values["extract"]
    if re.search(r"\d{4}-\d\d-\d\d", extract.get("path", "")):
        made.remark(("extract", "path"), "With {ds} in place of the date, each run reads its own day's file.")
    stamps = (each for each in found.columns if words.marks_change(each.name, made.name) and each.filled == found.rows)
    stamp = next((each.name for each in stamps if typings[each.name].datatype in ("datetime", "date")), None)
    if not (stamp and keyed) or typings[stamp].doubt or "null_values" in typings[stamp].keys:
        return
    extract["modified_at"] = stamp
    if spelling := typings[stamp].keys.get("format"):
        extract["time_format"] = spelling
    if "path" in extract:
        made.remark(("extract", "modified_at"), "If each file has only what changed, add mode: watermark.")
    else:
        extract["mode"] = "watermark"
        doubt = f"only rows with a newer {stamp} are read, so it must move with every edit. The sweep finds deletes."
        made.doubt(("extract", "mode"), doubt)


def _map_columns(made: Drafted, config: ProjectConfig, typings: dict[str, Typing], links: dict[str, Link]) -> None:
    mapped: dict[str, Any] = {}
    taken: set[str] = set()
    for column, typing in typings.items():
        said, link = words.words_of(column), links.get(column)
        known = None if link else words.schema_predicate(column)
        if link and said[1:] and words.identifies(column):
            said = said[:-1]
        choices = (
            f"schema:{known}" if known else "",
            *(f"{OWN}:{words.own_predicate(said)}{n}" for n in ("", len(mapped))),
        )
        taken.add(predicate := next(each for each in choices if each and each not in taken))
        keys = {"references": link.source} if link else typing.keys
        mapped[column] = {"predicate_uri": predicate} | keys if keys else predicate
        if link and (link.share < 1 or not link.named):
            made.doubt(("predicate_mapping", column), f"{link.share:.0%} of its values are keys of {link.source}.")
        elif typing.doubt and not link:
            made.doubt(("predicate_mapping", column), typing.doubt)
    if kind := words.schema_class(made.name, {each.removeprefix("schema:") for each in taken}):
        made.values["type"] = f"schema:{kind}"
    else:
        made.doubt(("primary_key",), 'nothing says what kind of thing a row is. Add "type:", such as schema:Thing.')
    if any(each.startswith(f"{OWN}:") for each in taken) and OWN not in config.settings.prefixes:
        made.values["prefixes"] = {OWN: f"{config.settings.base}vocabulary/"}
    made.remark(("predicate_mapping",), "Predicates are guessed from names. Remove any column that must not be stored.")
    made.values["predicate_mapping"] = mapped
