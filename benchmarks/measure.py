"""Whole commands, timed from outside."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_gb: float
    stdout: str


class Failed(Exception):
    """A command ended badly, so its part cannot go on."""


# A process's peak memory starts at its parent's, so each command gets a small parent of its own.
# That also enforces the cap. Like a container's, it is on resident memory; a rlimit would count address space.
_LAUNCHER = """
import os, subprocess, sys, threading, time
cap, counting, command = float(sys.argv[1]), sys.argv[2] == "True", sys.argv[3:]
counter = subprocess.Popen(["wc", "-l"], stdin=subprocess.PIPE) if counting else None
piped = [(os.POSIX_SPAWN_DUP2, counter.stdin.fileno(), 1)] if counter else []
began = time.perf_counter()
child = os.posix_spawn(command[0], command, os.environ, file_actions=piped)
def watch(sizes):
    while int(os.pread(sizes, 200, 0).split()[1]) * os.sysconf("SC_PAGE_SIZE") <= cap * 1e9:
        time.sleep(0.02)
    print(f"Killed at the cap of {cap:g} GB.", file=sys.stderr, flush=True)
    os.kill(child, 9)
if cap:
    threading.excepthook = lambda _: None  # The child has ended.
    threading.Thread(target=watch, args=[os.open(f"/proc/{child}/statm", os.O_RDONLY)], daemon=True).start()
_, status, usage = os.wait4(child, 0)
if counter:
    counter.communicate()
print(f"\\n{time.perf_counter() - began} {usage.ru_maxrss}", end="")
sys.exit(bool(status))
"""


def measure(*command: object, cap_gb: float = 0, count_lines: bool = False) -> Measurement:
    """A command that outgrows `cap_gb` is killed, on Linux. With `count_lines`, its output is only counted."""
    os.sync()  # The last command's unwritten pages must not slow this one.
    words = list(map(str, command))
    launcher = [sys.executable, "-c", _LAUNCHER, str(cap_gb), str(count_lines)]
    done = subprocess.run([*launcher, *words], capture_output=True, text=True)
    if done.returncode:
        raise Failed(f"{' '.join(words)[:300]} failed:\n{done.stderr[-3000:]}")
    stdout, _, figures = done.stdout.rpartition("\n")
    seconds, peak = map(float, figures.split())
    return Measurement(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9, stdout)


def freshgraph(*arguments: object, cap_gb: float = 0, count_lines: bool = False) -> Measurement:
    return measure(sys.executable, "-m", "freshgraph", *arguments, cap_gb=cap_gb, count_lines=count_lines)


def program(name: str, *arguments: object) -> Measurement:
    """One of `programs/`, which use freshgraph from Python."""
    return measure(sys.executable, "-m", f"benchmarks.programs.{name}", *arguments)


def install_peer(environment: Path) -> Path:
    """From the pins that are named after it. Returns its Python."""
    python = environment / "bin/python"
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, environment], check=True)
    pins = Path(__file__).parent / f"peers/{environment.name}-requirements.txt"
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", python, "--requirement", pins], check=True)
    return python


def median(runs: list[Measurement]) -> Measurement:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def steady(once: Callable[[], Measurement]) -> Measurement:
    """The median of three where a run is short enough for noise to matter, else one run."""
    first = once()
    return first if first.seconds > 10 else median([first, once(), once()])
