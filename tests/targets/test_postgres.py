"""The postgres target, against a real server."""

import csv
import io
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import psycopg
import pytest
from psycopg.sql import SQL, Identifier

from freshgraph.errors import ConfigError, TargetError, TargetMismatch, TransientError
from freshgraph.health import readback
from freshgraph.results import SweepCounts
from freshgraph.targets.postgres.store import PostgresTarget
from tests.entities.helpers import COLUMNS, DAY1, DAY2, DAY3, companies, give
from tests.support.postgres import PASSWORD, free_port, postgres  # noqa: F401
from tests.support.workspace import SCHEMA

TABLES = ("entities", "aliases", "facts", "relationships")
PEOPLE = "id,name,since,until,employer,hired,role,why,successor\n"


class Database:
    """One test's schema, as an application sees it. Its name needs quoting wherever it goes."""

    def __init__(self, uri):
        self.uri, self.schema = uri, f"Kg \"{uuid.uuid4().hex[:8]}\" 'x' $y %s\\"
        self.connection = self.connect()

    def connect(self):
        connection = psycopg.connect(self.uri, autocommit=True)
        connection.execute(SQL("SET search_path = {}; SET lock_timeout = '5s'").format(Identifier(self.schema)))
        return connection

    def __call__(self, statement, *values):
        cursor = self.connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None

    def column(self, statement, *values):
        return sorted(value for (value,) in self(statement, *values))

    def everything(self):
        return {table: self.column(f"SELECT t::text FROM {table} AS t") for table in TABLES}


@pytest.fixture
def db(postgres, ws, monkeypatch):  # noqa: F811
    monkeypatch.setenv("AIRFLOW_CONN_APP", postgres.uri)
    database = Database(postgres.uri)
    ws.settings(targets={"app": {"type": "postgres", "conn_id": "app", "schema": database.schema}})
    ws.mapping()
    with database.connection:
        yield database


def assert_as_rebuilt(ws, db):
    incremental = db.everything()
    assert ws.project.rebuild().rebuilt
    assert db.everything() == incremental


def commit(ws, day, content):
    """Without loading."""
    ws.write(f"data/crm/{day}.csv", content)
    ws.project.quadify("crm", ws.project.extract("crm", day))


def names(db, relation="current_facts"):
    return db.column(f"SELECT value FROM {relation} WHERE predicate = %s", f"{SCHEMA}name")


def test_matching_late_data_a_decision_and_a_new_mapping_give_what_a_rebuild_does(ws, db):
    companies(ws, name={"precedence": ["erp"]})
    give(ws, "crm", DAY3, "1,a,Acme,12,x")
    give(ws, "erp", DAY3, "7,a,Acme Inc,12,z")
    ws.mapping("crm", entity="company", type="schema:Corporation", predicate_mapping=COLUMNS)
    give(ws, "crm", DAY2, "1,a,Late,10,x;y", "2,b,Bee")
    assert names(db, f"facts_at('{DAY2} 12:00Z')") == ["Bee", "Late"]
    assert names(db) == ["Acme Inc"]
    assert db("SELECT source, key FROM current_aliases ORDER BY 1") == [("crm", "1"), ("erp", "7"), (None, None)]
    ws.project.pick("crm/1", "name", value="Chosen")
    assert db.column("SELECT value FROM current_facts") == ["12", "Chosen", f"{SCHEMA}Corporation", "x", "z"]
    assert_as_rebuilt(ws, db)


def test_valid_times_and_each_kind_of_delete(ws, db):
    employer = {"predicate_uri": "schema:worksFor", "references": "crm", "valid_from": "hired"}
    ws.mapping(
        valid_from="since",
        valid_to="until",
        deletes={"reason": "why", "reasons": {"e": "error", "r": "retention"}, "merged_into": "successor"},
        predicate_mapping={"name": "schema:name", "employer": employer | {"attributes": {"role": "schema:roleName"}}},
    )
    stay = "b,Boss,2019-01-01,2099-01-01,,,,,\nf,Future,2098-01-01,,,,,,\n"
    others = "e,Error,,,,,,{},\nr,Retained,,,e,,,{},\nm,Merged,,,,,,,{}\n"
    first = f"p,Pat,2020-01-01,,b,2021-01-01,cook,,\nc,Ceased,,,m,,,,\n{stay}{others.format('', '', '')}"
    ws.snapshot(DAY1, PEOPLE + first)
    ws.snapshot(DAY2, f"{PEOPLE}p,Pat,2020-01-01,,b,2023-01-01,chef,,\n{stay}{others.format('e', 'r', 'b')}")

    assert names(db) == ["Boss", "Pat"]
    assert names(db, "facts_at('2099-01-01Z')") == ["Future", "Pat"]
    assert {"Ceased", "Retained"} <= set(names(db, "facts")) and "Error" not in names(db, "facts")
    assert db("SELECT attributes FROM relationships_at('2022-01-01Z')") == [({f"{SCHEMA}roleName": "cook"},)]
    assert db.column("SELECT DISTINCT key FROM relationships JOIN current_aliases AS a ON a.entity = object"
                     " WHERE source = 'crm'") == ["b"]  # fmt: skip
    assert ws.project.reconcile().sources == {"crm": SweepCounts()}
    assert_as_rebuilt(ws, db)


