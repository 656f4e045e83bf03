"""Resolving three sources under exact rules, against Splink's deterministic linking and clustering."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import duckdb
import yaml

from benchmarks.dataset import BASE, DAYS
from benchmarks.measure import freshgraph, measure
from benchmarks.report import Report

RECORDS = 5_000_000
SOURCES = ("crm", "erp", "reg")
RULES = {("crm", "erp"): ["email"], ("erp", "reg"): ["tax_id"], ("crm", "reg"): ["name", "postcode"]}
# Each source has five in six of the companies, and a tenth of its identifiers are missing.
_ROWS = """
    SELECT i AS id, 'company ' || md5(i::VARCHAR)[:10] AS name, (10000 + i * 7919 % 80000)::VARCHAR AS postcode,
           if(hash(i, 'email', $n) % 10 = 0, NULL, 'info' || (i + if(edit, 1, 0)) || '@c.example.com') AS email,
           if(hash(i, 'tax', $n) % 10 = 0, NULL, 'DE' || (100000000 + i * 31)) AS tax_id
    FROM (SELECT i, $changed AND i % 100 IN (1, 38, 75) AS edit FROM range($companies) AS numbers(i) WHERE i % 6 <> $n)
"""
_SPLINK = """
import json, sys, duckdb
from splink import DuckDBAPI, Linker, SettingsCreator
folder, rules = sys.argv[1], json.loads(sys.argv[2])
connection = duckdb.connect()
api = DuckDBAPI(connection)
files = {source: connection.read_parquet(f"{folder}/{source}/2026-01-01.parquet") for source in ("crm", "erp", "reg")}
tables = [api.register(file, dataset_display_name=source) for source, file in files.items()]
settings = SettingsCreator("link_only", unique_id_column_name="id", blocking_rules_to_generate_predictions=rules)
linker = Linker(tables, settings)
clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(linker.inference.deterministic_link())
clusters.as_duckdbpyrelation().select("cluster_id, source_dataset, id").to_parquet(f"{folder}/clusters.parquet")
"""


def run(report: Report, folder: Path, splink_python: Path, records: int = RECORDS) -> None:
    project = loaded_project(folder / "project", records)
    rules = [
        f"l.source_dataset = '{left}' AND r.source_dataset = '{right}' AND "
        + " AND ".join(f"l.{c} = r.{c}" for c in columns)
        for (left, right), columns in RULES.items()
    ]
    peer = measure(splink_python, "-c", _SPLINK, project / "data", json.dumps(rules))
    ours = measure(sys.executable, "-m", "benchmarks.resolving", project)
    full = json.loads(ours.stdout)
    report.row(f"resolve, {records:,} records", ours, peer.seconds, ratio=2, memory_gb=4)
    [(theirs,)] = duckdb.execute(
        "SELECT count(DISTINCT cluster_id) FROM read_parquet(?)", [f"{project}/data/clusters.parquet"]
    ).fetchall()
    report.check(f"  {full['entities']:,} entities", "same as the peer's", full["entities"] == theirs)

    report.row(
        "  the refresh that adopts the rules, quads too",
        freshgraph("--project", project, "refresh", "reg", "--date", DAYS[0]),
    )
    changed = measure(sys.executable, "-m", "benchmarks.resolving", project, DAYS[1])
    seconds = json.loads(changed.stdout)["seconds"]
    report.row(
        "resolve, 1 % changed, against the full pass", replace(changed, seconds=seconds), full["seconds"], ratio=5
    )
    report.row("  that whole refresh", changed)


def loaded_project(project: Path, records: int) -> Path:
    (project / "mappings").mkdir(parents=True)
    (project / "freshgraph.yaml").write_text(yaml.safe_dump({"base": BASE, "targets": {}, "memory": "3GB"}))
    for n, source in enumerate(SOURCES):
        (project / f"data/{source}").mkdir(parents=True)
        for day in DAYS[: 2 if source == "crm" else 1]:
            given = {"n": n, "changed": day != DAYS[0], "companies": records * 2 // 5}
            duckdb.sql(_ROWS, params=given).to_parquet(str(project / f"data/{source}/{day}.parquet"))
        mapping = {
            "source_name": source,
            "entity": "company",
            "primary_key": "id",
            "extract": {"path": f"data/{source}/{{ds}}.parquet"},
            "predicate_mapping": {"name": "schema:legalName"},
            "keep": ["postcode", "email", "tax_id"],
        }
        (project / f"mappings/{source}.yaml").write_text(yaml.safe_dump(mapping))
    freshgraph("--project", project, "refresh", "--date", DAYS[0])
    # Splink's rules compare the values as they are.
    rules = [
        {"between": list(pair), "match": [{"left": c, "right": c, "as": "exact"} for c in columns]}
        for pair, columns in RULES.items()
    ]
    (project / "matching.yaml").write_text(yaml.safe_dump({"company": rules}))
    return project
