"""Queries that are cut into pieces give the rows that they give whole. No JVM is needed for that."""

from contextlib import suppress

import duckdb
import pytest

from freshgraph.config.engine import SparkSettings
from freshgraph.engine.duck import open_engine, parquet
from freshgraph.engine.spark.engine import SparkEngine
from freshgraph.engine.sql import Sql
from freshgraph.errors import ConfigError, FreshgraphError, TransientError
from tests.promises.helpers import DAY1, DAY2, table
from tests.spark.in_process import InProcess

TABLES = {
    "t": "SELECT nullif(range % 7, 6) AS a, 'b' || range % 3 AS b, range AS c FROM range(20)",
    "u": "SELECT range % 5 + 3 AS a, nullif('b' || range % 4, 'b3') AS d, [range, 1] AS e, range AS f FROM range(12)",
    "few": "FROM (VALUES (1, 'one'), (99, 'none')) AS v(a, word)",
}
QUERIES = [
    "SELECT b, d, c, f FROM t FULL JOIN u USING (a)",
    "FROM t SEMI JOIN u ON t.a = u.a AND c < f ANTI JOIN few USING (a)",
    "FROM few LEFT JOIN t USING (a)",
    "FROM few JOIN t USING (a) JOIN u ON b = d",
    "FROM t JOIN u ON c < f",
    "FROM t FULL JOIN u ON c + 5 < f",
    "FROM t ASOF LEFT JOIN u ON t.a = u.a AND c > f",
    "SELECT c, a IN (SELECT a FROM u), b || c NOT IN (SELECT d FROM u), a IN (SELECT a FROM u WHERE f = 2) FROM t",
    "SELECT c, a IN (SELECT a FROM u WHERE f < 0) FROM t",
    "SELECT c, (a, b) IN (SELECT a, d FROM u), (a, b) IN (SELECT (a, d) FROM u) FROM t",
    "SELECT c, (SELECT count(*) FROM u WHERE u.a = t.a AND f > c), (SELECT max(f) FROM u), EXISTS (FROM u) FROM t",
    "SELECT count(*), count(a), sum(hash(c)), min(b), max(c) FILTER (a = 1), bool_or(a > 9) FROM t",
    "SELECT count(*), sum(c), count(*) = 0 FROM t WHERE c < 0",
    "SELECT a % 2, count(*), sum(c) FROM t GROUP BY ALL HAVING count(*) > 2",
    "SELECT a, list(c ORDER BY c), count(DISTINCT b), min(c, 2), arg_min((b, c), c) FROM t GROUP BY a",
    "SELECT c, sum(c) OVER (PARTITION BY b), lag(c) OVER (PARTITION BY a ORDER BY c), rank() OVER (ORDER BY a) FROM t",
    "FROM t QUALIFY row_number() OVER (PARTITION BY a, b ORDER BY c DESC) = 1",
    "SELECT DISTINCT ON (a) a, c FROM t ORDER BY a, c DESC",
    "SELECT a FROM t UNION SELECT f FROM u EXCEPT SELECT a FROM few",
    "SELECT a FROM t INTERSECT ALL SELECT a FROM u",
    "FROM t UNION ALL BY NAME FROM few UNION ALL BY NAME SELECT 'constant' AS word",
    "SELECT f, unnest(e), unnest([d]), {'x': f}.x, list_transform(e, lambda n: n + f) FROM u",
    "SELECT f, n FROM u, unnest(e) AS members(n)",
    "WITH m AS MATERIALIZED (SELECT a, max(c) AS c FROM t GROUP BY a) FROM m JOIN m AS o ON m.a = o.c - 14",
    "WITH RECURSIVE up AS (SELECT c FROM t UNION SELECT c + 1 FROM up WHERE c < 25) FROM up",
    "SELECT c, range FROM t, range(2)",
    "SELECT fingerprint(b), double_text(c / 3), 'infinity'::TIMESTAMP, c * 1e30::HUGEINT + 1, NULL FROM t",
    "SELECT to_microseconds(c), [to_days(3 - c::INT)], {'HUGEINT': c, 'INTERVAL': to_months(-a::INT)} FROM t",
    "SELECT c, f FROM t FULL JOIN u ON c::TINYINT = f::DECIMAL(9, 2)",
    "SELECT c, f FROM t JOIN u ON t.a IS NOT DISTINCT FROM nullif(u.a, 3)",
    "SELECT c, word FROM t RIGHT JOIN few USING (a)",
    "FROM few ANTI JOIN t USING (a)",
]


