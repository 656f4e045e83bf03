"""The command line in a forked process, with its waits and thresholds scaled down to a test's size."""

import os
import sys
import tempfile

from freshgraph.api import project  # noqa: F401
from freshgraph.cli import main
from freshgraph.targets import bulk_loader, endpoint, neptune


def run(environment, log, root, *arguments):
    os.environ.update(environment, FRESHGRAPH_LEASE_SECONDS="0.8")
    tempfile.tempdir = str(log.parent)
    neptune.BULK_QUADS, neptune.PART_BYTES, bulk_loader.POLL_SECONDS, endpoint.FIRST_PAUSE = 15, 1, 0.2, 0.01
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), stream)
    sys.argv = ["freshgraph", "--project", str(root), *arguments]
    main()
