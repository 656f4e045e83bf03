"""The ladder on a small local model, behind `transformers serve`. It needs `make models`, and fetches it once."""

import json
import sqlite3
import subprocess
import sys

import httpx
import pytest
import tenacity

from tests.support.postgres import free_port

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TABLES = {"customers": "id, name, email", "orders": "id, customer_id, total, placed_at", "invoices": "id, name, due"}


@pytest.fixture
def served(monkeypatch):
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = [
        sys.executable,
        "-m",
        "transformers.cli.transformers",
        "serve",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    with subprocess.Popen([*command, "--default-seed", "1", "--dtype", "float32"]) as server:
        try:
            tenacity.Retrying(wait=tenacity.wait_fixed(1), stop=tenacity.stop_after_delay(240))(
                httpx.get, f"{address}/health"
            )
            monkeypatch.setenv("AIRFLOW_CONN_LLM", json.dumps({"conn_type": "http", "host": f"{address}/v1"}))
            yield
        finally:
            server.kill()


@pytest.mark.thorough
def test_a_real_draft_is_reviewed_and_published(ws, bundle, served, monkeypatch):
    with sqlite3.connect(ws.root / "db") as database:
        database.executescript(";".join(f"CREATE TABLE {name} ({columns})" for name, columns in TABLES.items()))
    monkeypatch.setenv("AIRFLOW_CONN_DB", f"sqlite:///{ws.root}/db")
    ws.settings(catalog={"describe": {"conn_id": "llm", "model": MODEL}})
    ws.mapping(extract={"conn_id": "db", "table": "customers"}, catalog={"include": "*"})
    bundle()
    assert bundle.result.failed == []
    draft, *_ = ws.project.reviews()
    ws.project.approve(draft.id, by="ada")
    assert "human:ada" in bundle()[f"tables/crm/{draft.place}.md"]
    assert bundle.result.sources["crm"]["tokens_per_accepted_draft"] >= draft.detail["tokens"] > 0
