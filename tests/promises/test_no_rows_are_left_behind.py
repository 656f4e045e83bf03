import subprocess
import sys
import tempfile

from freshgraph.engine.scratch import scratch_folder

WORKER = """
from freshgraph.engine.duck import open_engine
with open_engine() as engine:
    (engine.scratch / "rows").write_text("Ada")
    print(flush=True)
    input()
"""


def test_a_killed_workers_rows_go_with_the_next_run_and_a_live_ones_stay(ws, tmp_path, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    with subprocess.Popen([sys.executable, "-c", WORKER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdout.readline()
        ws.project.status()
        assert [file.read_text() for file in temporary.glob("*/rows")] == ["Ada"]
        worker.kill()
    ws.project.status()
    assert list(temporary.iterdir()) == []


def test_two_folders_of_one_process_leave_each_other_alone(tmp_path):
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path) as second:
        assert first.is_dir() and second.is_dir()
