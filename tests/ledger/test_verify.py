"""`verify`, and a restore from a copy."""

import shutil

from tests.promises.helpers import DAY1, DAY2, DAY3, table


def test_each_damaged_file_is_named_and_a_backup_mends_it(ws, tmp_path):
    ws.mapping()
    for day, name in (DAY1, "a"), (DAY2, "b"), (DAY3, "c"):
        ws.snapshot(day, table(f"1,{name}", "2,gone"))
    ws.project.erase("crm", 2, reason="asked")
    ws.project.maintain()
    ledger = ws.root / "state/ledger"
    assert ws.cli_json("verify")["damage"] == []
    backup = shutil.copytree(ledger, tmp_path / "backup")

    state = ws.project.ledger.state(ws.project.ledger.head(), "crm")
    cut, flipped = ws.project.ledger.manifest(1).changes[0].path, state.tables["rows"][0].path
    (ledger / cut).write_bytes((ledger / cut).read_bytes()[:-9])
    (ledger / flipped).write_bytes((ledger / flipped).read_bytes().replace(b"PAR1", b"PAR2", 1))
    lost = ["manifests/000000000002.json", "erasure.key", state.tables["aliases"][0].path]
    for name in lost:
        (ledger / name).unlink()
    done = ws.cli("verify")
    assert done.returncode == 1
    assert sorted(line.split()[3] for line in done.stderr.splitlines()) == sorted(
        f"{ledger}/{name}" for name in (cut, flipped, *lost)
    )

    shutil.copytree(backup, ledger, dirs_exist_ok=True)
    assert ws.project.verify().damage == []
    ws.project.rebuild()
    assert ws.values() == ["c"]


def test_a_manifest_of_another_ledger_is_found(ws):
    ws.mapping()
    ws.snapshot(DAY1, table("1,a"))
    first = ws.root / "state/ledger/manifests/000000000001.json"
    other = first.read_text().replace('"committed_at":"2', '"committed_at":"3')
    ws.snapshot(DAY2, table("1,b"))
    first.write_text(other)
    assert ["2.json does not follow" in each for each in ws.project.verify().damage] == [True]
