"""Sends SIGKILL to running tasks of the soak's own scheduler."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.soak.scheduler import TRY_COLUMNS, Try

LONGEST_DELAY = {"extract": 0.3, "quadify": 0.8, "load_graph": 0.4, "erase": 1.5}
"""In seconds, from when a task is first seen at work."""

# A task that has failed often keeps its last retries.
_RUNNING = f"SELECT pid, {TRY_COLUMNS} FROM task_instance WHERE state = 'running' AND try_number < 4"


class Killer:
    def __init__(self, scheduler, seed):
        self.scheduler, self.random = scheduler, random.Random(seed)
        self.killed = []

    @contextmanager
    def killing(self, victims):
        """One task for each (DAG id, task id), as far as they can be caught while the block lasts."""
        over = threading.Event()
        with ThreadPoolExecutor(1) as thread:
            done = thread.submit(self._hunt, list(victims), over)
            try:
                yield
            finally:
                over.set()
            done.result()

    def _hunt(self, victims, over):
        due = {}
        while victims and not over.wait(0.1):
            for pid, *columns in self.scheduler.rows(_RUNNING):
                attempt = Try(*columns)
                if (victim := (attempt.dag_id, attempt.task_id)) in victims and _is_at_work(pid, attempt.task_id):
                    delay = self.random.uniform(0, LONGEST_DELAY[attempt.task_id])
                    if due.setdefault(attempt, time.monotonic() + delay) <= time.monotonic():
                        with suppress(psutil.NoSuchProcess):
                            if self._kill(psutil.Process(pid), attempt):
                                victims.remove(victim)

    def _kill(self, process, attempt):
        if self.scheduler.processes["scheduler"].pid not in [parent.pid for parent in process.parents()]:
            return False
        # Stopped first, so that it cannot finish between the look and the kill.
        process.suspend()
        if not _is_at_work(process.pid, attempt.task_id):
            process.resume()
            return False
        process.kill()
        self.killed.append(attempt)
        return True


def _is_at_work(pid, task_id):
    """So that the kill does not fall in a task's imports, or in its wait for a turn."""
    held = (line.split() for line in Path("/proc/locks").read_text().splitlines() if "->" not in line)
    locks = sum(fields[4] == str(pid) for fields in held)
    # The first is on its scratch folder, and the second is its turn, which an extract does not need.
    return locks >= (1 if task_id == "extract" else 2)
