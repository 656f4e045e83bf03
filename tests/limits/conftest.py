import shutil

import pytest

from tests.promises.helpers import DAY1, table
from tests.support.workspace import Workspace


@pytest.fixture(scope="session")
def loaded_once(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("loaded"))
    ws.mapping(extract={"path": "data/crm/{ds}.*"})
    ws.snapshot(DAY1, table("1,Ada", "2,Bo"))
    return ws.root


@pytest.fixture
def loaded(ws, loaded_once):
    """A project with something to lose. Its source reads a day's file in any format."""
    shutil.copytree(loaded_once, ws.root, dirs_exist_ok=True)
    return ws