def on_spark(worker, runner=None):
    return SparkEngine(worker, worker.scratch, runner or InProcess(SparkSettings(rows_per_task=4, max_tasks=3)), 4)


@pytest.fixture(scope="module")
def engines():
    with open_engine() as whole, open_engine() as worker:
        both = whole, on_spark(worker)
        for engine in both:
            for name, query in TABLES.items():
                engine.table(name, query)
        yield both


@pytest.mark.parametrize("query", QUERIES)
def test_the_same_rows(engines, query):
    whole, cut = (sorted(map(repr, engine.rows(query))) for engine in engines)
    assert cut == whole


def test_every_function_of_text_gives_the_same_values(engines):
    """Functions reach the executors spelt out by DuckDB, and no constant may change on the way."""
    texts = [
        'a "b"\\\n\t\x01',
        "nul\0",
        "Zoë\xa0& Söhne II GmbH",
        "-1.5e-07",
        "+007.50",
        "2024-03-01 10:00+02",
        "3 May 2024",
    ]
    texts += ["+44 20 7946 0958", "http://www.Acme.com/x", "Ann@acme.com", "%41\\u00e9", "P1Y2MT3S", "", None]
    for engine in engines:
        engine.define("matching")
        engine.load("texts", {"x": texts, "y": texts[1:] + texts[:1]})
    calls = []
    macros = (
        "SELECT function_name, len(parameters) FROM duckdb_functions() WHERE NOT internal AND len(parameters) IN (1, 2)"
    )
    for name, arguments in engines[0].rows(macros):
        with suppress(duckdb.Error):
            engines[0].rows(f"SELECT {(call := f'{name}(x)' if arguments == 1 else f'{name}(x, y)')} FROM texts")
            calls.append(call)
    assert len(calls) > 40
    whole, cut = (
        engine.records(f"SELECT x, {', '.join(f'{c} AS {c!r}' for c in calls)} FROM texts ORDER BY x")
        for engine in engines
    )
    assert cut == whole


@pytest.mark.parametrize("ending", ["", "LIMIT 3", "LIMIT 3 OFFSET 2"])
def test_the_same_order(engines, ending):
    whole, cut = (engine.rows(f"SELECT a FROM t ORDER BY b, c DESC {ending}") for engine in engines)
    assert cut == whole


def test_tables_grow_and_are_numbered_and_written_as_one_file(engines, tmp_path):
    found = []
    for nth, engine in enumerate(engines):
        assert engine.table("grown", "SELECT 0::BIGINT AS c, '' AS b WHERE false") == 0
        engine.load("given", {"c": [100, 101]})
        engine.run("INSERT INTO grown SELECT f, a FROM u")
        engine.run("INSERT INTO grown BY NAME SELECT c FROM given")
        engine.table("grown", "FROM grown WHERE c > 3")
        engine.numbered("places", Sql("FROM grown"), "c DESC")
        files = [tmp_path / f"[{nth}] {name}.parquet" for name in "ab"]
        engine.write_parquet(Sql("FROM places ORDER BY c"), files[0])
        engine.write_parquet(Sql("FROM few"), files[1])
        found.append(engine.rows(f"SELECT *, file_index FROM {parquet(files)} ORDER BY ALL"))
    assert found[0] == found[1]


