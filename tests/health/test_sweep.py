"""Promise 7: the counts, keys, sides and values of a sweep are exact."""

import random
import shutil
import threading
from datetime import timedelta

import pytest

from freshgraph.errors import BatchHeld, FreshgraphError, UsageError
from freshgraph.health import compare, readback, sweep
from freshgraph.health.findings import term_text
from freshgraph.targets.oxigraph import OxigraphTarget
from tests.health.helpers import CLEAN, ago, assert_store_is_the_ledgers, counts, found, in_current, record, tamper
from tests.promises.helpers import DAY1, DAY2, DAY3, SIZED, numbered, poll, table, watermarked
from tests.support.workspace import SCHEMA, dated
from tests.test_real_data import CRUNCHBASE, sp500_project

FAULTS = {
    "missed create": ("missing_in_graph", "source"),
    "hard delete": ("missing_in_source", "source"),
    "quiet update": ("different", "source"),
    "record lost": ("missing_in_graph", "store"),
    "dated quad lost": ("different", "store"),
    "dated quad added": ("different", "store"),
    "current quad lost": ("different", "store"),
    "current quad added": ("different", "store"),
    "later graph forged": ("different", "store"),
    "record forged": ("missing_in_source", "store"),
    "quiet update, quad lost": ("different", "both"),
}


@pytest.mark.parametrize(("mode", "seed"), [("snapshot", 1), ("watermark", 2)])
def test_planted_faults_are_found_exactly_and_mended(ws, monkeypatch, mode, seed):
    monkeypatch.setattr(compare, "FACTS_PER_LOT", 50)
    if mode == "watermark":
        # Read the store as if this source were a small part of it, with a long history.
        for name, value in {"FACTS_PER_REQUEST": 100, "LOOK_UP_COST": 0, "SHORT_HISTORY": 0}.items():
            monkeypatch.setattr(readback, name, value)
    rng = random.Random(seed)
    keys = [f"k{n}" for n in rng.sample(range(10_000), 300)]
    planted = {keys.pop(): fault for fault in FAULTS for _ in range(rng.randint(2, 6))}
    loaded = keys + [key for key, fault in planted.items() if fault not in ("missed create", "record forged")]
    rows = {key: [f"old {key}", rng.randrange(99), DAY1] for key in loaded}
    path = "data/{ds}.csv" if mode == "snapshot" else f"data/{DAY2}.csv"
    ws.mapping(type="schema:Thing", predicate_mapping=SIZED, extract={"mode": mode, "path": path, "modified_at": "at"})

    def write(day):
        lines = (",".join(map(str, [key, *row])) for key, row in rows.items())
        ws.write(path.replace("{ds}", day), table(*lines, header="id,name,size,at"))

    write(DAY1)
    ws.project.refresh(date=DAY1 if mode == "snapshot" else None)
    rows = {key: [f"name {key}", size, DAY2] for key, (_, size, _) in rows.items()}
    write(DAY2)
    ws.project.refresh(date=DAY2 if mode == "snapshot" else None)
    assert counts(ws) == CLEAN

    updates, values, latest = [], {}, f"<{dated(DAY2)}>"
    for key, fault in planted.items():
        name, subject = f"name {key}", record(key)
        if fault == "missed create":
            rows[key] = [name, 1, DAY1]
            values[key] = dict.fromkeys(("sources", "current"), ([name], []))
        elif fault == "hard delete":
            del rows[key]
            values[key] = dict.fromkeys(("sources", "current"), ([], [name]))
        elif fault == "quiet update":
            rows[key][0] = "edited"
            values[key] = dict.fromkeys(("sources", "current"), (["edited"], [name]))
        elif fault == "record lost":
            updates += [in_current(key, remove="?e ?p ?o"), f"DELETE WHERE {{ GRAPH ?g {{ {subject} ?p ?o }} }}"]
            values[key] = dict.fromkeys(("sources", "current"), ([name], []))
        elif fault == "dated quad lost":
            updates.append(f"DELETE WHERE {{ GRAPH {latest} {{ {subject} :name ?o }} }}")
            values[key] = {"sources": ([name], [])}
        elif fault == "dated quad added":
            updates.append(f'INSERT DATA {{ GRAPH {latest} {{ {subject} :name "x"; :other 1.50, true, 1e0 }} }}')
            values[key] = {"sources": ([name], [name, "x"])}
        elif fault == "current quad lost":
            updates.append(in_current(key, remove="?e :name ?o"))
            values[key] = {"current": ([name], [])}
        elif fault == "current quad added":
            updates.append(in_current(key, add=r'?e :name "x\t\"\\y"@en'))
            values[key] = {"current": ([name], [name, 'x\t"\\y'])}
        elif fault in ("later graph forged", "record forged"):
            updates.append(f'INSERT DATA {{ GRAPH <{dated(DAY3)}> {{ {subject} :name "x" }} }}')
            values[key] = {"sources": ([name] if key in rows else [], ["x"])}
        else:
            rows[key][0] = "edited"
            updates.append(in_current(key, remove="?e :name ?o"))
            values[key] = {"sources": (["edited"], [name]), "current": (["edited"], [])}
    write(DAY2)
    tamper(ws, ";".join(updates))
    damaged = ws.quads()

    kinds = [FAULTS[fault][0] for fault in planted.values()]
    assert counts(ws) == (*map(kinds.count, ("missing_in_graph", "missing_in_source", "different")), 0, 0)
    assert found(ws) == {key: FAULTS[fault] for key, fault in planted.items()}
    assert values == {
        each.key: {
            d.part: (list(map(term_text, d.source)), list(map(term_text, d.graph)))
            for d in each.differences
            if d.predicate == SCHEMA + "name"
        }
        for each in ws.project.discrepancies("crm")
    }
    assert ws.quads() == damaged

    project = ws.project
    assert project.repair("crm").repaired == kinds.count("missing_in_graph")
    assert project.approve(project.reviews(kind="different")[0].id).repaired == 1
    assert project.approve_all("crm", "different").repaired == kinds.count("different") - 1
    assert project.approve_all("crm", "missing_in_source").repaired == kinds.count("missing_in_source")
    assert project.reviews() == []
    assert ws.values() == sorted(name for name, _, _ in rows.values())
    assert counts(ws) == CLEAN
    mended = ws.quads()
    project.rebuild()
    assert ws.quads() == mended


