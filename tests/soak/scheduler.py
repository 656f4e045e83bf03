"""Starts runs by REST, and watches them in Airflow's database, which costs the API server nothing."""

from typing import NamedTuple

from tests.soak.project import SCHEDULES

PATIENCE = 1200


class Try(NamedTuple):
    dag_id: str
    run_id: str
    task_id: str
    map_index: int
    number: int


TRY_COLUMNS = "dag_id, run_id, task_id, region_index, try_number"


class Scheduler:
    def __init__(self, airflow, database):
        self.airflow, self.database = airflow, database
        self.processes = airflow.servers.processes
        wanted = {f"freshgraph_{name}" for name in (*SCHEDULES, "catalog", "erase", "maintenance", "reconcile")}
        self.wait_for(lambda: wanted <= airflow.dag_ids(), "the DAGs to be parsed")

    def rows(self, query, *parameters):
        return self.database.execute(query, parameters or None).fetchall()

    def wait_for(self, condition, what):
        return self.airflow.wait_for(condition, what, PATIENCE)

    def trigger(self, name, **conf):
        return self.airflow.trigger(f"freshgraph_{name}", **conf)

    def backfill(self, source, first, last, *, backwards):
        dates = {"from_date": f"{first}T00:00:00Z", "to_date": f"{last}T23:59:59Z"}
        options = {"run_backwards": backwards, "max_active_runs": 4, "reprocess_behavior": "completed"}
        self.airflow.call("POST", "backfills", {"dag_id": f"freshgraph_{source}", **dates, **options})

    def settle(self):
        """Waits for every run. Only the health check may fail: it does not retry a load."""

        def ended():
            runs = self.rows("SELECT dag_id, run_id, state FROM dag_run WHERE state <> 'success'")
            failed = [run for run in runs if run[2] == "failed" and run[0] != "freshgraph_health"]
            assert not failed, f"{failed} failed. See {self.airflow.instance.home / 'logs'}."
            return all(state == "failed" for _, _, state in runs)

        self.wait_for(ended, "every run to end")
        # A DAG has one backfill at a time, and Airflow takes up to half a minute to see that one is over.
        for (backfill,) in self.rows("SELECT id FROM backfill WHERE completed_at IS NULL"):
            self.airflow.http.put(f"/api/v2/backfills/{backfill}/cancel")

    def sweep(self):
        """The counts of each source."""
        run_id = self.trigger("reconcile")
        self.settle()
        events = self.airflow.asset_events("freshgraph_reconcile")
        return {e["extra"]["source"]: e["extra"]["targets"]["graph"] for e in events if e["source_run_id"] == run_id}

    def tries(self, state):
        return {Try(*row) for row in self.rows(f"SELECT {TRY_COLUMNS} FROM task_instance WHERE state = %s", state)}

    def log(self, attempt):
        folder = self.airflow.instance.home / "logs"
        folder /= f"dag_id={attempt.dag_id}/run_id={attempt.run_id}/task_id={attempt.task_id}"
        if attempt.map_index >= 0:
            folder /= f"map_index={attempt.map_index}"
        return (folder / f"attempt={attempt.number}.log").read_text()
