"""Workers on an S3 ledger and the Neptune stand-in, with random faults. FRESHGRAPH_FAULT_RUNS sets how many runs."""

import io
import multiprocessing
import os
import random
import signal
import sys
import threading
from collections import Counter

import pyoxigraph as ox
import pytest

from tests.promises.helpers import DAY1, DAY2, DAY3, sibling, table
from tests.support import worker
from tests.support.s3 import SECRET, TOKEN

FIRST, RUNS = int(os.environ.get("FRESHGRAPH_FAULT_SEED", 1)), int(os.environ.get("FRESHGRAPH_FAULT_RUNS", 1))
ANYWHERE = ["kill", "kill_after", "stall", "wipe", "error", "throttle", "lost_reply"]
OF_NEPTUNE = [*ANYWHERE, "conflict", "timeout", "error_page", "late_error"]
OF_LOADS = ["LOAD_FAILED", "LOAD_DATA_DEADLOCK", "LOAD_S3_READ_ERROR", "hidden_errors", "short"]


class Chaos:
    """Each request may meet a fault, until a few have."""

    def __init__(self, seed, neptune, s3):
        self.random, self.neptune, self.met = random.Random(seed), neptune, Counter()
        self.left, self.worker, self.stalled, self.turn = 0, None, [], threading.Lock()
        s3.fault = lambda *_: self.strike(ANYWHERE, 0.012)
        neptune.fault = lambda *_: self.strike(OF_NEPTUNE, 0.06)
        neptune.loader.outcome = lambda _job: self.strike(OF_LOADS, 0.3)

    def strike(self, faults, chance):
        with self.turn:
            if self.left <= 0 or self.random.random() > chance:
                return None
            self.left -= 1
            self.met[fault := self.random.choice(faults)] += 1
        if fault == "wipe":
            self.neptune.store.clear()
        elif fault == "stall" and self.worker.is_alive():
            os.kill(self.worker.pid, signal.SIGSTOP)
            self.stalled.append(self.worker)
        elif fault.startswith("kill"):
            self.worker.kill()
        return {"kill": "error", "kill_after": None, "wipe": None, "stall": None}.get(fault, fault)

    def run(self, ws, log, *arguments):
        """Whether it succeeded. A stalled worker wakes once the next has been at work for a while."""
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.support.worker", "airflow.providers.amazon.aws.hooks.base_aws"])
        waking, self.stalled = self.stalled, []
        self.worker = context.Process(target=worker.run, args=(dict(os.environ), log, ws.root, *arguments))
        self.worker.start()
        self.worker.join(self.random.uniform(2, 4))
        for stalled in filter(lambda each: each.is_alive(), waking):
            os.kill(stalled.pid, signal.SIGCONT)
        while self.worker not in self.stalled and self.worker.is_alive():
            self.worker.join(0.05)
        for stalled in waking:
            stalled.join()
        return self.worker.exitcode == 0


@pytest.mark.parametrize("seed", range(FIRST, FIRST + RUNS))
@pytest.mark.thorough
def test_every_run_ends_equal_to_a_clean_one_and_tells_no_secret(ws, s3, bucket, neptune, seed, tmp_path):
    ws.settings(**s3.ledger(bucket), targets={"graph": neptune.settings(bucket) | {"max_update_quads": 25}})
    ws.mapping(guards={"max_withdrawn": 1})
    clean, chaos, rows, log = sibling(ws, "clean"), Chaos(seed, neptune, s3), random.Random(seed), tmp_path / "log"
    clean.settings(targets={})

    for day in rows.sample([DAY1, DAY2, DAY3], 3):
        content = table(*(f"{key},{rows.choice('ab')}" for key in rows.sample(range(40), 32)))
        clean.snapshot(day, content)
        ws.write(f"data/crm/{day}.csv", content)
        chaos.left = 3
        assert any(chaos.run(ws, log, "refresh", "--date", day) for _try in range(8)), log.read_text()
    chaos.left = 0
    assert chaos.run(ws, log, "refresh", "--date", day), log.read_text()

    print(seed, dict(chaos.met), file=sys.stderr)
    clean.project.export(expected := io.BytesIO())
    assert neptune.quads() == set(ox.parse(expected.getvalue(), ox.RdfFormat.N_QUADS))
    assert s3.keys(bucket, "staging") == s3.keys(bucket, "ledger/bulk") == []
    assert "Traceback" not in log.read_text()
    everything = log.read_bytes() + b"".join(s3.read(bucket, key) for key in s3.keys(bucket))
    assert SECRET.encode() not in everything and TOKEN.encode() not in everything