def test_untouched_sp500_has_no_drift(tmp_path, shared_data):
    versions = sorted((shared_data / "sp500-history").glob("*.csv"))
    ws = sp500_project(tmp_path, versions, guards={"max_withdrawn": 1})
    for path in [*versions[::40], versions[-1]]:
        ws.project.refresh(date=path.stem)
    assert counts(ws, "sp500") == CLEAN
    assert counts(ws, "sp500", date=versions[40].stem) == CLEAN


@pytest.mark.thorough
def test_untouched_crunchbase_has_no_drift(ws, shared_data):
    for name, columns in CRUNCHBASE.items():
        extract = {"path": str(shared_data / f"startups/crunchbase-{name}.csv"), "encoding": "latin-1"}
        key = "permalink" if name == "companies" else "*"
        ws.mapping(name, primary_key=key, type=f"schema:{name}", extract=extract, predicate_mapping=columns)
    ws.project.refresh()
    assert {name: tuple(vars(each).values()) for name, each in ws.project.reconcile().sources.items()} == dict.fromkeys(
        CRUNCHBASE, CLEAN
    )


SPELLINGS = {
    "string": ["a\tb", 'q"uo\\te', "line\nbreak\r\n", "\x01\x08\x0c\x7f\x85\u2028", "😀 \\u0041", "<a>", " ", "true"],
    "integer": ["+007", "-0", "7.0", "9" * 30, "-" + "9" * 19],
    "decimal": ["1.50", "7", ".5", "-0.0", "0." + "123456789" * 3, "9" * 25 + ".5", "1.25e-3", "0.000000000000000001"],
    "double": ["1", "1.5e300", "-0", "INF", "-INF", "NaN", "0.1", "5e-324", "123456789012345678901"],
    "boolean": ["yes", "0"],
    "date": ["2024-03-05", "0001-01-01", "5 Mar 2024"],
    "datetime": ["2024-03-05 09:30", "2024-03-05T09:30:00.120+05:30", "1969-12-31T23:59:59.000001Z"],
    "uri": ["http://example.org/x\\y", "http://example.org/Zürich"],
    "xsd:int": ["+5", "-007"],
    "xsd:unsignedByte": ["255"],
    "xsd:nonNegativeInteger": ["9" * 30],
    "xsd:float": ["0.1", "1e10", "16777217", "INF", "NaN", "-0", "1e-50"],
    "xsd:time": ["09:30:00", "09:30:00.500Z", "09:30:00.00Z", "09:30:10+00:00", "09:30:00-00:00", "10:00:00.0+02:00"],
    "xsd:gYear": ["2024", "0099"],
    "xsd:gYearMonth": ["2024-03"],
    "xsd:gMonthDay": ["--03-05", "--03-05+00:00"],
    "xsd:gDay": ["---05-00:00"],
    "xsd:dateTimeStamp": ["2024-03-05T09:30:00.50+01:00", "2024-03-05T09:30:00+00:00"],
    "xsd:duration": ["PT90M", "P14M", "P0D", "-PT0S", "-P1DT1.50S", "soon"],
    "xsd:dayTimeDuration": ["PT36H"],
    "xsd:yearMonthDuration": ["P0Y", "P13M"],
    "xsd:anyURI": ["a b"],
    "https://kg.test/own": ['say "1.50"\t'],
}


