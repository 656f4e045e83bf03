"""Real SPARQL servers on loopback."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
from tenacity import Retrying, stop_after_delay, wait_fixed

from tests.support.needs import need
from tests.support.postgres import free_port

VIRTUOSO_PASSWORD = "s3cret-for-virtuoso"
VIRTUOSO_MAX_ROWS = 300

_VIRTUOSO_INI = """
[Database]
DatabaseFile = graph.db
[TempDatabase]
DatabaseFile = temp.db
[Parameters]
ServerPort = 127.0.0.1:{sql_port}
DisableUnixSocket = 1
[HTTPServer]
ServerPort = 127.0.0.1:{port}
ServerThreads = 20
[SPARQL]
ResultSetMaxRows = {rows}
"""
# Debian's build of 7.2.5 fails inserts into these column-wise indexes ("out of seg data").
_ROW_WISE = """
DROP INDEX RDF_QUAD_SP; DROP INDEX RDF_QUAD_OP; DROP INDEX RDF_QUAD_GS; DROP INDEX RDF_QUAD_POGS;
CREATE DISTINCT NO PRIMARY KEY REF NOT COLUMN INDEX RDF_QUAD_SP ON DB.DBA.RDF_QUAD (S, P);
CREATE DISTINCT NO PRIMARY KEY REF NOT COLUMN INDEX RDF_QUAD_OP ON DB.DBA.RDF_QUAD (O, P);
CREATE DISTINCT NO PRIMARY KEY REF NOT COLUMN INDEX RDF_QUAD_GS ON DB.DBA.RDF_QUAD (G, S);
CREATE NOT COLUMN INDEX RDF_QUAD_POGS ON DB.DBA.RDF_QUAD (P, O, G, S);
"""


@contextmanager
def _serving(command, folder, url):
    with (folder / "server.log").open("wb") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        Retrying(stop=stop_after_delay(120), wait=wait_fixed(0.1), reraise=True)(httpx.get, url, trust_env=False)
        yield
    finally:
        server.kill()
        server.wait()


@contextmanager
def oxigraph_server(folder, port=None):
    url = f"http://127.0.0.1:{(port := port or free_port())}"
    command = [
        Path(sys.executable).with_name("oxigraph"),
        "serve",
        "--location",
        "store",
        "--bind",
        f"127.0.0.1:{port}",
    ]
    with _serving(command, folder, url):
        yield url


@contextmanager
def virtuoso_server(folder):
    need(shutil.which("virtuoso-t"), "Virtuoso (Debian's virtuoso-opensource-7-bin)")
    url, sql_port = f"http://127.0.0.1:{(port := free_port())}", free_port()
    (folder / "virtuoso.ini").write_text(_VIRTUOSO_INI.format(port=port, sql_port=sql_port, rows=VIRTUOSO_MAX_ROWS))
    with _serving(["virtuoso-t", "-f", "-c", "virtuoso.ini"], folder, url):
        setup = f"{_ROW_WISE} USER_SET_PASSWORD('dba', '{VIRTUOSO_PASSWORD}');\n".replace("; ", ";\n")
        done = subprocess.run(["isql-vt", f"127.0.0.1:{sql_port}"], input=setup, capture_output=True, text=True)
        assert "Error" not in done.stdout + done.stderr, done.stdout + done.stderr
        yield url