def test_text_stays_text_and_numbers_and_times_are_usable(ws, db):
    texts = ['a\tb\nc\r\\n "q" \\u0041 é\x01\u2028', "x\n\\.\ny", "\\N", "".join(uuid.uuid4().hex for _ in range(900))]
    typed = {name: {"predicate_uri": f"schema:{name}", "obj_datatype": name} for name in ("double", "date", "uri")}
    ws.mapping(predicate_mapping={"name": {"predicate_uri": "schema:name", "language": "de"}, **typed})

    def snapshot(day, rows):
        csv.writer(out := io.StringIO()).writerows([("id", "name", *typed), *rows])
        ws.snapshot(day, out.getvalue())

    rows = [(f"k/{text}", text, "", "", "") for text in texts]
    snapshot(DAY1, [*rows, ("n", "", "1.5e-7", "2024-02-29", "https://a.test/"), ("i", "", "INF", "", "")])
    assert names(db) == sorted(texts)
    assert db.column("SELECT key FROM aliases WHERE length(key) > 1") == sorted(row[0] for row in rows)
    assert db("SELECT DISTINCT datatype, language, number, instant FROM facts ORDER BY 1, 3") == [
        ("date", None, None, datetime(2024, 2, 29, tzinfo=UTC)),
        ("double", None, Decimal("1.5e-7"), None),
        ("double", None, None, None),
        ("string", "de", None, None),
        ("uri", None, None, None),
    ]
    assert ws.project.reconcile().sources == {"crm": SweepCounts()}
    snapshot(DAY2, [(key, "plain", *rest) for key, _, *rest in rows])
    assert db.column("SELECT value FROM current_facts") == ["plain"] * 4


def test_only_the_difference_is_written_and_no_reader_waits(ws, db, monkeypatch):
    ws.snapshot(DAY1, "id,name\n1,Acme\n2,Bee\n")
    commit(ws, DAY2, "id,name\n1,Acme 2\n2,Bee\n")
    seen, mark = [], PostgresTarget.mark

    def look_before_the_commit(target, *arguments):
        mark(target, *arguments)
        counts = "SELECT n_tup_ins, n_tup_upd, n_tup_hot_upd, n_tup_del FROM pg_stat_xact_user_tables"
        seen.append((names(db), target.session.rows(f"{counts} WHERE relname = 'facts' AND n_tup_ins > 0")))

    monkeypatch.setattr(PostgresTarget, "mark", look_before_the_commit)
    with db.connect() as reader, reader.transaction():
        reader.execute(f"LOCK {', '.join(TABLES)}, freshgraph_marker IN ACCESS SHARE MODE")
        result = ws.project.load()
        ws.project.rebuild()
    assert (result.added, result.removed, result.rebuilt) == (1, 1, False)
    assert seen == [(["Acme", "Bee"], [(1, 1, 1, 0)]), (["Acme 2", "Bee"], [(3, 0, 0, 3)])]


def test_a_generation_that_changes_no_quad_is_loaded_too(ws, db):
    ws.mapping(extract={"mode": "watermark", "path": "data/crm/{ds}.csv", "modified_at": "at"})
    ws.snapshot(DAY1, f"id,name,at\n1,Evening,{DAY1} 18:00\n")
    result = ws.snapshot(DAY1, f"id,name,at\n1,Morning,{DAY1} 06:00\n")
    assert (result.generation, result.added, result.removed) == (1, 0, 0)
    assert names(db, "facts") == ["Evening", "Morning"]
    assert ws.project.status().targets["app"].generation == 1
    assert ws.project.check()[-1].message == "The target is at generation 1 of 1."


