"""A private Airflow in one folder: SQLite, generated secrets, and nothing but loopback."""

import base64
import json
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
HOST = "127.0.0.1"


class AirflowFailure(Exception):
    """Airflow did not do what it was asked. The message says where its log is."""


def free_port(preferred: int = 0) -> int:
    try:
        listener = socket.create_server((HOST, preferred))
    except OSError:
        listener = socket.create_server((HOST, 0))
    with listener:
        return listener.getsockname()[1]


@dataclass
class Instance:
    """The settings and database. `demo.servers` and `demo.runner` are the two ways to run it."""

    home: Path
    project: Path
    dags: Path = CHECKOUT / "dags"
    plugins: Path = CHECKOUT / "plugins"
    python: str = sys.executable
    port: int = field(default_factory=free_port)
    users: Mapping[str, str] = field(default_factory=lambda: {"admin": "admin"})
    """The role of each login."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Connections and further settings, which win over those below."""

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @cached_property
    def passwords(self) -> dict[str, str]:
        return self._kept("passwords.json", {user: secrets.token_urlsafe(12) for user in self.users})

    @cached_property
    def environment(self) -> dict[str, str]:
        keys = {
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_urlsafe(64),
            "AIRFLOW__API__SECRET_KEY": secrets.token_urlsafe(32),
            "AIRFLOW__CORE__FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
        }
        logins = ",".join(f"{user}:{self.users[user]}" for user in self.passwords if user in self.users)
        return {
            # Settings meant for another Airflow could point this one at a real database.
            **{name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")},
            **self._kept("keys.json", keys),
            "FRESHGRAPH_PROJECT": str(self.project),
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API__HOST": HOST,
            "AIRFLOW__API__PORT": str(self.port),
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.dags),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__PARALLELISM": "4",
            "AIRFLOW__CORE__PLUGINS_FOLDER": str(self.plugins),
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.home / "passwords.json"),
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": logins,
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.home / 'airflow.db'}?timeout=30",
            "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "false",
            # A laptop that starts four tasks at once can miss the default of five seconds.
            "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "30",
            "DO_NOT_TRACK": "1",
            "SCARF_ANALYTICS": "false",
            # Tasks reach the API server over HTTP, which a proxy would divert.
            "no_proxy": ",".join(filter(None, [HOST, os.environ.get("no_proxy", os.environ.get("NO_PROXY"))])),
            **self.env,
        }

    def log(self, name: str) -> Path:
        (self.home / "logs").mkdir(parents=True, exist_ok=True)
        return self.home / "logs" / f"{name}.log"

    def failure(self, what: str, log: str) -> AirflowFailure:
        ending = "\n".join(self.log(log).read_text(errors="replace").splitlines()[-25:])
        return AirflowFailure(f"{what}. The end of {self.log(log)}:\n{ending}")

    def spawn(self, command: str, *arguments: str) -> subprocess.Popen[bytes]:
        """Start an `airflow` command in its own process group, so that Ctrl-C reaches only the caller."""
        with self.log(command).open("wb") as log:
            return subprocess.Popen(
                [self.python, "-m", "airflow", command, *arguments],
                env=self.environment,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def migrate(self) -> None:
        """Create or upgrade the database, unless this release of Airflow already has."""
        done = self.home / f"migrated-{version('apache-airflow')}"
        if done.exists() and (self.home / "airflow.db").exists():
            return
        with self.spawn("db", "migrate") as migration:
            if migration.wait():
                raise self.failure("Airflow could not set up its database", "db")
        done.touch()

    def _kept(self, name: str, fresh: dict[str, str]) -> dict[str, str]:
        """Secrets last from run to run, in a file that only their owner can read."""
        path = self.home / name
        self.home.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
        kept = fresh | json.loads(path.read_text() or "{}")
        path.write_text(json.dumps(kept))
        return kept
