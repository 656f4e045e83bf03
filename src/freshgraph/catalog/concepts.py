"""A concept for every source, table, entity type and field that a partition has."""

from collections import defaultdict
from collections.abc import Iterator

from freshgraph.catalog.inventory import Table
from freshgraph.catalog.markdown import Concept, moment, plain, slug, table
from freshgraph.catalog.view import Source, View
from freshgraph.config.cadence import freshness_target
from freshgraph.config.mapping import Mapping
from freshgraph.config.policy import Policy
from freshgraph.config.properties import Property
from freshgraph.config.rules import field_names
from freshgraph.config.values import fold
from freshgraph.health.freshness import spoken

Use = tuple[Source, str, Property]


class Concepts:
    def __init__(self, view: View) -> None:
        self.view = view
        self.entities: dict[str, list[Source]] = defaultdict(list)
        self.uses: dict[tuple[str, str], list[Use]] = defaultdict(list)
        for source in view.sources.values():
            self.entities[source.mapping.entity_name].append(source)
            for column, spec in source.mapping.properties:
                self.uses[source.mapping.entity_name, spec.predicate_uri].append((source, column, spec))
        self.names: dict[tuple[str, str], str] = {}
        for entity, sources in self.entities.items():
            names = field_names([each.mapping for each in sources])
            for predicate, name in names.items():
                is_shared = list(names.values()).count(name) > 1
                self.names[entity, predicate[1:-1]] = f"{name} {predicate}" if is_shared else name

    def __iter__(self) -> Iterator[Concept]:
        for source in self.view.sources.values():
            yield self._source(source)
            yield from (self._table(source, each) for each in source.tables.values())
        yield from map(self._entity, self.entities)
        yield from (self._field(*each) for each in self.uses)

    def _source(self, source: Source) -> Concept:
        mapping, extract = source.mapping, source.mapping.extract
        described = " ".join(mapping.description.split()) or f"The source {source.name}."
        front = {"type": "Source", "title": source.name, "description": described, "tags": list(mapping.tags)}
        made = Concept(source_path(source.name), front | {"sources": [{"resource": _place(mapping)}]}, [source.name])
        schedule = mapping.schedule if isinstance(mapping.schedule, str) else "when an Airflow asset is updated"
        facts = {
            "Entity": made.link(mapping.entity_name, _entity_path(mapping.entity_name)),
            "Knowledge": "inferred by a model from documents" if extract.text else "observed",
            "Mode": extract.mode,
            "Key": plain(", ".join(mapping.primary_key)),
            "Schedule": plain(schedule),
            "Freshness target": _target(mapping),
            "Owner": plain(mapping.owner),
        }
        made.section("Reading", table(["What", "How"], facts.items()))
        made.section("Tables", (f"* {made.link(name, table_path(source.name, name))}" for name in source.tables))
        made.passing = {
            "inventory": "failed" if source.slice.error else "observed" if source.slice.observed else "not yet taken",
            "freshness": {"last_read_at": moment(source.last_read_at), "records": source.records},
        }
        return made

    def _table(self, source: Source, found: Table) -> Concept:
        described = next(
            (e for e in source.descriptions if e.verified_by and (e.table, e.covers) == (found.name, found.digest)),
            None,
        )
        summary = (
            " ".join(found.comment.split()) or (described and described.text) or f"A {found.kind} of {source.name}."
        )
        front = {"type": "Table", "title": found.name, "description": summary, "kind": found.kind}
        made = Concept(table_path(source.name, found.name), front, [source.name])
        made.front["sources"] = [{"resource": made.relative(source_path(source.name))}]
        if described:
            made.front["description_by"] = described.model
            made.front["verified"] = [{"by": f"human:{described.verified_by}", "at": moment(described.verified_at)}]
        fed: dict[str, list[str]] = defaultdict(list)
        for column, spec in source.mapping.properties if found.name == source.own else ():
            link = made.link(*self._field_of(source.mapping.entity_name, spec.predicate_uri))
            for name in source.mapping.names_of(column):
                fed[name].append(link)
        rows = (
            (
                plain(e.name),
                plain(e.type),
                "yes" * e.required,
                "yes" * (e.name in found.key),
                plain(e.comment),
                ", ".join(fed[fold(e.name)]),
            )
            for e in found.columns
        )
        made.section("Schema", table(["Column", "Type", "Required", "Key", "Comment", "Field"], rows))
        made.section(
            "Foreign keys",
            (
                f"* {plain(', '.join(e.columns))} refers to {made.link(e.table, table_path(source.name, e.table))}"
                for e in found.foreign_keys
            ),
        )
        seen = "reads its rows" if found.name == source.own else "has seen only its metadata, and none of its rows"
        made.section("Provenance", [f"Through {made.link(source.name, source_path(source.name))}, the graph {seen}."])
        return made

    def _entity(self, name: str) -> Concept:
        sources = self.entities[name]
        classes = list(dict.fromkeys(iri for each in sources for iri in each.mapping.type))
        front = {"type": "Entity Type", "title": name, "description": f"The entities of the kind {name}."}
        made = Concept(_entity_path(name), front | {"resource": next(iter(classes), None)}, [e.name for e in sources])
        made.front["sources"] = [{"resource": made.relative(source_path(each.name))} for each in sources]
        made.section("Classes", (f"* {plain(each)}" for each in classes))
        made.section("Fields", (f"* {made.link(*self._field_of(*each))}" for each in self.uses if each[0] == name))
        made.section("Provenance", (f"* {made.link(each.name, source_path(each.name))}" for each in sources))
        return made

    def _field(self, entity: str, predicate: str) -> Concept:
        (title, path), uses = self._field_of(entity, predicate), self.uses[entity, predicate]
        front = {"type": "Field", "title": title, "description": f"A field of {entity}.", "resource": predicate}
        made = Concept(path, front, list(dict.fromkeys(source.name for source, _, _ in uses)))
        made.front["sources"] = [{"resource": made.relative(source_path(each))} for each in made.sources]
        made.section("Entity", [made.link(entity, _entity_path(entity))])
        rows = (
            (
                made.link(source.name, source_path(source.name)),
                made.link(source.own, table_path(source.name, source.own))
                if source.own and source.own in source.tables
                else "",
                plain(column),
                self._values(made, spec),
                "inferred" if source.mapping.extract.text else "observed",
                _target(source.mapping),
            )
            for source, column, spec in uses
        )
        made.section(
            "Provenance", table(["Source", "Table", "Column", "Values", "Knowledge", "Freshness target"], rows)
        )
        policy = _policy(self.view.policies.get((entity, predicate), Policy()))
        unknown = ["Not known while a mapping is broken."]
        made.section("Policy", (f"* {each}" for each in (policy if entity in self.view.ruled else unknown)))
        return made

    def _values(self, made: Concept, spec: Property) -> str:
        if not spec.references:
            return plain(f"text in {spec.language}" if spec.language else spec.obj_datatype or "as the source has them")
        referred = self.view.sources.get(spec.references)
        entity = referred and referred.mapping.entity_name
        return f"references to {made.link(entity, _entity_path(entity))}" if entity else "references"

    def _field_of(self, entity: str, predicate: str) -> tuple[str, str]:
        name = self.names[entity, predicate]
        return f"{entity}.{name}", f"fields/{slug(entity)}/{slug(name)}.md"


