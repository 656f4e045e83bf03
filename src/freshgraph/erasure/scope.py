"""What an erasure takes: the records, those whose keys hold theirs, and where else they show."""

from dataclasses import replace

from freshgraph.engine.sql import Sql, sql
from freshgraph.erasure.references import Gone, Reference, Sieve, references_in
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import ENTITY, Stored
from freshgraph.quadify.rendering import Rendering
from freshgraph.resolve.kinds import OWN_ID, all_kinds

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


class Scope(Stored):
    """Records are written source/key."""

    gone: Gone
    siblings: list[str] = []
    """Others that have ever shared an entity with one of them."""
    ids: list[str] = []
    """Those of the entities that they have been in."""
    vanished: list[str] = []
    """Of those, the ones that nothing else has. Known once the tables have been rewritten."""

    @property
    def records(self) -> list[str]:
        return [f"{source}/{key}" for source, keys in self.gone.items() for key in keys]

    def named_in(self, text: str) -> Sql:
        """Whether JSON or N-Triples text names one of the records."""
        pattern = rf"""(?:record/|")((?:{"|".join(self.gone)})/[^"<>#\s\\]+)"""
        return sql(
            "coalesce(list_has_any(regexp_extract_all($text, $pattern, 1), $records), false)",
            text=Sql(text),
            pattern=pattern,
            records=self.records,
        )


def find_scope(draft: Draft, source: str, keys: list[str]) -> Scope:
    gone, grew = {source: sorted(keys)}, True
    while grew:
        grew = False
        for name in draft.sources:
            sieve = sieve_of(draft, name, gone)
            if any(each.in_key for each in sieve.references):
                rows = stored_rows(draft, name, sieve)
                found = {key for (key,) in draft.engine.rows(f"SELECT DISTINCT _key FROM {rows} WHERE {sieve.goes}")}
                if found - set(sieve.own):
                    gone[name], grew = sorted({*found, *sieve.own}), True
    scope = Scope(gone=gone)
    ids = set(draft.engine.value("SELECT list_transform($all, lambda name: fingerprint(name))", all=scope.records))
    company: set[str] = set()
    for kind in (each for each in all_kinds(draft) if each.table("members").segments):
        moves = draft.scan(ENTITY + kind.name, "moves")
        [(names, held)] = draft.engine.rows(
            _COMPANY, members=kind.members, moves=moves, records=scope.records, own_id=OWN_ID
        )
        company, ids = company.union(names or ()), ids.union(filter(None, held or ()))
    return Scope(gone=gone, siblings=sorted(company - set(scope.records)), ids=sorted(ids))


def sieve_of(draft: Draft, source: str, gone: Gone) -> Sieve:
    """For stored rows, whose columns may have been references under an earlier mapping only."""
    ledger, state = draft.ledger, draft.state(source)
    earlier = (ledger.state(ledger.manifest(each), source).rendering for each in state.configs)
    found = (each for rendering in (*earlier, state.rendering) if rendering for each in _stored_references(rendering))
    return Sieve(source, list(dict.fromkeys(found)), gone)


def stored_rows(draft: Draft, source: str, sieve: Sieve) -> Sql:
    columns = list(dict.fromkeys(each.column for each in sieve.references))
    return draft.scan(source, "rows", "archive", cells=columns, everything=True)


def _stored_references(rendering: Rendering) -> list[Reference]:
    return [
        replace(each, column=name)
        for each in references_in(rendering.mapping)
        for name in rendering.stored_names(each.column)
    ]
