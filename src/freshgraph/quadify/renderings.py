"""The rendering that a project's config asks for, given what the ledger already holds."""

from collections.abc import Iterator

from freshgraph.compiler.rendering import Rendering
from freshgraph.config.mapping import Mapping
from freshgraph.config.model import suggest
from freshgraph.config.project import ProjectConfig, reference_problem
from freshgraph.errors import ConfigError, Problem
from freshgraph.ledger.draft import Draft


def rendering_for(draft: Draft, config: ProjectConfig, mapping: Mapping) -> Rendering:
    if problems := list(unknown_references(config, mapping, list(draft.head.sources))):
        raise ConfigError(problems)
    previous = draft.state(mapping.source_name).rendering
    referred = sorted({spec.references for _, spec in mapping.properties if spec.references})
    return Rendering(
        base=config.settings.base,
        mapping=mapping,
        entities={name: _entity_name(draft, config, name) for name in referred if name != mapping.source_name},
        former_columns=previous.former_columns_for(mapping) if previous else {},
    )


def outdated_renderings(draft: Draft, config: ProjectConfig, changed: Rendering) -> Iterator[Rendering]:
    """Other sources that must follow in the same generation, since the base or an entity's name changed."""
    source, entity = changed.mapping.source_name, changed.mapping.entity_name
    before = draft.ledger.state(draft.head, source).rendering
    if before and (before.base, before.mapping.entity_name) == (changed.base, entity):
        return
    for name in draft.head.sources:
        if name != source and (stored := draft.state(name).rendering):
            entities = {key: entity if key == source else value for key, value in stored.entities.items()}
            if (stored.base, stored.entities) != (changed.base, entities):
                yield Rendering(
                    base=changed.base,
                    mapping=stored.mapping,
                    entities=entities,
                    former_columns=stored.former_columns,
                )


def unknown_references(config: ProjectConfig, mapping: Mapping, in_ledger: list[str]) -> Iterator[Problem]:
    known = {*config.mappings, *config.broken, *in_ledger}
    for column, spec in mapping.properties:
        if spec.references and spec.references not in known:
            cause = f'"{column}" refers to "{spec.references}", which is not a source.'
            yield reference_problem(config, mapping, column, cause, suggest(spec.references, sorted(known), "Sources"))


def _entity_name(draft: Draft, config: ProjectConfig, source: str) -> str:
    """The ledger's word comes first: a new name counts only once that source has been run under it."""
    if stored := draft.state(source).rendering:
        return stored.mapping.entity_name
    return config.mappings[source].entity_name if source in config.mappings else source
