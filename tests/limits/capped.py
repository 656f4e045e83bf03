"""The command line under a memory cap, and what must hold after it has refused."""

import resource

from tests.promises.helpers import DAY3, table

MEMORY_CAP = 3_000_000_000
"""On what is reserved. Arrow reserves a gigabyte at its start, and each thread its stack."""
STORED = ["Ada", "Bo"]


def capped(ws, *arguments, file_size=None, **options):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        if file_size:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    done = ws.cli(*arguments, preexec_fn=limit, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def refusal(ws, *arguments, code=1, **options):
    done = capped(ws, *arguments, **options)
    assert done.returncode == code, done.stderr
    assert len(done.stderr) < 2000
    return done.stderr


def assert_says(message, *parts):
    assert [part for part in map(str, parts) if part not in message] == [], message


def assert_whole_and_working(ws):
    assert ws.project.verify().damage == []
    assert ws.values() == STORED
    ws.snapshot(DAY3, table("1,Ada", "2,Bo", "3,Cy"))
    assert ws.values() == [*STORED, "Cy"]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}
