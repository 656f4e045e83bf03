"""The tables, views and functions of a target's schema, and which of them are there."""

from dataclasses import dataclass

from freshgraph.engine.sql import Sql, joined, steps_beside
from freshgraph.errors import TargetError
from freshgraph.targets.postgres.session import Session

STEPS = steps_beside(__file__)
MARKER = "freshgraph_marker"
_OURS = "freshgraph: "
"""How the comment on each of our objects starts. It is what tells them from anyone else's."""
_IRI = 'text COLLATE "C" NOT NULL'


@dataclass(frozen=True)
class Table:
    name: str
    about: str
    identity: dict[str, str]
    """The columns that, with `entity` and `valid_from`, tell a row from all others."""
    derived: dict[str, str]
    indexes: tuple[str, ...]
    """None has `valid_to`, so that closing a row is a heap-only update.

    A B-tree refuses long text, and a hash index crawls where many rows are alike, as values are and keys are not.
    """
    always_dated: bool = True

    @property
    def columns(self) -> dict[str, str]:
        start = "timestamptz NOT NULL" if self.always_dated else "timestamptz"
        return {"entity": _IRI, **self.identity, **self.derived, "valid_from": start, "valid_to": "timestamptz"}


TABLES = (
    Table("entities", "when each entity was live", {}, {"kind": "text NOT NULL"}, ("(entity, valid_from)", "(kind)")),
    Table(
        "aliases",
        "the source records of each entity, and (with no source and no times) its retired ids",
        {"alias": _IRI},
        {"source": "text", "key": "text"},
        ("(entity)", "USING hash (alias)", "USING hash (key)"),
        always_dated=False,
    ),
    Table(
        "facts",
        "the values of each entity",
        {"predicate": _IRI, "value": "text NOT NULL", "datatype": "text NOT NULL", "language": "text"},
        {"number": "numeric", "instant": "timestamptz"},
        ("(entity, valid_from)", "(predicate, left(value, 200))"),
    ),
    Table(
        "relationships",
        "the edges from each entity to another, its object",
        {"predicate": _IRI, "object": _IRI, "attributes": "jsonb NOT NULL"},
        {},
        ("(entity, valid_from)", "(object)", "(predicate)"),
    ),
)
_TABLE_NAMES = [MARKER, *(table.name for table in TABLES)]
_VIEW_NAMES = [f"current_{table.name}" for table in TABLES]
_FUNCTION_NAMES = [f"{table.name}_at" for table in TABLES]
EVERYTHING = frozenset({*_TABLE_NAMES, *_VIEW_NAMES, *_FUNCTION_NAMES})


def existing(session: Session) -> set[str]:
    """The names of our objects that are there. Raises if someone else's has one of those names."""
    found = session.rows(
        STEPS["existing"], name=session.schema, relations=_TABLE_NAMES + _VIEW_NAMES, functions=_FUNCTION_NAMES
    )
    if foreign := sorted(name for name, comment in found if not (comment or "").startswith(_OURS)):
        raise TargetError(
            f'The schema "{session.schema}" already has {", ".join(foreign)}, which freshgraph did not make, so '
            f'the target {session.target} is not used. Give it a schema of its own in "schema:".'
        )
    return {name for name, _ in found}


def has_schema(session: Session) -> bool:
    return bool(session.rows("SELECT 1 FROM pg_namespace WHERE nspname = $name", name=session.schema))


def create_missing(session: Session, present: set[str]) -> list[Table]:
    """Returns the new tables, which have no indexes yet. Nothing that exists is altered, as that waits for readers."""
    # Even with IF NOT EXISTS, the statement would need the right to create schemas.
    if not present and not has_schema(session):
        session.run("CREATE SCHEMA $schema")
    if MARKER not in present:
        session.run(STEPS["marker"], about=f"{_OURS}the generation of the ledger that these tables hold.")
    for table in TABLES:
        name = Sql(table.name)
        if table.name not in present:
            columns = joined(f"{column} {kind}" for column, kind in table.columns.items())
            about = f"{_OURS}{table.about}. A row holds from valid_from until just before valid_to (NULL: no end)."
            session.run(STEPS["table"], table=name, columns=columns, about=about)
        started = Sql("valid_from <= moment" if table.always_dated else "coalesce(valid_from <= moment, true)")
        if f"{name}_at" not in present:
            session.run(STEPS["function"], table=name, started=started, about=f"{_OURS}{name} that hold at a time.")
        if f"current_{name}" not in present:
            now = Sql(started.replace("moment", "now()"))
            session.run(STEPS["view"], table=name, started=now, about=f"{_OURS}{name} that hold now.")
    return [table for table in TABLES if table.name not in present]


def create_indexes(session: Session, table: Table) -> None:
    """Postgres names them, so that no name can be taken."""
    for index in table.indexes:
        session.run("CREATE INDEX ON $schema.$table $index", table=Sql(table.name), index=Sql(index))