def test_a_crash_a_wipe_a_second_loader_and_a_foreign_ledger(ws, db, monkeypatch):
    ws.snapshot(DAY1, "id,name\n1,Acme\n")
    db("CREATE TABLE theirs AS SELECT 1 AS n")
    commit(ws, DAY2, "id,name\n1,Acme 2\n")
    before = db.everything()
    with monkeypatch.context() as patch, pytest.raises(TransientError, match="run again"):
        patch.setattr(
            PostgresTarget, "mark", lambda t, *_: t.session.run("SELECT pg_terminate_backend(pg_backend_pid())")
        )
        ws.project.load()
    assert db.everything() == before

    lock = "(('x' || left(md5(%s), 16))::bit(64)::bigint)"
    db(f"SELECT pg_advisory_lock{lock}", f"freshgraph {db.schema}")
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(ws.project.load)
        while not (loading.done() or db("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")):
            db("SELECT pg_sleep(0.02)")
        waited = not loading.done()
        db("SELECT pg_advisory_unlock_all()")
    assert waited and loading.result().added == 1

    whole = db.everything()
    for wipe in (f"TRUNCATE freshgraph_marker, {', '.join(TABLES)}", "DROP TABLE facts CASCADE"):
        db(wipe)
        assert ws.project.load().rebuilt and db.everything() == whole

    shutil.rmtree(ws.root / "state")
    with pytest.raises(TargetMismatch, match="freshgraph rebuild app"):
        ws.snapshot(DAY1, "id,name\n9,Other\n")
    assert db.everything() == whole
    ws.project.rebuild()
    assert names(db, "facts") == ["Other"] and db("SELECT n FROM theirs") == [(1,)]


def test_the_sweep_finds_drift_and_a_repair_mends_it(ws, db, monkeypatch):
    ws.mapping(predicate_mapping={"name": "schema:name", "of": {"predicate_uri": "schema:of", "references": "crm"}})
    ws.snapshot(DAY1, "id,name,of\n1,Acme,\n2,Bee,\n3,Cee,1\n4,Dee,1\n")
    whole = db.everything()
    db("UPDATE facts SET value = E'Wr\\tong' WHERE value = 'Acme'; DELETE FROM facts WHERE value = 'Bee'")
    db("UPDATE relationships SET object = 'no iri' WHERE entity = (SELECT entity FROM aliases WHERE key = '3')")
    drift = {"crm": SweepCounts(missing_in_graph=1, different=2)}
    assert ws.project.reconcile().sources == drift
    monkeypatch.setattr(readback, "LOOK_UP_COST", 0)  # As for a small source among large ones.
    assert ws.project.reconcile().sources == drift

    ws.project.approve(*(review.id for review in ws.project.reviews()))
    assert ws.project.reconcile(repair=True).repaired == 1
    assert db.everything() == whole


def test_an_erasure_leaves_nothing_even_of_what_a_lagging_target_still_held(ws, db):
    ws.mapping(predicate_mapping={"name": "schema:name", "of": {"predicate_uri": "schema:of", "references": "crm"}})
    ws.snapshot(DAY1, "id,name,of\nsecret1,secret,\nsecret2,secret,\n3,Cee,secret1\n")
    [erased] = db.column("SELECT object FROM relationships")
    ws.project.erase("crm", "secret1", reason="asked")
    assert db.column("SELECT key FROM aliases") == ["3", "secret2"] and erased not in str(db.everything())
    commit(ws, DAY2, "id,name,of\n3,Cee 2,\nsecret2,secret too,\n")
    ws.project.erase("crm", "secret2", reason="asked")
    assert "secret" not in str(db.everything()) and names(db, "facts") == ["Cee", "Cee 2"]


def test_what_cannot_be_used_is_refused_with_a_remedy(ws, db, postgres, monkeypatch):  # noqa: F811
    commit(ws, DAY1, "id,name\n1,Acme\n")
    db(SQL("CREATE SCHEMA {}; CREATE TABLE facts AS SELECT 1 AS n").format(Identifier(db.schema)))
    for attempt in (ws.project.load, ws.project.rebuild):
        with pytest.raises(TargetError, match="already has facts, which freshgraph did not make"):
            attempt()
    assert db("SELECT n FROM facts") == [(1,)]

    db(f"DROP TABLE facts; CREATE ROLE {(role := f'r{uuid.uuid4().hex}')} LOGIN PASSWORD '{PASSWORD}'")
    monkeypatch.setenv("AIRFLOW_CONN_APP", postgres.uri.replace("tester", role))
    assert "lacks CREATE on the schema" in ws.project.check()[-1].message
    for uri, kind in (
        (postgres.uri.replace(PASSWORD, f"{PASSWORD}-wrong"), TargetError),
        (postgres.uri.replace(str(postgres.port), str(free_port())), TransientError),
    ):
        monkeypatch.setenv("AIRFLOW_CONN_APP", uri)
        with pytest.raises(kind, match="The target app") as raised:
            ws.project.load()
        assert PASSWORD not in str(raised.value)

    ws.settings(targets={"app": {"type": "postgres", "conn_id": "app", "schema": "x" * 64}})
    with pytest.raises(ConfigError, match="cannot name a schema"):
        ws.project.check()
