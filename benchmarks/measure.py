"""Whole commands, timed from outside, and the table that reports them."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_gb: float
    stdout: str


# A process's peak memory starts at its parent's, so each command gets a small parent of its own.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - began} {usage.ru_maxrss}", end="")
sys.exit(bool(status))
"""


def measure(*command: object) -> Measurement:
    os.sync()  # The last command's unwritten pages must not slow this one.
    done = subprocess.run([sys.executable, "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    stdout, _, figures = done.stdout.rpartition("\n")
    seconds, peak = map(float, figures.split())
    return Measurement(seconds, peak / (1e9 if sys.platform == "darwin" else 1e6), stdout)


def freshgraph(*arguments: object) -> Measurement:
    return measure(sys.executable, "-m", "freshgraph", *arguments)


def install_peer(environment: Path) -> Path:
    """From the pins that are named after it. Returns its Python."""
    python = environment / "bin/python"
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, environment], check=True)
    pins = Path(__file__).with_name(f"{environment.name}-requirements.txt")
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", python, "--requirement", pins], check=True)
    return python


def median(runs: list[Measurement]) -> Measurement:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


class Report:
    def __init__(self) -> None:
        self.missed: list[str] = []
        print(f"{'':50}{'freshgraph':>11}{'peak':>9}{'peer':>10}{'ratio':>8}  target", flush=True)

    def row(
        self, title: str, ours: Measurement, peer: float | None = None, ratio: float = 0, memory_gb: float = 0
    ) -> None:
        targets = {f"{ratio:g}x": peer / ours.seconds >= ratio} if peer and ratio else {}
        targets |= {f"under {memory_gb:g} GB": ours.peak_gb < memory_gb} if memory_gb else {}
        beside = f"{peer:9.2f}s{peer / ours.seconds:7.1f}x" if peer else " " * 18
        verdict = self._verdict(title, targets)
        print(f"{title:50}{ours.seconds:10.2f}s{ours.peak_gb:6.2f} GB{beside}  {verdict}", flush=True)

    def check(self, title: str, claim: str, holds: bool) -> None:
        print(f"{title:88}  {self._verdict(title, {claim: holds})}", flush=True)

    def _verdict(self, title: str, targets: dict[str, bool]) -> str:
        self.missed += [f"{title}: {target}" for target, met in targets.items() if not met]
        return ", ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets.items())
