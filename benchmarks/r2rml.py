"""One R2RML mapping of one Postgres table, run by `quadify` and by Morph-KGC."""

import os
from pathlib import Path

import psycopg

from benchmarks.bench import Bench
from benchmarks.dataset import BASE, FACTS
from benchmarks.equivalence import statements
from benchmarks.measure import freshgraph
from benchmarks.peers import morph
from benchmarks.postgres_server import postgres_server

# Rows: how many times faster than Morph-KGC.
TARGETS = {100_000: 1, 1_000_000: 5}
_TABLE = """
    CREATE TABLE companies (id bigint PRIMARY KEY, name text, city text, country text, url text, employees integer,
        revenue numeric(12, 2), score float8, active boolean, founded date, updated timestamp, parent bigint)
"""
_XSD = {"datetime": "dateTime"}


def run(bench: Bench, folder: Path) -> None:
    (rules := folder / "companies.ttl").write_text(_rules())
    with postgres_server() as server:
        os.environ["AIRFLOW_CONN_BENCH"] = database = f"{server}/postgres"
        for rows, ratio in {bench.size(full): ratio for full, ratio in TARGETS.items()}.items():
            _fill(database, bench.companies(rows, suffix="csv"))
            ours, theirs = folder / "ours.nq", folder / "morph.nq"
            peer = morph.run_rules(bench.peer("morph"), rules, theirs, database.replace("://", "+psycopg://"))
            own = freshgraph("quadify", rules, "--conn-id", "bench", "-o", ours)
            bench.report.row(f"R2RML from Postgres, {rows:,} rows: Morph-KGC", own, peer.seconds, ratio)
            said, other = (statements(file, rows * len(FACTS)) for file in (ours, theirs))
            title = f"  {said.count:,} quads, {len(said.sample):,} compared by value"
            bench.report.check(title, "same as Morph-KGC's", said.same_as(other, graphs=True))
            ours.unlink()
            theirs.unlink()


def _fill(database: str, rows: Path) -> None:
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute(f"DROP TABLE IF EXISTS companies; {_TABLE}")
        with connection.cursor().copy("COPY companies FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(rows.read_bytes())
        connection.execute("VACUUM ANALYZE companies")


def _rules() -> str:
    def object_map(column: str, datatype: str | None) -> str:
        if datatype == "reference":
            return f'rr:template "{BASE}record/crm/{{{column}}}"'
        kind = "rr:termType rr:IRI" if datatype == "uri" else f"rr:datatype xsd:{_XSD.get(datatype, datatype)}"
        return f'rr:column "{column}"' + (f"; {kind}" if datatype else "")

    facts = "".join(
        f"; rr:predicateObjectMap [ rr:predicate schema:{name}; rr:objectMap [ {object_map(column, datatype)} ] ]\n"
        for column, (name, datatype, _) in FACTS.items()
    )
    return f"""
        @prefix rr: <http://www.w3.org/ns/r2rml#> .
        @prefix schema: <https://schema.org/> .
        @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
        <{BASE}rules/companies> a rr:TriplesMap; rr:logicalTable [ rr:tableName "companies" ];
            rr:subjectMap [ rr:template "{BASE}record/crm/{{id}}"; rr:graph <{BASE}graph/source/crm> ]
            {facts} .
    """
