"""Finds the record that a person names, and the others of its entity."""

from dataclasses import dataclass

from freshgraph.compiler import cells
from freshgraph.compiler.keys import key_of
from freshgraph.compiler.rendering import Rendering
from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, joined, sql
from freshgraph.errors import UsageError
from freshgraph.ledger.draft import Draft
from freshgraph.resolve.kinds import Kind


@dataclass(frozen=True)
class Record:
    kind: Kind
    source: str
    key: str
    """As in its IRI."""

    @property
    def name(self) -> str:
        return f"{self.source}/{self.key}"

    @property
    def with_siblings(self) -> Sql:
        return self.kind.with_siblings(
            sql("(SELECT $source AS source, $key AS _key)", source=self.source, key=self.key)
        )

    def siblings(self) -> list[str]:
        """The names of all its entity's records, its own included."""
        names = f"SELECT source || '/' || _key FROM ({self.with_siblings}) WHERE source <> '' ORDER BY 1"
        return [name for (name,) in self.kind.engine.rows(names)]


def stored_rendering(draft: Draft, source: str) -> Rendering:
    if source not in draft.head.sources or not (rendering := draft.state(source).rendering):
        raise UsageError(f'The ledger holds nothing of "{source}". It has: {", ".join(draft.head.sources) or "none"}.')
    return rendering


def spellings(draft: Draft, mapping: Mapping, key: list[str]) -> list[str]:
    """People give a key as the source has it; one copied from an IRI is found as it stands."""
    candidates = ["/".join(key)]
    if len(mapping.key_columns) == len(key):
        parts = joined(
            f"{cells.cell(sql('$part', part=part), cells.Kind.TEXT)} AS {cells.cell_column(column)}"
            for column, part in zip(mapping.key_columns, key, strict=True)
        )
        candidates.insert(0, draft.engine.value(Sql(f"SELECT {key_of(mapping)} FROM (SELECT {parts})")))
    return list(dict.fromkeys(filter(None, candidates)))


def find_record(draft: Draft, source: str, key: list[str]) -> Record:
    mapping = stored_rendering(draft, source).mapping
    candidates = spellings(draft, mapping, key) or [""]
    known = draft.engine.rows(
        "SELECT _key FROM $all WHERE _key IN $keys", all=draft.scan(source, "aliases"), keys=candidates
    )
    if not known:
        raise UsageError(
            f'{source} has never had a record with the key "{"/".join(key)}". '
            f"Give the value of {', then '.join(mapping.primary_key)}."
        )
    return Record(Kind(draft, mapping.entity_name), source, next(each for each in candidates if (each,) in known))


def record_named(draft: Draft, name: str) -> Record:
    source, _, key = name.partition("/")
    if not key:
        raise UsageError(f'"{name}" does not name a record. Write SOURCE/KEY, such as crm/42.')
    composite = len(stored_rendering(draft, source).mapping.key_columns) > 1
    return find_record(draft, source, key.split("/") if composite else [key])
