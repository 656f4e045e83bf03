import posixpath
import sqlite3
from contextlib import closing

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.support.postgres import postgres  # noqa: F401


@pytest.fixture
def database(postgres, monkeypatch):  # noqa: F811
    """Runs statements as the owner. The connection `db` may read only what is granted to `reader`."""
    postgres.run(
        """DROP SCHEMA IF EXISTS shop CASCADE; CREATE SCHEMA shop; DROP ROLE IF EXISTS reader;
        CREATE ROLE reader LOGIN PASSWORD 'dummy-password'; GRANT USAGE ON SCHEMA shop TO reader;
        ALTER DEFAULT PRIVILEGES IN SCHEMA shop GRANT SELECT ON TABLES TO reader"""
    )
    monkeypatch.setenv("AIRFLOW_CONN_DB", f"postgresql://reader:dummy-password@127.0.0.1:{postgres.port}/postgres")
    return postgres.run


@pytest.fixture
def sqlite(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DB", f"sqlite:///{tmp_path}/a.db")
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        yield connection.executescript


@pytest.fixture
def bundle(ws):
    """Publishes, checks the bundle by OKF's rules with a Markdown parser, and gives its files' texts."""

    def publish(**options):
        publish.result = ws.project.catalog(out=ws.root / "bundle", **options)
        return read_bundle(ws.root / "bundle")

    return publish


def front(text):
    return yaml.safe_load(text.split("---\n")[1])


def source(ws, name="crm", table="shop.t0", **catalog):
    ws.mapping(name, entity="thing", extract={"conn_id": "db", "table": table}, catalog=catalog)


def naming(word, files):
    return [path for path, text in files.items() if word in path + text]


def read_bundle(folder):
    files = {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*.md")}
    for path, text in files.items():
        front, _, body = (
            text.removeprefix("---\n").partition("\n---\n") if text.startswith("---\n") else ("{}", "", text)
        )
        if not path.endswith("index.md"):
            assert yaml.load(front, yaml.CSafeLoader)["type"]
        for token in (child for each in MarkdownIt().enable("table").parse(body) for child in each.children or ()):
            assert token.type not in ("html_inline", "image")
            if token.type == "link_open":
                target = posixpath.normpath(posixpath.join(posixpath.dirname(path), token.attrs["href"]))
                assert target in files or f"{target}/index.md" in files, (path, target)
    return files
