"""What a user installs, in a new environment and a folder outside the checkout. Dependencies are not pinned there."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from demo.instance import CHECKOUT
from tests.support.airflow import running_airflow
from tests.support.browser import logged_in

UV = Path(sys.executable).with_name("uv")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(UV, "build", "--out-dir", folder, CHECKOUT, cwd=folder)
    return next(folder.glob("*.whl"))


def last_commit(_folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.thorough
@pytest.mark.parametrize("package", [wheel, last_commit])
def test_it_runs_the_commands_the_dags_and_the_pages(package, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    programs, project = tmp_path / "venv/bin", tmp_path / "my graph"
    run(UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run(UV, "pip", "install", "--compile-bytecode", "--python", "venv", package(tmp_path), cwd=tmp_path)
    where = run(programs / "python", "-c", "import freshgraph; print(freshgraph.__file__)", cwd=tmp_path)
    assert where.startswith(os.fspath(tmp_path))

    def freshgraph(*arguments):
        return json.loads(run(programs / "freshgraph", *arguments, "--json", cwd=project))

    run(programs / "freshgraph", "init", project, cwd=tmp_path)
    assert freshgraph("refresh")["sources"]["companies"]["changed"] == 2
    with (project / "data/companies.csv").open("a") as rows:
        rows.write("3,Example Ventures,2024-01-05,1\n")
    assert freshgraph("reconcile")["sources"]["companies"]["missing_in_graph"] == 1

    # The stubs find the project by themselves.
    folders = {"dags": project / "dags", "plugins": project / "plugins", "env": {"FRESHGRAPH_PROJECT": ""}}
    with running_airflow(tmp_path / "airflow", project, python=programs / "python", **folders) as airflow:

        def succeeded(name):
            return any(each["state"] == "success" for each in airflow.runs() if each["dag_id"] == f"freshgraph_{name}")

        airflow.wait_for(lambda: succeeded("companies"), "the source's DAG to run", seconds=300)
        for name in ("reconcile", "maintenance"):
            airflow.trigger(f"freshgraph_{name}")
        airflow.wait_for(lambda: all(map(succeeded, ["reconcile", "maintenance", "health"])), "the rest", seconds=300)
        assert "freshgraph" in {each["package_name"] for each in airflow.call("GET", "providers")["providers"]}
        assert airflow.call("GET", "plugins/importErrors")["import_errors"] == []
        with logged_in(airflow.instance) as page:
            page.get_by_role("link", name="freshgraph", exact=True).click()
            overview = page.frame_locator("iframe[title=freshgraph]")
            expect(overview.get_by_role("link", name="companies").first).to_be_visible(timeout=60_000)
            page.goto("/freshgraph/entities?q=ventures")
            expect(page.get_by_text("Example Ventures")).to_be_visible()
    assert set(freshgraph("status")["sources"]["companies"]["counts"].values()) == {0}
