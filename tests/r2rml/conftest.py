import pytest

from tests.support.postgres import postgres  # noqa: F401


@pytest.fixture
def database(postgres, monkeypatch):  # noqa: F811
    """Runs statements in an empty schema, behind the connection `db`."""
    monkeypatch.setenv("AIRFLOW_CONN_DB", postgres.uri)
    postgres.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgres.run
