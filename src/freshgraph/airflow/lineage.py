"""What tasks read and write, as OpenLineage datasets. Only the OpenLineage provider's calls import this.

Names follow OpenLineage's conventions, so they meet those of the jobs that write the sources. None holds a login, a
query or a row.
"""

import os
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.providers.openlineage.sqlparser import SQLParser, from_table_meta
from openlineage.client.event_v2 import Dataset
from openlineage.client.facet_v2 import schema_dataset

from freshgraph.airflow.connections import find_connection, find_database
from freshgraph.config.extract import Extract
from freshgraph.config.project import ProjectConfig
from freshgraph.config.targets import NeptuneSettings, OxigraphSettings, SparqlSettings
from freshgraph.engine.sql import identifier
from freshgraph.targets.postgres.layout import TABLES
from freshgraph.targets.urls import sparql_urls

Datasets = OperatorLineage[Dataset, Any]


@dataclass(frozen=True)
class Lineage:
    config: ProjectConfig

    def extract(self, source: str) -> Datasets:
        return OperatorLineage(self._source(self.config.mapping(source).extract), [self._batches(source)])

    def quadify(self, source: str) -> Datasets:
        return OperatorLineage([self._batches(source)], [self._statements(source)])

    def load(self, target: str) -> Datasets:
        """A load takes along whatever waits, from any source."""
        return OperatorLineage(list(map(self._statements, self.config.mappings)), self._target(target))

    def sweep(self, source: str) -> Datasets:
        extract = self.config.mapping(source).extract
        stores = [each for target in self.config.settings.targets for each in self._target(target)]
        findings = self._in_ledger(f"sources/{source}/findings")
        return OperatorLineage([*self._source(extract.full_read or extract), *stores], [findings])

    def _source(self, extract: Extract) -> list[Dataset]:
        place = extract.text or extract
        if place.path:
            # The folder that holds every file of a pattern.
            return [self._files(re.sub(r"[^/]*(\{ds\}|[*?\[]).*", "", place.path))]
        if place.conn_id:
            # Any date makes it SQL. A table for each day has no one name.
            query = (place.query or f"SELECT * FROM {place.table}").replace("{ds}", "0000")
            return _tables(place.conn_id, query)
        return [Dataset("python", (extract.callable or "").removesuffix("({ds})"))]

    def _target(self, name: str) -> list[Dataset]:
        settings = self.config.target(name)[1]
        if isinstance(settings, OxigraphSettings):
            return [self._files(settings.path)]
        if isinstance(settings, NeptuneSettings):
            return [_endpoint(f"{settings.endpoint.rstrip('/')}/sparql")]
        if isinstance(settings, SparqlSettings):
            return [_endpoint(sparql_urls(name, settings, settings.conn_id and find_connection(settings.conn_id))[0])]
        tables = (f"{identifier(settings.schema_name)}.{table.name}" for table in TABLES)
        return _tables(settings.conn_id, f"SELECT * FROM {', '.join(tables)}")

    def _batches(self, source: str) -> Dataset:
        return self._in_ledger(f"batches/{source}")

    def _statements(self, source: str) -> Dataset:
        mapping, dataset = self.config.mapping(source), self._in_ledger(f"sources/{source}")
        fields = [
            schema_dataset.SchemaDatasetFacetFields(
                column, description=" ".join(each.predicate_uri for each in mapping.specs_of(column)) or None
            )
            for column in mapping.columns
        ]
        dataset.facets = {"schema": schema_dataset.SchemaDatasetFacet(fields)}
        return dataset

    def _in_ledger(self, folder: str) -> Dataset:
        return self._files(f"{self.config.settings.ledger.rstrip('/')}/{folder}")

    def _files(self, path: str) -> Dataset:
        if path.startswith("s3://"):
            bucket, _, key = path.removeprefix("s3://").partition("/")
            return Dataset(f"s3://{bucket}", key.rstrip("/") or "/")
        return Dataset("file", os.path.normpath(self.config.root / path))


def _endpoint(url: str) -> Dataset:
    parts = urlsplit(url)
    return Dataset(f"{parts.scheme}://{parts.netloc}", parts.path or "/")


def _tables(conn_id: str, query: str) -> list[Dataset]:
    database = find_database(conn_id)
    hook = database.hook
    parser = SQLParser(hook.get_openlineage_database_dialect(hook.connection), hook.get_openlineage_default_schema())
    parsed = parser.parse(query)
    tables = parsed.in_tables if parsed else []
    if info := hook.get_openlineage_database_info(hook.connection):
        namespace = parser.create_namespace(info)
        return [from_table_meta(table, info.database, namespace, info.is_uppercase_names) for table in tables]
    # Its provider does not say where it is.
    return [Dataset(f"{database.kind}://{conn_id}", table.name) for table in tables]
