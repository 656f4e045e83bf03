"""What matching.yaml and policy.yaml say of each entity, checked against the mappings."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import Field

from freshgraph.config.document import SUFFIXES, Document, Keys, read_document
from freshgraph.config.mapping import Mapping
from freshgraph.config.matching import Matching
from freshgraph.config.model import Clash, Model, parse, suggest
from freshgraph.config.policy import Policy
from freshgraph.config.values import fold
from freshgraph.errors import ConfigError, Problem


class Rules(Model):
    matching: Matching = Field(default_factory=Matching)
    policies: dict[str, Policy] = {}
    """By predicate, in N-Triples."""

    def columns_of(self, source: str) -> list[str]:
        sides = ((rule, side) for rule in self.matching.rules for side in (0, 1) if rule.between[side] == source)
        return list(dict.fromkeys(column for rule, side in sides for column in rule.columns(side)))


def predicates_of(field: str, mappings: list[Mapping]) -> list[str]:
    """Those that a field's name could mean. A `field:` counts before a column of that name."""
    properties = [each for mapping in mappings for each in mapping.properties]
    named = [spec for column, spec in properties if fold(spec.field or column) == fold(field)]
    named = named or [spec for column, spec in properties if fold(field) in (column, *spec.aliases)]
    return sorted({f"<{spec.predicate_uri}>" for spec in named})


def field_names(mappings: list[Mapping]) -> dict[str, str]:
    """A name for each predicate."""
    properties = sorted((each for m in mappings for each in m.properties), key=lambda each: bool(each[1].field))
    return {f"<{spec.predicate_uri}>": spec.field or column for column, spec in properties}


class RuleFiles:
    """Reads both files. A problem is put down to its entity, or to "" if it could concern any."""

    def __init__(self, root: Path, mappings: dict[str, Mapping], broken: list[str]) -> None:
        self.mappings, self.broken = mappings, broken
        self.rules: dict[str, Rules] = defaultdict(Rules)
        self.problems: dict[str, list[Problem]] = defaultdict(list)
        self.unsettled: set[str] = set()
        """Entities whose policy names a field that only a broken mapping could explain."""
        for document, key, value in self._entries(root, "matching"):
            self._add_matching(document, key, value)
        for document, key, value in self._entries(root, "policy"):
            self._add_policy(document, key, value)

    def _entries(self, root: Path, name: str) -> Iterator[tuple[Document, str, Any]]:
        for file in [path for suffix in SUFFIXES if (path := root / f"{name}{suffix}").is_file()][:1]:
            try:
                document = read_document(file)
            except ConfigError as error:
                self.problems[""] += error.problems
                continue
            if not isinstance(document.value, dict | None):
                cause = "the file should hold keys and values."
                document.problems.append(document.problem((), cause, "Start each entry with an entity's name."))
            if document.problems:
                self.problems[""] += document.problems
                continue
            yield from ((document, key, value) for key, value in (document.value or {}).items())

    def _add_matching(self, document: Document, entity: str, value: Any) -> None:
        listed = isinstance(value, list)
        part = _part(document, entity, {"rules": value} if listed else value, ("rules",) if listed else ())
        if self._known(part, entity) and (matching := self._parsed(Matching, part, entity)):
            named: list[tuple[Keys, str]] = [
                *((("rules", n, "between"), name) for n, rule in enumerate(matching.rules) for name in rule.between),
                *(((key,), name) for key in ("one_per_entity", "priority") for name in getattr(matching, key)),
            ]
            self._note(part, entity, self._strangers(entity, named))
            self.rules[entity] = self.rules[entity].model_copy(update={"matching": matching})

    def _add_policy(self, document: Document, key: str, value: Any) -> None:
        entity, _, field = key.partition(".")
        part = _part(document, key, value, ())
        if not (self._known(part, entity) and (policy := self._parsed(Policy, part, entity))):
            return
        mappings, policies = self._of(entity), self.rules[entity].policies
        # A source that is yet to be added may be ranked already, but a name close to one that is left out is a slip.
        left_out = [each.source_name for each in mappings if each.source_name not in policy.precedence]
        slips = [name for name in policy.precedence if name in self.mappings or get_close_matches(name, left_out)]
        clashes = self._strangers(entity, [(("precedence",), name) for name in slips])
        match predicates_of(field, mappings):
            case [] if self.broken:
                self.unsettled.add(entity)
            case []:
                remedy = suggest(field, sorted(field_names(mappings).values()), "Write entity.field. Its fields")
                clashes.append(((), f'{entity} has no field "{field}".', remedy))
            case [predicate] if predicate in policies:
                clashes.append(((), f"{predicate} already has a policy under another name.", "Keep one of them."))
            case [predicate]:
                clashes += _unfit_for_jumps(policy, predicate, mappings)
                self.rules[entity] = self.rules[entity].model_copy(update={"policies": policies | {predicate: policy}})
            case several:
                remedy = 'Give the one that you mean a "field:" of its own in the mappings, and use that name.'
                clashes.append(((), f'"{field}" could mean {" or ".join(several)}.', remedy))
        self._note(part, entity, clashes)

    def _of(self, entity: str) -> list[Mapping]:
        return [mapping for mapping in self.mappings.values() if mapping.entity_name == entity]

    def _known(self, part: Document, entity: str) -> bool:
        if not self._of(entity) and not self.broken:
            remedy = suggest(entity, sorted({each.entity_name for each in self.mappings.values()}), "Entities")
            self._note(part, "", [((), f'no mapping has the entity "{entity}".', remedy)])
        return bool(self._of(entity))

    def _strangers(self, entity: str, named: list[tuple[Keys, str]]) -> list[Clash]:
        own = [mapping.source_name for mapping in self._of(entity)]
        return [
            (keys, f'"{name}" is not a source of {entity}.', f'Give it "entity: {entity}" in its mapping.')
            if name in self.mappings
            else (keys, f'no source is called "{name}".', suggest(name, own, f"Sources of {entity}"))
            for keys, name in named
            if name not in own and name not in self.broken
        ]

    def _parsed[M: Model](self, model: type[M], part: Document, entity: str) -> M | None:
        try:
            return parse(model, part)
        except ConfigError as error:
            self.problems[entity] += error.problems
            return None

    def _note(self, part: Document, entity: str, clashes: list[Clash]) -> None:
        if clashes:
            self.problems[entity] += [part.problem(*clash) for clash in clashes]


def _part(document: Document, key: str, value: Any, under: Keys) -> Document:
    """One entry as a document of its own, its lines moved under `under`."""
    lines = {(*under, *keys[1:]): line for keys, line in document.lines.items() if keys[:1] == (key,)}
    return replace(document, value=value, lines={(): document.lines[key,], **lines}, problems=[])


def _unfit_for_jumps(policy: Policy, predicate: str, mappings: list[Mapping]) -> Iterator[Clash]:
    specs = [spec for m in mappings for _, spec in m.properties if f"<{spec.predicate_uri}>" == predicate]
    if policy.max_change_per_day and any(
        spec.references or spec.split or (spec.obj_datatype or "").endswith(("uri", "date", "Time", "boolean"))
        for spec in specs
    ):
        yield ("max_change_per_day",), "this field is not a single number.", "Remove the limit."
