"""What a Postgres target says of itself: its marker, its rights, and `current` as its tables have it."""

import json
import threading
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from freshgraph.compiler.names import Names
from freshgraph.config.vocabulary import XSD
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.errors import UsageError
from freshgraph.targets.postgres.layout import EVERYTHING, MARKER, TABLES, existing, has_schema
from freshgraph.targets.postgres.session import Session
from freshgraph.targets.protocol import Limits, Marker
from freshgraph.targets.query import Answer

STEPS = steps_beside(__file__)
OLDEST_VERSION = 14
PAGES_PER_READ = 500
_IRI = r'^[A-Za-z][A-Za-z0-9+.-]*:[^\x01-\x20<>"{}|^`\\]*$'


class PostgresTarget:
    limits = Limits(update_quads=0)

    def __init__(self, session: Session) -> None:
        self.session = session
        self._one_reader = threading.Lock()

    def spelled(self, term: Sql) -> Sql:
        return term

    def marker(self, names: Names) -> Marker | None:
        if MARKER not in existing(self.session):
            return None
        rows = self.session.rows("SELECT generation, hash FROM $schema.freshgraph_marker")
        return Marker(rows[0][0], rows[0][1], "current meta") if len(rows) == 1 else None

    def mark(self, marker: Marker, clocks: dict[str, datetime]) -> None:
        """`clocks` are by the start of the IRIs of a kind of entity."""
        spelled = json.dumps(clocks, default=datetime.isoformat)
        self.session.run(STEPS["mark"], generation=marker.generation, hash=marker.hash, clocks=spelled)

    def graphs(self) -> list[str]:
        return []

    def holds_any(self, graphs: list[str]) -> bool:
        return any(self.session.rows("SELECT 1 FROM $schema.$table LIMIT 1", table=each) for each in self._tables())

    def purge(self) -> None:
        """Statistics hold sample values too."""
        for table in self._tables():
            self.session.run("VACUUM (ANALYZE, INDEX_CLEANUP ON) $schema.$table", table=table)

    def write_subjects(self, graph: str, among: str | None, file: Path) -> None:
        raise AssertionError("only dated graphs are listed, and this store has none")

    def write_facts(self, graph: str, subjects: str | None, predicates: list[str], file: Path) -> None:
        """Postgres joins the lines, some thousands at a time, so that Python never sees a row."""
        with self._one_reader, file.open("w", encoding="utf-8", newline="") as out:
            out.write("?s\t?p\t?o\n")
            for table in (each for each in self._tables() if each in ("facts", "relationships")):
                lines = sql(
                    STEPS[table],
                    value=_iri("value"),
                    datatype=_iri("datatype"),
                    object=_iri("object"),
                    xsd=XSD,
                )
                holds = self._in_current()
                for portion in self._portions(table, subjects):
                    text = self.session.value(
                        STEPS["lines"],
                        known=[each[1:-1] for each in predicates] or [""],
                        predicate=_iri("predicate"),
                        term=lines,
                        table=table,
                        portion=portion,
                        holds=holds,
                    )
                    out.write(text or "")

    def query(self, sparql: str, names: Names, prefixes: dict[str, str]) -> Answer:
        raise UsageError(
            f"The target {self.session.target} is Postgres, which answers SQL and not SPARQL. Query the views in its "
            f'schema "{self.session.schema}", or have the ledger answer, with --as-of and no target.'
        )

    def probe(self, names: Names) -> Iterator[str]:
        session, name = self.session, self.session.target
        [(version, encoding, read_only, temporary, role)] = session.rows(STEPS["server"])
        if version < OLDEST_VERSION:
            yield f"{name} runs Postgres {version}. Use {OLDEST_VERSION} or later."
        if encoding != "UTF8":
            yield f"The database of {name} has the encoding {encoding}, which cannot hold all text. Use one in UTF8."
        if read_only:
            yield f"The connection of {name} is read-only. Point it at the primary, with a role that may write."
        present = existing(session)
        lacking = [] if temporary else ["TEMPORARY on the database"]
        if not has_schema(session):
            if not session.value("SELECT has_database_privilege(current_database(), 'CREATE')"):
                lacking.append(f'CREATE on the database, to make the schema "{session.schema}"')
        else:
            for right in ("USAGE",) if present == EVERYTHING else ("USAGE", "CREATE"):
                if not session.value("SELECT has_schema_privilege($name, $right)", name=session.schema, right=right):
                    lacking.append(f'{right} on the schema "{session.schema}"')
        # Only an owner may vacuum and analyze; for anyone else Postgres skips that with a mere warning.
        if others := session.value(STEPS["not_owned"], name=session.schema, tables=sorted(present) or [""]):
            lacking.append(f"ownership of {others}")
        yield from (f"The role {role} of {name} lacks {right}. Grant that." for right in lacking)

    def _tables(self) -> list[Sql]:
        present = existing(self.session)
        return [Sql(table.name) for table in TABLES if table.name in present]

    def _in_current(self) -> Sql:
        """A kind of entity with valid times stands at its clock. Any other is taken at its sources' last word."""
        clocks = "SELECT key, value FROM $schema.freshgraph_marker, jsonb_each_text(clocks)"
        rows = self.session.rows(clocks) if MARKER in existing(self.session) else []
        cases = (sql(STEPS["at_clock"], start=start, clock=clock) for start, clock in rows)
        return Sql(f"CASE {' '.join(cases)} ELSE valid_to IS NULL END" if rows else "valid_to IS NULL")

    def _portions(self, table: Sql, subjects: str | None) -> Iterator[Sql]:
        if subjects is not None:
            yield sql("entity = ANY (string_to_array($iris, '> <'))", iris=subjects[1:-1])
            return
        pages = self.session.value(STEPS["pages"], name=self.session.schema, table=str(table))
        for first in range(0, pages, PAGES_PER_READ):
            yield Sql(f"ctid >= '({first},0)' AND ctid < '({first + PAGES_PER_READ},0)'")


def _iri(column: str) -> Sql:
    return sql(STEPS["iri"], column=Sql(column), pattern=_IRI)
