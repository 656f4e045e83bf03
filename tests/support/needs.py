import os

import pytest

THOROUGH = bool(os.environ.get("FRESHGRAPH_THOROUGH"))


def need(present, what):
    """Skip on a machine that lacks something, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
