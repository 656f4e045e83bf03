"""What an erasure takes: the records, those whose keys hold theirs, and where else they show."""

from dataclasses import dataclass

from freshgraph.compiler.rendering import Rendering
from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, sql
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import ENTITY, Stored
from freshgraph.resolve.kinds import OWN_ID, all_kinds
from freshgraph.sieve.references import Gone, Reference, Sieve, stored_references

# Records that have ever shared an entity with an erased one, itself included, and those entities' ids.
_COMPANY = """
    WITH places AS (
        SELECT n, entity, coalesce(entity_id, $own_id) AS id FROM $members
        UNION ALL SELECT n, n, fingerprint(source || '/' || _key) FROM $members
        UNION ALL SELECT n, entity, entity_id FROM $moves
    ), shared AS (
        SELECT entity, id FROM places WHERE n IN (SELECT n FROM $members WHERE source || '/' || _key IN $records)
    )
    SELECT list(DISTINCT source || '/' || _key), (SELECT list(DISTINCT id) FROM shared)
    FROM $members WHERE source <> '' AND n IN (SELECT n FROM places SEMI JOIN shared USING (entity))
"""


@dataclass(frozen=True)
class Quoting:
    """A predicate that has given a reference's column as plain text, for subjects that start so."""

    subjects: tuple[str, ...]
    predicate: str
    reference: Reference


class Scope(Stored):
    """Records are written source/key."""

    gone: Gone
    references: dict[str, list[Reference]]
    quoting: list[Quoting] = []
    siblings: list[str] = []
    """Others that have ever shared an entity with one of them."""
    ids: list[str] = []
    """Those of the entities that they have been in."""
    vanished: list[str] = []
    """Of those, the ones that nothing else has. Known once the tables have been rewritten."""

    @property
    def records(self) -> list[str]:
        return [f"{source}/{key}" for source, keys in self.gone.items() for key in keys]

    def sieve(self, source: str) -> Sieve:
        return Sieve(source, self.references.get(source, []), self.gone)

    def named_in(self, text: str) -> Sql:
        """Whether JSON or N-Triples text names one of the records."""
        pattern = rf"""(?:record/|")((?:{"|".join(self.gone)})/[^"<>#\s\\]+)"""
        return sql(
            "coalesce(list_has_any(regexp_extract_all($text, $pattern, 1), $records), false)",
            text=Sql(text),
            pattern=pattern,
            records=self.records,
        )

    def shows_in(self, text: str) -> Sql:
        """Whether it names one of the records, or an entity that they have been in."""
        return sql(
            "($named OR coalesce(list_has_any(regexp_extract_all($text, '/([0-9a-f]{24})>', 1), $ids), false))",
            named=self.named_in(text),
            text=Sql(text),
            ids=self.ids,
        )


def find_scope(draft: Draft, mappings: dict[str, Mapping], source: str, keys: list[str]) -> Scope:
    renderings = {name: _renderings(draft, name) for name in {*draft.sources, *draft.head.health}}
    references = {name: _references(each, mappings.get(name)) for name, each in renderings.items()}
    scope, grew = Scope(gone={source: sorted(keys)}, references=references), True
    while grew:
        grew = False
        for name in draft.sources:
            sieve = scope.sieve(name)
            if any(each.in_key for each in sieve.references):
                rows = stored_rows(draft, name, sieve)
                found = {key for (key,) in draft.engine.rows(f"SELECT DISTINCT _key FROM {rows} WHERE {sieve.goes}")}
                if found - set(sieve.own):
                    scope.gone[name], grew = sorted({*found, *sieve.own}), True
    scope.quoting = [q for name, each in renderings.items() for q in _literals(each, scope.sieve(name).references)]
    ids = set(draft.engine.value("SELECT list_transform($all, lambda name: fingerprint(name))", all=scope.records))
    company: set[str] = set()
    for kind in (each for each in all_kinds(draft) if each.table("members").segments):
        moves = draft.scan(ENTITY + kind.name, "moves")
        [(names, held)] = draft.engine.rows(
            _COMPANY, members=kind.members, moves=moves, records=scope.records, own_id=OWN_ID
        )
        company, ids = company.union(names or ()), ids.union(filter(None, held or ()))
    scope.siblings, scope.ids = sorted(company - set(scope.records)), sorted(ids)
    return scope


def _renderings(draft: Draft, source: str) -> list[Rendering]:
    """Every one that the source has had."""
    ledger, state = draft.ledger, draft.state(source)
    earlier = (ledger.state(ledger.manifest(each), source).rendering for each in state.configs)
    return [each for each in (*earlier, state.rendering) if each]


def _references(renderings: list[Rendering], mapping: Mapping | None) -> list[Reference]:
    """A stored column may be a reference under an earlier mapping only, or under one that has not run yet."""
    found = [each for rendering in renderings for each in stored_references(rendering.mapping, rendering.stored_names)]
    return list(dict.fromkeys(found + (stored_references(mapping, mapping.names_of) if mapping else [])))


def _literals(renderings: list[Rendering], references: list[Reference]) -> list[Quoting]:
    found = (
        Quoting(
            (each.names.records(each.mapping.source_name), each.names.entities(each.mapping.entity_name)),
            term.predicate,
            reference,
        )
        for each in renderings
        for term in each.terms
        for reference in references
        if not term.spec.references and reference.column in each.stored_names(term.column)
    )
    return list(dict.fromkeys(found))


def stored_rows(draft: Draft, source: str, sieve: Sieve) -> Sql:
    columns = list(dict.fromkeys(each.column for each in sieve.references))
    return draft.scan(source, "rows", "archive", cells=columns, everything=True)
