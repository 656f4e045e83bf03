"""The compose file and the Dockerfile, as far as reading them can tell."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from deploy.compose.make_env import fill
from freshgraph.config.project import load_project

CHECKOUT = Path(__file__).parents[2]
TEXT = (CHECKOUT / "docker-compose.yaml").read_text()
SERVICES = yaml.safe_load(TEXT)["services"]
COPIES = [line.split()[1:] for line in (CHECKOUT / "Dockerfile").read_text().splitlines() if line.startswith("COPY ")]
REQUIRED = r"\$\{(\w+):\?[^}]+\}"


def read_env(file):
    return dict(line.split("=", 1) for line in file.read_text().splitlines())


@pytest.fixture
def project(tmp_path):
    for *folders, destination in COPIES:
        if destination == "include":
            shutil.copytree(CHECKOUT / folders[0], tmp_path, dirs_exist_ok=True, ignore=lambda *_: ["data", "state"])
    return load_project(tmp_path)


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)
    assert not any("network_mode" in service for service in SERVICES.values())


def test_no_secret_is_written_out_or_has_a_default():
    for service in SERVICES.values():
        for name, value in service.get("environment", {}).items():
            if re.search("(SECRET|KEY|KEY_ID|PASSWORD)$", name):
                assert re.fullmatch(REQUIRED, value), name
    for password in re.findall(r'"password": "(.*?)"', TEXT) + re.findall(r"://\w+:(.*)@", TEXT):
        assert re.fullmatch(REQUIRED, password)
    assert all(name.endswith("_PORT") for name in re.findall(r"\$\{(\w+)(?:\}|:?-)", TEXT))


def test_make_env_writes_each_required_secret_afresh_and_privately(tmp_path):
    fill(one := tmp_path / "one")
    fill(other := tmp_path / "other")
    assert set(read_env(one)) == set(re.findall(REQUIRED, TEXT))
    assert set(read_env(one).values()).isdisjoint(read_env(other).values())
    assert one.stat().st_mode & 0o077 == 0


def test_make_env_keeps_what_is_there(tmp_path):
    (file := tmp_path / ".env").write_text("AIRFLOW_PORT=9000\nPOSTGRES_PASSWORD=mine")
    fill(file)
    first = read_env(file)
    fill(file)
    assert read_env(file) == first
    assert (first["AIRFLOW_PORT"], first["POSTGRES_PASSWORD"]) == ("9000", "mine")


def test_the_build_context_has_all_that_is_copied():
    patterns = (CHECKOUT / ".dockerignore").read_text().splitlines()
    admitted = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    assert "*" in patterns
    for source in (source for *sources, _ in COPIES for source in sources):
        assert (CHECKOUT / source).exists()
        assert any(Path(source).is_relative_to(each) for each in admitted), source


def test_the_project_is_the_example(project):
    example = load_project(CHECKOUT / "include")
    assert not project.problems
    assert set(project.mappings) == set(example.mappings)
    for name, document in example.documents.items():
        assert project.documents[name].value | {"extract": None} == document.value | {"extract": None}
    differing = {"ledger", "ledger_conn_id", "ledger_cache", "targets"}
    assert project.settings.model_dump(exclude=differing) == example.settings.model_dump(exclude=differing)


def test_the_project_names_services_and_connections_that_exist(project):
    environment, (_, target) = SERVICES["scheduler"]["environment"], project.target(None)
    used = {project.settings.ledger_conn_id, *(each.extract.conn_id for each in project.mappings.values())} - {None}
    connections = {name: json.loads(environment[f"AIRFLOW_CONN_{name.upper()}"]) for name in used}
    assert project.settings.ledger.startswith("s3://") and target.type == "sparql"
    for url in map(urlsplit, (target.url, target.update_url, connections["s3"]["extra"]["endpoint_url"])):
        assert SERVICES[url.hostname]["ports"][0].endswith(f":{url.port}")
