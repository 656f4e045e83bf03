import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from freshgraph.compiler.cells import Kind
from freshgraph.engine.sql import literal
from freshgraph.errors import SourceError, TransientError
from freshgraph.extract import collector, dialects
from freshgraph.extract.request import Window
from tests.support.postgres import PASSWORD, free_port, postgres  # noqa: F401

MARCH = Window(datetime(2024, 3, 5, 10, tzinfo=UTC), datetime(2024, 3, 6, tzinfo=UTC))


@pytest.fixture
def on_sqlite(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DB", f"sqlite:///{tmp_path}/a.db")
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        yield connection.executescript


@pytest.fixture
def on_postgres(postgres, monkeypatch):  # noqa: F811
    monkeypatch.setenv("AIRFLOW_CONN_DB", postgres.uri)
    postgres.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgres.run


@pytest.fixture
def on_snowflake(monkeypatch):
    import fakesnow
    import snowflake.connector

    extra = {"account": "test", "database": "db", "session_parameters": {"query_tag": "kg"}}
    settings = {"conn_type": "snowflake", "login": "me", "password": PASSWORD, "schema": "s", "extra": extra}
    monkeypatch.setenv("AIRFLOW_CONN_DB", json.dumps(settings))
    with fakesnow.patch():
        yield snowflake.connector.connect(database="db", schema="s").execute_string


@pytest.fixture(params=["sqlite", "postgres", "snowflake"])
def run(request):
    return request.getfixturevalue(f"on_{request.param}")


def ids(read, window, **options):
    options = {"table": "t"} | options
    found = read(conn_id="db", mode="watermark", modified_at="name", window=window, **options)
    return sorted(int(row[0]) for row in found.texts)


def stamps(kind, *values):
    rows = ", ".join(f"({i}, {value!r})" for i, value in enumerate(values, 1))
    return f"CREATE TABLE t (id int, name {kind}); INSERT INTO t VALUES (0, NULL), {rows}"


def test_a_table_in_batches(read, run, monkeypatch):
    monkeypatch.setattr(collector, "BATCH_CELLS", 2)
    run("CREATE TABLE t (extra text, name int, id int); INSERT INTO t VALUES ('x', 7, 1), ('y', NULL, 2)")
    found = read(conn_id="db", table="T")
    assert (found.cells("name"), found["_row"]) == ([("7", Kind.INTEGER), None], [1, 2])
    assert [name.lower() for name in found.unmapped] == ["extra"]
    assert len(read(conn_id="db", table="t", key="*", limit=1)["_whole"]) == 1


def test_an_empty_result_still_has_columns(read, run):
    run("CREATE TABLE t (id int, name text)")
    assert read(conn_id="db", table="t").records == []
    with pytest.raises(SourceError, match='db:t: the source has no column "city"'):
        read(conn_id="db", table="t", columns=["city"])


def test_a_query_as_people_write_it(read, run):
    run(stamps("int", 5, 9))
    for ending in ("", ";\n", " -- why; not", "; -- it's done\n/* ; */"):
        query = f"SELECT * FROM t WHERE '5%;--' LIKE '5%' AND id % 10 < 5{ending}"
        assert ids(read, None, table=None, query=query) == [0, 1, 2]
        assert ids(read, Window(Decimal(9)), table=None, query=query) == [0, 2]
    dated = read(conn_id="db", query="SELECT 1 AS id, '{ds}' AS name", days=(date(2024, 3, 5),))
    assert dated.texts == [("1", "2024-03-05")]


def test_a_table_name_is_only_a_name(read, run):
    run('CREATE TABLE "Odd %.name" (id int, name int); ' + stamps("int", 1))
    assert ids(read, Window(Decimal(1)), table='"Odd %.name"') == []
    with pytest.raises(SourceError, match="db:t; DROP TABLE t"):
        read(conn_id="db", table="t; DROP TABLE t")
    assert ids(read, None) == [0, 1]


def test_epoch_bounds(read, run):
    start = int(MARCH.start.timestamp()) * 1000
    run(stamps("bigint", start - 1, start, start * 2))
    assert ids(read, MARCH, time_format="epoch_millis") == [0, 2]
    assert ids(read, MARCH) == [0, 1, 2, 3]


def test_text_is_bounded_only_where_it_sorts_by_time(read, run):
    run(stamps("text", "2024-01-01 00:00", "2024-03-04T23:00:00-12:00", "05.03.2024 12:00", ""))
    assert ids(read, MARCH) == [0, 2, 3, 4]
    assert ids(read, MARCH, time_format="%Y-%d-%m") == [0, 1, 2, 3, 4]
    assert ids(read, Window(Decimal(9))) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("run", ["postgres", "snowflake"], indirect=True)
class TestTypedColumns:
    def test_instants(self, read, run):
        run(
            stamps(
                "timestamptz",
                "2024-03-05 10:59:59+01:00",
                "2024-03-05 02:00:00-08:00",
                "2024-03-06 00:00:00Z",
            )
        )
        assert ids(read, MARCH, timezone="Asia/Tokyo") == [0, 2]

    def test_wall_times_round_a_fold(self, read, run):
        run(stamps("timestamp", "2024-10-27 00:30:00", "2024-10-27 02:10:00", "2024-10-27 02:50:00"))
        # From the first 02:40 to the second 02:20.
        window = Window(datetime(2024, 10, 27, 0, 40, tzinfo=UTC), datetime(2024, 10, 27, 1, 20, tzinfo=UTC))
        assert ids(read, window, timezone="Europe/Berlin") == [0, 2, 3]

    def test_dates(self, read, run):
        run(stamps("date", "2024-03-01", "2024-03-05", "2024-03-06", "2024-03-20"))
        assert ids(read, MARCH, timezone="Asia/Tokyo") == [0, 2, 3]

    def test_decimals(self, read, run):
        run(stamps("decimal(38, 10)", "1234567890123456789012345678.0123456780"))
        assert read(conn_id="db", table="t").cells("name")[1] == (
            "1234567890123456789012345678.012345678",
            Kind.DECIMAL,
        )


def test_postgres_types(read, on_postgres):
    cases = {
        "true": ("true", Kind.BOOLEAN),
        "0.1::real": ("0.1", Kind.DOUBLE),
        "'NaN'::numeric": ("NaN", Kind.DOUBLE),
        "'2024-03-05 09:30+01'::timestamptz": ("2024-03-05T08:30:00Z", Kind.INSTANT),
        "'infinity'::date": ("infinity", Kind.TEXT),
        "'1 month'::interval": ("1 mon", Kind.TEXT),
        "ARRAY[7]": ('[{"text":"7","kind":1}]', Kind.LIST),
        """'{"a": 0.12345678901234567890123}'::jsonb""": ('{"a":0.12345678901234567890123}', Kind.TEXT),
    }
    columns = [f"c{i}" for i in range(len(cases))]
    query = "SELECT 1 AS id, " + ", ".join(map("{} AS {}".format, cases, columns, strict=True))
    found = read(conn_id="db", query=query, columns=columns)
    assert [found.cells(column)[0] for column in columns] == list(cases.values())


def test_postgres_gives_the_same_cells_by_copy_as_through_a_server_side_cursor(read, on_postgres):
    values = {
        "text": ["\ufeffa", "", None, 'a,"b"\r\n', "\\.", " "],
        "bigint": [-(2**63), 0, None],
        "numeric": ["1.50", "10", "-0.001", "0.000", "1e40", "NaN", "-Infinity"],
        "float8": ["1e21", "0.1", "-0", "5e-324", "Infinity", "3"],
        "real": ["0.1", "1e10"],
        "boolean": ["t", "f", None],
        "char(3)": ["a"],
        "uuid": ["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"],
        "date": ["2024-03-05", "infinity", "0044-03-15 BC", "12345-01-01"],
        "timestamp": ["2024-03-05 09:30:00.250", "2024-03-05", "-infinity"],
        "timestamptz": ["2024-03-05 09:30:00.000001+01", "1800-01-01 00:00Z", "infinity"],
    }
    columns = [f"c{n}" for n in range(len(values))]
    arrays = (
        f"(ARRAY[{', '.join(literal(None if v is None else str(v)) for v in each)}]::{kind}[])[id] AS c{n}"
        for n, (kind, each) in enumerate(values.items())
    )
    query = f"SELECT id, {', '.join(arrays)}, (SELECT count(*) FROM pg_cursors WHERE name <> '') AS cursors"
    query += ", '1 day'::interval AS slow FROM generate_series(1, 7) id"
    found = []
    for more, cursors in ([], "0"), (["slow"], "1"):
        rows = read(conn_id="db", query=query, columns=[*columns, "cursors", *more])
        assert rows.cells("cursors")[0][0] == cursors
        found.append([rows.cells(column) for column in columns])
    assert found[0] == found[1]


def test_a_connection_lost_midway_can_pass(read, on_postgres, monkeypatch):
    monkeypatch.setattr(collector, "BATCH_CELLS", 2)
    query = "SELECT id, id = 3 AND pg_terminate_backend(pg_backend_pid()) AS name FROM generate_series(1, 9) id"
    with pytest.raises(TransientError, match="db:query"):
        read(conn_id="db", query=query)


def test_only_some_failures_to_connect_can_pass(read, postgres, monkeypatch):  # noqa: F811
    for uri, ours in [
        (postgres.uri.replace(f":{postgres.port}/", f":{free_port()}/"), TransientError),
        (postgres.uri.replace(PASSWORD, PASSWORD + "x"), SourceError),
        (f"{postgres.uri}_{PASSWORD}", SourceError),
        (f"postgresql://me:{PASSWORD}/x@127.0.0.1:port/db", SourceError),
        (f"nosuchkind://me:{PASSWORD}@127.0.0.1", SourceError),
    ]:
        monkeypatch.setenv("AIRFLOW_CONN_DB", uri)
        with pytest.raises(ours) as caught:
            read(conn_id="db", table="t")
        assert PASSWORD not in str(caught.value)


def test_an_unknown_connection_names_its_variable(read):
    with pytest.raises(SourceError, match="AIRFLOW_CONN_NOWHERE"):
        read(conn_id="nowhere", table="t")


def test_snowflake_sessions_are_in_utc_and_variants_are_parsed(read, on_snowflake):
    import snowflake.connector

    query = """SELECT 1 AS id, PARSE_JSON('{ "b": 1,  "a": [ 2 ] }') AS name"""
    assert read(conn_id="db", query=query).texts == [("1", '{"a":[2],"b":1}')]
    sent = snowflake.connector.connect.call_args.kwargs["session_parameters"]
    assert sent == {"QUERY_TAG": "kg", "TIMEZONE": "UTC"}
    parse = dialects.Snowflake(None, '"{}"').parser(10)
    assert parse('[\n  1.10,\n  undefined,\n  "undefined"\n]') == [Decimal("1.10"), None, "undefined"]


def test_sqlite_values_keep_their_own_kinds(read, on_sqlite):
    on_sqlite(stamps("", 7, 1.5, "8"))
    cells = [None, ("7", Kind.INTEGER), ("1.5", Kind.DOUBLE), ("8", Kind.TEXT)]
    assert read(conn_id="db", table="t").cells("name") == cells
    assert ids(read, Window(Decimal(7))) == [0, 1, 3]
    with pytest.raises(SourceError, match="two columns"):
        read(conn_id="db", query="SELECT id, name, 1 AS name FROM t")


def test_any_other_driver(read, on_postgres, monkeypatch):
    monkeypatch.delitem(dialects.DIALECTS, "postgres")
    on_postgres(stamps("timestamp", "2024-01-01", "2024-03-05 12:00"))
    assert ids(read, MARCH) == [0, 2]
    assert ids(read, MARCH, table=None, query="SELECT * FROM t WHERE id % 10 < 5") == [0, 1, 2]


def test_outside_airflow_nothing_reaches_stdout(on_postgres, tmp_path):
    script = """
import pathlib
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import open_engine
from freshgraph.extract.request import Request
from freshgraph.extract.source import read_source
extract = {"conn_id": "db", "query": "SELECT 1 AS id"}
mapping = Mapping(source_name="a", primary_key="id", predicate_mapping={"id": "x:y"}, extract=extract)
with open_engine() as engine:
    read_source(engine, Request(mapping, pathlib.Path()))
    print(engine.value("SELECT count(*) FROM source_rows"))
"""
    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path), "AIRFLOW__LOGGING__LOGGING_LEVEL": "DEBUG"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "1\n"
