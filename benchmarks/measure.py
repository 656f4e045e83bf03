"""Whole commands, timed from outside, and the table that reports them."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_gb: float
    stdout: str


def measure(*command: object) -> Measurement:
    os.sync()  # The last command's unwritten pages must not slow this one.
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = status
        stdout.seek(0)
        stderr.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{stderr.read()}")
        return Measurement(seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6), stdout.read())


def freshgraph(*arguments: object) -> Measurement:
    return measure(sys.executable, "-m", "freshgraph", *arguments)


def median(runs: list[Measurement]) -> Measurement:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


class Report:
    def __init__(self) -> None:
        self.missed: list[str] = []
        print(f"{'':44}{'freshgraph':>11}{'peak':>9}{'peer':>10}{'ratio':>8}  target", flush=True)

    def row(
        self, title: str, ours: Measurement, peer: float | None = None, ratio: float = 0, memory_gb: float = 0
    ) -> None:
        targets = {f"{ratio:g}x": peer / ours.seconds >= ratio} if peer and ratio else {}
        targets |= {f"under {memory_gb:g} GB": ours.peak_gb < memory_gb} if memory_gb else {}
        beside = f"{peer:9.2f}s{peer / ours.seconds:7.1f}x" if peer else " " * 18
        verdict = self._verdict(title, targets)
        print(f"{title:44}{ours.seconds:10.2f}s{ours.peak_gb:6.2f} GB{beside}  {verdict}", flush=True)

    def check(self, title: str, claim: str, holds: bool) -> None:
        print(f"{title:82}  {self._verdict(title, {claim: holds})}", flush=True)

    def _verdict(self, title: str, targets: dict[str, bool]) -> str:
        self.missed += [f"{title}: {target}" for target, met in targets.items() if not met]
        return ", ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets.items())
