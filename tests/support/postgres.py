"""A real Postgres server on loopback. Import `postgres` into a test module to use it as a fixture."""

import os
import shutil
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.needs import need

USER = "tester"
PASSWORD = "s3cret-for-tests"


@dataclass(frozen=True)
class Postgres:
    port: int

    @property
    def uri(self):
        """Fit for psycopg and for an AIRFLOW_CONN_* variable."""
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def run(self, statements):
        import psycopg

        with psycopg.connect(self.uri, autocommit=True) as connection:
            connection.execute(statements)

    def new_database(self, name):
        """Returns its URI."""
        self.run(f"CREATE DATABASE {name}")
        return self.uri.removesuffix("postgres") + name


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    need(found, "the Postgres server programs (initdb)")
    return Path(found).resolve().parent


@pytest.fixture(scope="session")
def postgres():
    programs = _programs()
    owner = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    # Not under pytest's own folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="freshgraph-postgres-") as folder:
        if owner:
            shutil.chown(folder, owner)

        def run(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            done = subprocess.run(command, cwd=folder, user=owner, capture_output=True, text=True, timeout=120)
            assert done.returncode == 0, done.stdout + done.stderr

        password = Path(folder, "password")
        password.write_text(PASSWORD)
        password.chmod(0o644)
        run(
            "initdb",
            "-U",
            USER,
            "--pwfile=password",
            "--auth=scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )
        port = free_port()
        # A zone other than UTC shows up any reliance on the server's.
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c timezone=America/Los_Angeles"
        run("pg_ctl", "start", "--wait", "--log=server.log", "-o", options)
        try:
            yield Postgres(port)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
