"""A throwaway Postgres server on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import Failed


@contextmanager
def postgres_server() -> Iterator[str]:
    """A durable one, with 1 GB of buffers and a log long enough that no checkpoint falls inside a measurement."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        raise Failed("This benchmark needs the Postgres server programs (initdb), version 15 or later.")
    owner = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="freshgraph-postgres-") as folder, socket.socket() as listener:
        if owner:
            shutil.chown(folder, owner)

        def call(program: str, *arguments: str) -> None:
            command = [Path(initdb).resolve().with_name(program), "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password := secrets.token_hex())
        Path(folder, "password").chmod(0o644)
        call("initdb", "-U", "bench", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-locale", "-N")
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        listener.close()
        options = f"-h 127.0.0.1 -p {port} -k '' -c shared_buffers=1GB -c max_wal_size=8GB -c checkpoint_timeout=1h"
        call("pg_ctl", "start", "--wait", "--log=server.log", "-o", options)
        try:
            yield f"postgresql://bench:{password}@127.0.0.1:{port}"
        finally:
            call("pg_ctl", "stop", "--mode=immediate")
