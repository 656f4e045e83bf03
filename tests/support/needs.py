import os

import pytest


def need(present, what):
    """Skip on a machine that lacks something, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
