"""Everything that decides which quads a source's stored rows give."""

from functools import cached_property

from pydantic import BaseModel, ConfigDict

from freshgraph.compiler.names import Names
from freshgraph.compiler.terms import Role, TermColumn, compile_terms
from freshgraph.config.mapping import Mapping
from freshgraph.hashing import digest

_RENDERED = {
    *("type", "entity", "predicate_mapping", "timezone", "decimal_mark", "null_values"),
    *("deletes", "valid_from", "valid_to", "valid_format"),
}


class Rendering(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    base: str
    mapping: Mapping
    entities: dict[str, str]
    """The entity name of each source that is referred to."""
    former_columns: dict[str, list[str]] = {}
    """Columns that once gave the same predicate, so that history stored under them keeps its facts."""

    @property
    def names(self) -> Names:
        return Names(self.base)

    @cached_property
    def terms(self) -> list[TermColumn]:
        return compile_terms(self.mapping)

    @cached_property
    def plain_terms(self) -> list[TermColumn]:
        return compile_terms(self.mapping, plain_only=True)

    @property
    def links(self) -> list[str]:
        return list(dict.fromkeys(term.link for term in self.terms if term.link))

    def term_for(self, role: Role, link: str = "") -> TermColumn | None:
        return next((term for term in self.terms if (term.role, term.link) == (role, link)), None)

    @cached_property
    def signature(self) -> str:
        include = {"base": True, "entities": True, "former_columns": True, "mapping": _RENDERED}
        return digest(self.model_dump_json(include=include, exclude_defaults=True))  # type: ignore[arg-type]

    def stored_names(self, column: str) -> list[str]:
        return list(dict.fromkeys([*self.mapping.names_of(column), *self.former_columns.get(column, ())]))

    def former_columns_for(self, mapping: Mapping) -> dict[str, list[str]]:
        """What `former_columns` becomes when `mapping` takes over from this one."""
        former = {c: list(names) for c, names in self.former_columns.items() if c in mapping.predicate_mapping}
        for column, spec in mapping.properties:
            for old_column, old_spec in self.mapping.properties:
                replaced = column not in self.mapping.predicate_mapping and old_column not in mapping.columns
                if replaced and spec.predicate_uri == old_spec.predicate_uri:
                    former[column] = [*former.get(column, ()), *self.stored_names(old_column)]
        return former
