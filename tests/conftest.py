import os
from pathlib import Path

import pytest

# Nothing a test starts may reach a cloud metadata address or send telemetry.
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_EC2_METADATA_DISABLED="true",
    SNOWFLAKE_DISABLE_PLATFORM_DETECTION="true",
    SCARF_ANALYTICS="false",
    DO_NOT_TRACK="1",
)
os.environ.pop("FRESHGRAPH_PROJECT", None)

from tests.support.needs import THOROUGH, need
from tests.support.workspace import Workspace

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_configure(config):
    config.addinivalue_line("markers", "thorough: too slow for `make test`; `make test-all` runs it")


def pytest_collection_modifyitems(config, items):
    """The slowest files go first, so that no worker is left alone with one at the end."""
    if not THOROUGH:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("thorough")])
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/test_real_data", "tests/airflow/", "tests/spark/")))


@pytest.fixture(scope="session", autouse=True)
def airflow_home(tmp_path_factory):
    """Importing Airflow writes to its home, which must not be the developer's."""
    os.environ["AIRFLOW_HOME"] = str(tmp_path_factory.mktemp("airflow"))


@pytest.fixture(scope="session")
def shared_data():
    need(SHARED_DATA.is_dir(), "the data folder ../shared/data")
    return SHARED_DATA


@pytest.fixture
def ws(tmp_path):
    return Workspace(tmp_path / "project")


@pytest.fixture
def s3(monkeypatch):
    """With the connection `aws_test` defined."""
    from tests.support.s3 import s3_server

    with s3_server() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def bucket(s3):
    return s3.new_bucket()


@pytest.fixture
def neptune(s3):
    from tests.support.neptune import neptune_stand_in

    with neptune_stand_in(s3) as stand_in:
        yield stand_in
