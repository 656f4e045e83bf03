"""`python -m tests.formats.keep` stores the story's project under today's format. A released format's file stays."""

import json
import os
import shutil
import tarfile
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import pyoxigraph
import time_machine

from freshgraph.ledger.manifest import FORMAT
from tests.formats import story
from tests.formats.answers import answers
from tests.support.traces import traces_in
from tests.support.workspace import Workspace


def keep(archive):
    os.environ["LOGNAME"] = "steward"
    with tempfile.TemporaryDirectory() as folder, time_machine.travel(datetime(2024, 3, 10, tzinfo=UTC)) as clock:
        ws = Workspace(folder)
        story.play(ws, clock)
        ws.write("answers.json", json.dumps(answers(ws.project), indent=1))
        # Oxigraph's own files are its own promise. What freshgraph put there is ours.
        store = pyoxigraph.Store.read_only(str(ws.root / "state/graph"))
        store.dump(ws.root / "store.nq", pyoxigraph.RdfFormat.N_QUADS)
        for made_again in ("state/graph", "model"):
            shutil.rmtree(ws.root / made_again)
        assert not traces_in(ws.root, folder), "The ledger names a path of this machine."
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(folder, ".", filter=lambda file: file.replace(uid=0, gid=0, uname="", gname="", deep=False))


if __name__ == "__main__":
    keep(Path(__file__).with_name(f"format-{FORMAT}.tar.xz"))