def source_path(source: str) -> str:
    return f"sources/{slug(source)}.md"


def table_path(source: str, name: str) -> str:
    return f"tables/{slug(source)}/{slug(name)}.md"


def _entity_path(entity: str) -> str:
    return f"entities/{slug(entity)}.md"


def _place(mapping: Mapping) -> str:
    """Not a query's text, which may hold values, or another partition's names."""
    extract = mapping.extract
    if extract.conn_id and not extract.path:
        return f"{extract.table or 'a query'}, through the connection {extract.conn_id}"
    return (
        "documents"
        if extract.text
        else f"the files {extract.path}"
        if extract.path
        else f"the function {extract.callable}"
    )


def _target(mapping: Mapping) -> str:
    return spoken(target.total_seconds()) if (target := freshness_target(mapping)) else "none"


def _policy(policy: Policy) -> Iterator[str]:
    if policy.precedence:
        yield f"Sources rank in this order: {plain(', '.join(policy.precedence))}."
    yield "A conflict goes to review." if policy.on_conflict == "flag" else "Among equals, the most recent value wins."
    if policy.never_overwrite_if:
        yield "A value that a steward has verified is never overwritten."
    if policy.max_change_per_day:
        yield f"A move of over {policy.max_change_per_day:.0%} a day goes to review."