def test_values_are_compared_by_value_and_a_later_delete_removes_them(ws):
    columns = {
        f"c{n}": {"predicate_uri": f"schema:c{n}", "obj_datatype": datatype} for n, datatype in enumerate(SPELLINGS)
    }
    columns["tagged"] = {"predicate_uri": "schema:name", "language": "de-CH"}
    columns["waits"] = {"predicate_uri": "schema:wait", "obj_datatype": "xsd:duration", "split": ";"}
    columns["peers"] = {"predicate_uri": "schema:knows", "references": "crm", "split": ";"}
    ws.mapping(predicate_mapping=columns, guards={"max_withdrawn": 1})
    rows = [
        [f"Café Zürich/{n}", *(each[n % len(each)] for each in SPELLINGS.values()), "Grüezi", "PT60S;PT1M", "x y;é"]
        for n in range(9)
    ]
    header = ",".join(["id", *columns])
    lines = [",".join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows]
    blank = "," * len(columns)
    assert ws.snapshot(DAY1, table(*lines, f"bare{blank}", header=header)).sources["crm"].rejected == 0
    swept = counts(ws)
    assert {str(d) for each in ws.project.discrepancies("crm") for d in each.differences} == set()
    assert swept == CLEAN
    ws.snapshot(DAY2, table(f"bare{blank}", header=header))
    assert counts(ws) == CLEAN


def test_a_long_value_is_read_back_whole(ws):
    ws.mapping(extract={"path": "crm.jsonl"})
    ws.write("crm.jsonl", '{"id": 1, "name": "' + "x" * 5_000_000 + '"}\n')
    ws.project.refresh()
    assert counts(ws) == CLEAN


def test_bad_rows_and_cells_are_explained_but_hide_no_other_drift(ws):
    ws.mapping(predicate_mapping=SIZED)
    header = "id,name,size"
    ws.snapshot(DAY1, table(*(f"{n},n{n},{n}" for n in range(1, 7)), header=header))
    bad = ["1,n1,many", "2,n2,2,extra", ",n3,3", "4,twin,4", "4,other twin,4", "6,n6,6"]
    ws.snapshot(DAY2, table(*bad, "5,n5,lots", header=header))
    assert counts(ws) == (0, 0, 0, 5, 0)
    ws.write(f"data/crm/{DAY2}.csv", table(*bad, "5,edited,lots", header=header))
    tamper(ws, in_current(2, remove="?e :name ?o"))
    assert counts(ws) == (0, 0, 2, 3, 0)
    assert found(ws) == {"2": ("different", "store"), "5": ("different", "source")}
    ws.project.approve_all("crm", "different")
    assert ws.values("size") == list("123456")
    assert counts(ws) == (0, 0, 0, 5, 0)


def test_what_a_held_batch_would_change_is_explained_until_it_is_rejected(ws):
    ws.mapping(extract={"path": "crm.csv"})
    ws.write("crm.csv", table(*numbered(30)))
    ws.project.refresh()
    ws.write("crm.csv", table(*numbered(10), "new,New"))
    with pytest.raises(BatchHeld):
        ws.project.refresh()
    ws.write("crm.csv", table(*numbered(9), "9,edited since", "new,New"))
    assert counts(ws) == (0, 0, 1, 21, 0)
    ws.project.reject(ws.project.reviews(kind="batch")[0].id)
    assert counts(ws) == (1, 20, 1, 0, 0)