def test_a_shuffle_in_many_slices(engines, monkeypatch):
    monkeypatch.setattr("freshgraph.engine.spark.task._SLICE_BYTES", 50)
    test_the_same_rows(engines, QUERIES[0])


def test_the_files_of_a_lost_attempt_are_not_read():
    class Retrying(InProcess):
        def run(self, *job):
            super().run(*job)
            return super().run(*job)

    with open_engine() as worker:
        engine = on_spark(worker, Retrying(SparkSettings(rows_per_task=4, max_tasks=3)))
        engine.load("t", {"c": list(range(10))})
        engine.table("t2", "SELECT c * 2 AS c FROM t")
        assert engine.rows("FROM t2 ORDER BY c") == [(c,) for c in range(0, 20, 2)]


def test_a_failure_in_an_early_stage_is_raised_as_it_was(engines):
    _, engine = engines
    with pytest.raises(duckdb.ConversionException):
        engine.rows("SELECT DISTINCT b::INT FROM t")


def test_what_cannot_be_cut_up_is_refused(engines):
    with pytest.raises(FreshgraphError, match=r"cannot run the statement `UPDATE.*engine: duckdb"):
        engines[1].run("UPDATE t SET a = 1")


def test_without_the_cluster_only_extracts_and_loads_run(ws, monkeypatch):
    def down(*_):
        raise TransientError("the cluster is down")

    ws.mapping()
    ws.snapshot(DAY1, table("1,Acme"))
    ws.settings(engine="spark")
    monkeypatch.setattr("freshgraph.engine.spark.cluster.Cluster.run", down)
    ws.write(f"data/crm/{DAY2}.csv", table("1,Apex"))
    batch = ws.project.extract("crm", DAY2)
    for step in (lambda: ws.project.quadify("crm", batch), ws.project.reconcile):
        with pytest.raises(TransientError, match="the cluster is down"):
            step()
    ws.settings(engine="duckdb")
    ws.project.quadify("crm", batch)
    ws.settings(engine="spark")
    ws.project.load()
    assert ws.values() == ["Apex"]


@pytest.mark.thorough
def test_a_ledger_on_s3_reaches_tasks_through_the_shared_folder(ws, bucket, monkeypatch):
    read = set()

    class Watching(InProcess):
        def run(self, relation, columns, folder):
            read.update(relation.files, [folder])
            return super().run(relation, columns, folder)

    monkeypatch.setattr("freshgraph.engine.spark.engine.Cluster", Watching)
    shared = ws.write("shared/.keep", "").parent
    ws.mapping()
    ws.settings(ledger=f"s3://{bucket}/ledger", ledger_conn_id="aws_test")
    ws.snapshot(DAY1, table("1,Acme"))
    ws.settings(ledger=f"s3://{bucket}/ledger", ledger_conn_id="aws_test", engine="spark", spark={"shared": "shared"})
    ws.snapshot(DAY2, table("1,Apex"))
    assert ws.values() == ["Apex"]
    assert read and all(path.is_relative_to(shared) for path in read)
    assert [path.name for path in shared.iterdir()] == [".keep"]


def test_an_executor_that_cannot_see_a_file_says_which(engines, monkeypatch):
    monkeypatch.setattr("freshgraph.engine.spark.task.os.access", lambda *_: False)
    with pytest.raises(FreshgraphError, match=r"executor on .* cannot read /.*Mount"):
        engines[1].rows("SELECT count(*) FROM t")


@pytest.mark.parametrize(
    ("spark", "said"),
    [
        ({"master": "yarn"}, 'Add "shared:"'),
        ({"remote": "sc://spark.test", "master": "local"}, "named twice"),
        ({"master": "yarn", "shared": "s3://bucket/tmp"}, "must be a mounted folder"),
    ],
)
def test_settings_that_cannot_work_are_refused(ws, spark, said):
    ws.settings(engine="spark", spark=spark)
    with pytest.raises(ConfigError, match=said):
        ws.project.refresh()
