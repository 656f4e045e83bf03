import pytest


@pytest.fixture
def dags(ws):
    """Parses the workspace. Airflow is imported only now, once its home is a temporary folder."""
    from freshgraph.airflow.dags import build_dags

    return lambda **options: build_dags(ws.root, **options)
