import pytest

from freshgraph.errors import UsageError
from tests.promises.helpers import DAY1, DAY2, DAY3, SIZED, poll, table, watermarked


def test_a_snapshot_is_undone_as_if_it_had_never_been_loaded_and_can_be_restored(ws):
    ws.mapping(predicate_mapping=SIZED)
    ws.snapshot(DAY1, table("1,Acme,5", "2,Bolt,6", header="id,name,size"))
    good = ws.quads()
    bad = ws.snapshot(DAY2, table("1,#REF,x", "3,Junk,7", "4,too,wide,a", header="id,name,size")).generation
    with_bad = ws.quads()
    assert ws.project.rollback(bad, dry_run=True).removed and ws.quads() == with_bad

    undone = ws.cli_json("rollback", bad)["generation"]
    assert ws.quads() == good and ws.project.reviews() == []
    assert ws.project.log()[0].summary == f"crm: generation {bad} rolled back"
    assert ws.project.query("ASK { ?s ?p 'Junk' }", known_at=bad).rows == [(True,)]
    with pytest.raises(UsageError, match=f"Generation {undone} has already undone"):
        ws.project.rollback(bad)
    restored = ws.project.rollback(undone).generation
    assert ws.quads() == with_bad

    # A later snapshot goes on saying what it said, though that was stored only once.
    ws.snapshot(DAY3, table("1,Acme,5", "3,Junk,7", header="id,name,size"))
    ws.project.rollback(restored)
    assert ws.values() == ["Acme", "Junk"]
    assert sorted(ws.project.query("SELECT ?n { ?s schema:name ?n }", as_of=DAY2).rows) == [("Acme",), ("Bolt",)]
    ws.project.reconcile()
    with pytest.raises(UsageError, match="is not a load"):
        ws.project.rollback(ws.project.log()[0].generation)


def test_versions_that_were_undone_stay_out_until_the_source_mends_them(ws):
    watermarked(ws)
    poll(ws, "1,Acme,2024-03-01", "2,Bolt,2024-03-01")
    ws.project.rollback(poll(ws, "1,Oops,2024-03-02", "2,Oops,2024-03-03").generation)
    ws.project.rollback(ws.project.retire("crm").generation)
    poll(ws, "1,Mended,2024-03-02", "2,Oops,2024-03-03")
    assert ws.values() == ["Bolt", "Mended"]

    watermarked(ws, columns={"name": "schema:name", "city": "schema:address"})
    poll(ws, "1,Mended,Oslo,2024-03-02", "2,Oops,Rome,2024-03-03", header="id,name,city,at")
    assert ws.values() == ["Bolt", "Mended"]


def test_truncates_count_just_while_their_loads_do(ws):
    ws.mapping(extract={"mode": "cdc", "path": "log.csv", "operation": "op", "version": "seq"})
    log = ["1,A,I,1"]

    def load(*rows):
        log.extend(rows)
        ws.write("log.csv", table(*log, header="id,name,op,seq"))
        ws.project.refresh()
        return ws.project.log()[0].generation

    load()
    first, second = load(",,T,2", "2,B,I,3"), load(",,T,4", "3,C,I,5")
    undone = ws.project.rollback(first).generation
    assert ws.values() == ["C"]
    ws.project.rollback(second)
    load()
    assert ws.values() == ["A"]
    ws.project.rollback(undone)
    assert ws.values() == ["B"]