def test_rows_after_the_watermark_are_pending_only_within_their_freshness(ws):
    extract = {"mode": "watermark", "path": "data/crm.csv", "modified_at": "at"}
    ws.mapping(extract=extract, freshness="2h", schedule={"asset": "upstream"})
    poll(ws, f"1,A,{DAY1}", f"2,B,{DAY1}")
    soon, late = ago(timedelta(hours=1)), ago(timedelta(hours=3))
    ws.write("data/crm.csv", table(f"1,X,{soon}", f"2,Y,{late}", f"3,C,{soon}", f"4,D,{late}", header="id,name,at"))
    assert counts(ws) == (1, 0, 1, 0, 2)
    assert set(found(ws)) == {"2", "4"}


def test_a_generation_that_waits_for_its_load_is_pending(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,A", "2,B"))
    ws.write(f"data/crm/{DAY2}.csv", table("1,X", "3,C"))
    ws.project.quadify("crm", ws.project.extract("crm", DAY2))
    assert counts(ws) == (0, 0, 0, 0, 3)


def test_a_load_between_the_sweeps_two_reads_is_not_drift(ws, monkeypatch):
    watermarked(ws)
    poll(ws, f"1,A,{DAY1}")
    read = sweep.extract_batch

    def load_first(*arguments):
        poll(ws, f"1,X,{ago(timedelta(0))}", f"2,B,{ago(timedelta(0))}")
        return read(*arguments)

    monkeypatch.setattr(sweep, "extract_batch", load_first)
    assert counts(ws) == (0, 0, 0, 0, 2)


def test_a_snapshot_loaded_between_the_two_reads_is_not_drift(ws, monkeypatch):
    ws.mapping(extract={"path": "crm.csv"})
    ws.write("crm.csv", table("1,A", "2,B", "4,D"))
    ws.project.refresh()
    read = sweep.extract_batch

    def load_first(*arguments):
        ws.write("crm.csv", table("1,X", "3,C", "4,D"))
        ws.project.refresh()
        return read(*arguments)

    monkeypatch.setattr(sweep, "extract_batch", load_first)
    assert counts(ws) == (0, 0, 0, 0, 3)
    assert ws.project.reviews() == []


def test_sweeps_beside_running_loads_find_no_drift(ws):
    watermarked(ws)
    poll(ws, f"0,A,{DAY1}")

    def load():
        for n in range(1, 6):
            rows = (f"{key},v{n},{ago(timedelta(0))}" for key in range(10 * n))
            ws.write("next.csv", table(*rows, header="id,name,at")).replace(ws.root / "data/crm.csv")
            ws.project.refresh()

    loads = threading.Thread(target=load)
    loads.start()
    seen = [counts(ws)[:4] for _ in range(3)]
    loads.join()
    assert seen == [(0, 0, 0, 0)] * 3
    assert ws.values() == ["v5"] * 50


def test_an_unreadable_source_is_a_failed_sweep_and_hides_no_other(ws):
    for name in ("a", "b"):
        ws.mapping(name)
        ws.snapshot(DAY1, table("1,A"), name)
    ws.write(f"data/a/{DAY1}.csv", table("1,A", header="id,title"))
    with pytest.raises(FreshgraphError) as raised:
        ws.project.reconcile()
    result = raised.value.result
    assert list(result.sources) == ["b"]
    assert [(alert.source, alert.kind) for alert in result.alerts] == [("a", "sweep_failed")]
    [failed] = ws.project.health("a").sweeps
    assert failed.counts is None and "name" in failed.error
    ws.write(f"data/a/{DAY1}.csv", table("1,A"))
    assert ws.project.reconcile("a").alerts == []


def test_a_store_that_fails_part_way_is_a_failed_sweep_and_hides_no_other(ws, monkeypatch):
    for name in ("a", "b"):
        ws.mapping(name)
        ws.snapshot(DAY1, table("1,A"), name)
    write_facts = OxigraphTarget.write_facts

    def fail_for_a(self, graph, *rest):
        if "/source/a/" in graph:
            raise OSError("Corruption: block checksum mismatch")
        write_facts(self, graph, *rest)

    monkeypatch.setattr(OxigraphTarget, "write_facts", fail_for_a)
    with pytest.raises(FreshgraphError, match="checksum") as raised:
        ws.project.reconcile()
    assert list(raised.value.result.sources) == ["b"]
    assert ws.project.status().sources["a"].counts is None


def test_a_wiped_store_is_missing_everything_and_the_alert_blames_the_store(ws):
    ws.mapping()
    ws.snapshot(DAY1, table(*numbered(20)))
    assert counts(ws) == CLEAN
    shutil.rmtree(ws.root / "state/graph")
    result = ws.project.reconcile(repair=True)
    assert result.sources["crm"].missing_in_graph == result.repaired == 20
    assert "The ledger has these records right" in result.alerts[0].trouble.cause
    assert_store_is_the_ledgers(ws)
    assert ws.project.reconcile().alerts == []


def test_targets_with_only_current_or_only_history(ws):
    parts = ("current", "sources")
    ws.settings(targets={part: {"type": "oxigraph", "path": f"state/{part}", "graphs": [part]} for part in parts})
    ws.mapping()
    ws.snapshot(DAY1, table("1,A", "2,B", "3,C", "gone,G"))
    ws.snapshot(DAY2, table("1,A", "2,B", "3,C"))
    ws.write(f"data/crm/{DAY2}.csv", table("1,A", "2,X", "4,D"))
    for part in parts:
        assert counts(ws, target=part) == (1, 1, 1, 0, 0)
        assert {d.part for each in ws.project.discrepancies("crm") for d in each.differences} == {part}
    with pytest.raises(UsageError, match="keeps no history"):
        counts(ws, target="current", date=DAY1)
    assert ws.project.alerts() == []
    ws.project.repair("crm", "sources")
    for kind in ("different", "missing_in_source"):
        assert ws.project.approve_all("crm", kind).repaired == 1
    assert [counts(ws, target=part) for part in parts] == [CLEAN, CLEAN]


def test_an_earlier_date_is_compared_with_history_and_opens_nothing(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,A", "2,B"))
    ws.snapshot(DAY2, table("1,X", "3,C"))
    assert counts(ws, date=DAY1) == CLEAN
    before = ws.quads()
    ws.write(f"data/crm/{DAY1}.csv", table("1,Y", "9,Z"))
    assert counts(ws, date=DAY1, repair=True) == (1, 1, 1, 0, 0)
    assert (ws.project.reviews(), ws.quads()) == ([], before)
    assert str(ws.project.health("crm").sweeps[-1].at.date()) == DAY1


def test_a_source_that_was_never_loaded_is_all_missing(ws):
    ws.mapping()
    ws.write(f"data/crm/{DAY1}.csv", table("1,A"))
    assert counts(ws) == (1, 0, 0, 0, 0)


def test_a_watermark_sources_full_read_is_all_its_dated_files(ws):
    ws.mapping(extract={"mode": "watermark", "path": "data/{ds}.csv", "modified_at": "at"})
    ws.write(f"data/{DAY1}.csv", table(f"1,A,{DAY1}", f"2,B,{DAY1}", header="id,name,at"))
    ws.write(f"data/{DAY2}.csv", table(f"1,X,{DAY2}", header="id,name,at"))
    ws.project.backfill("crm", DAY1, DAY2)
    assert counts(ws) == CLEAN
    assert counts(ws, date=DAY1) == CLEAN


def test_a_mapping_edit_that_has_not_run_yet_is_not_drift(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,A"))
    ws.mapping(predicate_mapping={"name": "schema:legalName"})
    assert counts(ws) == CLEAN


def test_unread_edits_of_a_snapshot_page_only_once_it_is_off_schedule(ws):
    ws.mapping(extract={"path": "crm.csv"})
    ws.write("crm.csv", table(*numbered(50)))
    ws.project.refresh()
    ws.project.reconcile()
    ws.write("crm.csv", table(*numbered(50, "edited")))
    result = ws.project.reconcile()
    assert (result.sources["crm"].different, result.alerts) == (50, [])
    later = ws.project.health("crm").sweeps[-1].at + timedelta(days=7)
    assert [alert.kind for alert in ws.project.reconcile(date=later.date()).alerts] == ["different"]
