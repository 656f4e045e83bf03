"""Airflow's long-running components. `airflow standalone` would open log servers on every interface."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Self

import httpx

from demo.instance import AirflowFailure, Instance

WORKERS = {
    "dag-processor": (),
    "scheduler": ("--skip-serve-logs",),
    "triggerer": ("--skip-serve-logs",),
}


class Servers:
    """Entering starts the components and waits until all are healthy. Leaving stops them."""

    def __init__(self, instance: Instance, workers: Iterable[str] = WORKERS) -> None:
        self.instance = instance
        self.workers = list(workers)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        try:
            self.instance.migrate()
            self.processes["api-server"] = self.instance.spawn("api-server")
            for name in sorted(self.workers, key=lambda name: name == "scheduler"):
                if name == "scheduler":
                    # A task that starts before the API server answers fails for good.
                    self.wait_for(lambda: self._healthy(["metadatabase"]), "the API server to answer")
                self.processes[name] = self.instance.spawn(name, *WORKERS[name])
            self.wait_for(lambda: self._healthy(["metadatabase", *self.workers]), "every component to be healthy")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_error: object) -> None:
        try:
            # The API server goes last, so that running tasks can still report.
            _stop([process for name, process in self.processes.items() if name != "api-server"])
            _stop(list(self.processes.values()))
        finally:
            for process in self.processes.values():
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def check(self) -> None:
        for name, process in self.processes.items():
            if process.poll() is not None:
                raise self.instance.failure(f"Airflow's {name} has stopped", name)

    def wait_for[T](self, condition: Callable[[], T], what: str, seconds: float = 180) -> T:
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            self.check()
            if time.monotonic() > deadline:
                raise AirflowFailure(f"Waited {seconds} s for {what}. See {self.instance.home / 'logs'}.")
            time.sleep(0.5)
        return result

    def _healthy(self, components: Iterable[str]) -> bool:
        try:
            health = httpx.get(f"{self.instance.url}/api/v2/monitor/health", trust_env=False).json()
        except httpx.TransportError, ValueError:
            return False
        return all(health.get(name.replace("-", "_"), {}).get("status") == "healthy" for name in components)


def _stop(processes: list[subprocess.Popen[bytes]], seconds: float = 15) -> None:
    deadline = time.monotonic() + seconds
    for process in processes:
        process.terminate()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
