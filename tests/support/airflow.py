"""A real Airflow for tests: the demo's own, with a client for its REST API."""

from contextlib import closing, contextmanager

import httpx

from demo.instance import Instance
from demo.servers import Servers

QUICK = {
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "60",
    "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.5",
}


def on_postgres(uri):
    """For tests that backfill, which Airflow 3.3's REST API fails to do on SQLite: "database is locked"."""
    return {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": uri.replace("postgresql:", "postgresql+psycopg:")}


@contextmanager
def running_airflow(home, project, *, env=None, workers=("dag-processor", "scheduler"), **settings):
    """`settings` are those of `Instance`, such as `dags`, `plugins` and `users`."""
    with Servers(Instance(home, project, env=QUICK | (env or {}), **settings), workers) as servers:
        airflow = Airflow(servers)
        with closing(airflow.http):
            yield airflow


class Airflow:
    def __init__(self, servers):
        self.servers = servers
        self.instance = servers.instance
        self.wait_for = servers.wait_for
        self.http = httpx.Client(base_url=self.instance.url, trust_env=False, timeout=60)
        login = {"username": "admin", "password": self.instance.passwords["admin"]}
        token = self.http.post("/auth/token", json=login).raise_for_status().json()["access_token"]
        self.http.headers["Authorization"] = f"Bearer {token}"

    def call(self, method, path, body=None, **query):
        def send():
            response = self.http.request(method, f"/api/v2/{path}", json=body, params=query)
            # On SQLite, Airflow asks for a retry when another component holds the write lock.
            return response.status_code != 503 and response

        response = self.wait_for(send, f"{method} {path} to be accepted")
        assert response.is_success, response.text
        return response.json()

    def dag_ids(self):
        return {dag["dag_id"] for dag in self.call("GET", "dags")["dags"]}

    def unpause(self, dag_id):
        self.call("PATCH", f"dags/{dag_id}", {"is_paused": False})

    def trigger(self, dag_id, logical_date=None, **conf):
        body = {"logical_date": logical_date, "conf": conf}
        return self.call("POST", f"dags/{dag_id}/dagRuns", body)["dag_run_id"]

    def runs(self, dag_id="~"):
        return self.call("GET", f"dags/{dag_id}/dagRuns", limit=100)["dag_runs"]

    def tasks(self, run):
        found = self.call("GET", f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances")
        return {task["task_id"]: task for task in found["task_instances"]}

    def mapped(self, run, task_id):
        """The instances of a mapped task, by label."""
        found = self.call("GET", f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances", task_id=task_id)
        return {task["rendered_map_index"]: task for task in found["task_instances"]}

    def log(self, run, task_id, attempt=1, **query):
        path = f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances/{task_id}/logs/{attempt}"
        return str(self.call("GET", path, **query)["content"])

    def asset_events(self, dag_id):
        return self.call("GET", "assets/events", source_dag_id=dag_id)["asset_events"]
