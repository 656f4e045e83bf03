"""New sources, drafted from their data or from an R2RML mapping."""

import io
import os
import re
from pathlib import Path
from typing import Any

import yaml

from freshgraph.api.base import Base
from freshgraph.config.document import SUFFIXES, parse_document
from freshgraph.config.mapping import Mapping, parse_mapping
from freshgraph.config.writing import Drafted, new_file, source_name, write_new
from freshgraph.errors import UsageError
from freshgraph.output import Location
from freshgraph.results import Added, Imported

SAMPLE_ROWS = 2


class Adding(Base):
    """A `Project` that is opened afterwards has the new sources."""

    def add(
        self,
        file: Location | None = None,
        *,
        conn_id: str | None = None,
        table: str | None = None,
        name: str | None = None,
        dry_run: bool = False,
    ) -> Added:
        """Profile a file, or a connection's table, and write a commented mapping of it."""
        from freshgraph.drafting.compose import draft_mapping
        from freshgraph.extract.request import Request
        from freshgraph.quadify.stateless import write_quads

        extract, called = self._place(file, conn_id, table)
        target = new_file(self.config, name := name or source_name(called, set()))
        self._parsed(Drafted({"source_name": name, "primary_key": "*", "predicate_mapping": {"a": "schema:a"}}), target)
        with self._view() as draft:
            made, today = draft_mapping(draft, self.config, name, extract), draft.now.date()
        sample = Request(self._parsed(made, target), self.config.root, (today,), limit=SAMPLE_ROWS)
        write_quads(sample, quads := io.BytesIO(), self.config.settings.base)
        if not dry_run:
            write_new(target, made.text)
        return Added(name, str(target), made.text, made.doubts, sorted(quads.getvalue().decode().splitlines()))

    def import_r2rml(self, mapping: Location, conn_id: str, *, dry_run: bool = False) -> Imported:
        """Write a mapping for each triples map, and rules for those that share their subjects."""
        from freshgraph.extract.database import connected
        from freshgraph.r2rml.convert import Conversion
        from freshgraph.r2rml.parse import read_r2rml
        from freshgraph.r2rml.tables import LogicalTable

        config, maps = self.config, read_r2rml(Path(mapping), self.config.settings.base)
        taken = {*config.documents, *config.broken, *(path.stem for path in config.root.glob("mappings/*"))}
        with connected(conn_id, str(mapping), "Check the connection, and each rr:logicalTable.") as dialect:
            tables = {
                name: LogicalTable(dialect, each.table, f"{mapping}, triples map {name}") for name, each in maps.items()
            }
            converted = Conversion(maps, tables, conn_id, config.settings.base, taken)
        files = {new_file(config, each.name): each.text for each in converted.drafted}
        for file, each in zip(files, converted.drafted, strict=True):
            self._parsed(each, file)
        lost = [*converted.lost, *(f"{each.name}: {doubt}" for each in converted.drafted for doubt in each.doubts)]
        if rules := converted.matching:
            text = yaml.safe_dump(rules, sort_keys=False, default_flow_style=None, allow_unicode=True)
            if any((config.root / f"matching{suffix}").exists() for suffix in SUFFIXES):
                lost.append(f"Some maps share their subjects. Add these rules to the project's matching file:\n{text}")
            else:
                files[config.root / "matching.yaml"] = f"# Records with one subject in R2RML are one entity.\n{text}"
        for file, text in () if dry_run else files.items():
            write_new(file, text)
        return Imported({str(file): text for file, text in files.items()}, lost)

    def write_schemas(self) -> list[Path]:
        """Write, or renew, the JSON Schemas by which an editor completes and checks the config files."""
        from freshgraph.config.schemas import write_schemas

        return write_schemas(self.config.root)

    def _place(self, file: Location | None, conn_id: str | None, table: str | None) -> tuple[dict[str, Any], str]:
        """What goes under `extract`, and what the source might be called."""
        if table and conn_id and not file:
            return {"conn_id": conn_id, "table": table}, table.rpartition(".")[2]
        if not file or table or (conn_id and "://" not in str(file)):
            raise UsageError("Give a FILE, or --conn-id and --table.")
        path = Path(os.path.abspath(file))  # noqa: PTH100 (a link's own name is the one to keep)
        stem = re.sub(r"\d{4}-?\d\d-?\d\d", "", path.name.partition(".")[0]).strip("-_ ") or path.parent.name
        if "://" in str(file):
            return {"path": str(file)} | ({"conn_id": conn_id} if conn_id else {}), stem
        if not path.is_file():
            raise UsageError(f"There is no file {path}. Check its name.")
        inside = next((each for each in (path, path.resolve()) if each.is_relative_to(self.config.root)), None)
        return {"path": (inside.relative_to(self.config.root) if inside else path).as_posix()}, stem

    def _parsed(self, made: Drafted, file: Path) -> Mapping:
        return parse_mapping(parse_document(str(file), made.text.encode()), self.config.settings.prefixes)
