"""An Oxigraph server that can be stopped, and started again at the same address."""

from contextlib import ExitStack

import httpx
import pyoxigraph as ox

from tests.support.postgres import free_port
from tests.support.stores import oxigraph_server
from tests.support.workspace import META


class Store:
    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.port, self._server = folder, free_port(), ExitStack()

    def start(self):
        self.url = self._server.enter_context(oxigraph_server(self.folder, self.port))

    def stop(self):
        self._server.close()

    def quads(self):
        """Everything but the generation marker, read without freshgraph."""
        dump = self._send("GET", "store", headers={"Accept": "application/n-quads"})
        everything = ox.parse(dump.content, ox.RdfFormat.N_QUADS)
        return {quad for quad in everything if quad.subject != quad.graph_name or quad.subject.value != META}

    def update(self, sparql):
        self._send("POST", "update", data={"update": sparql})

    def _send(self, method, path, **options):
        return httpx.request(method, f"{self.url}/{path}", trust_env=False, timeout=300, **options).raise_for_status()
