"""A project folder to test in, used the way a person uses one."""

import json
import subprocess
import sys
from pathlib import Path

import pyoxigraph
import yaml

import freshgraph

BASE = "https://kg.test/"
SCHEMA = "https://schema.org/"
CURRENT = f"{BASE}graph/current"
META = f"{BASE}graph/meta"


class Workspace:
    def __init__(self, root):
        self.root = Path(root)
        self.settings()

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def settings(self, **settings):
        self.write("freshgraph.yaml", yaml.safe_dump({"base": BASE, **settings}))

    def mapping(self, name="crm", **overrides):
        """By default: daily CSV snapshots in data/NAME/, keyed by `id`, with a `name`."""
        mapping = {
            "source_name": name,
            "primary_key": "id",
            "extract": {"path": f"data/{name}/{{ds}}.csv"},
            "predicate_mapping": {"name": "schema:name"},
            **overrides,
        }
        return self.write(f"mappings/{name}.yaml", yaml.safe_dump(mapping, sort_keys=False))

    @property
    def project(self):
        return freshgraph.Project(self.root)

    def snapshot(self, day, content, name="crm"):
        """Write one day's file and refresh that day."""
        self.write(f"data/{name}/{day}.csv", content)
        return self.project.refresh([name], date=day)

    def cli(self, *arguments, **options):
        command = [sys.executable, "-m", "freshgraph", "--project", self.root, *arguments]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, **options)

    def cli_json(self, *arguments):
        done = self.cli(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def quads(self, store="state/graph"):
        """Everything in the store but its generation marker, read without freshgraph."""
        everything = pyoxigraph.Store.read_only(str(self.root / store))
        return {quad for quad in everything if quad.subject != quad.graph_name or quad.subject.value != META}

    def values(self, predicate="name", graph=CURRENT):
        """The sorted values of one schema.org predicate in one graph."""
        wanted = (SCHEMA + predicate, graph)
        return sorted(q.object.value for q in self.quads() if (q.predicate.value, q.graph_name.value) == wanted)


def dated(day, source="crm"):
    return f"{BASE}graph/source/{source}/{day}"
