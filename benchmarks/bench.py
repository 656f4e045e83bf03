"""What the parts of one run share, so that nothing slow is made twice."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.dataset import write_rows
from benchmarks.measure import install_peer
from benchmarks.report import Report


@dataclass
class Bench:
    report: Report
    work: Path
    """Outlives the run."""
    shared: Path
    """Lasts as long as the run."""
    scale: float
    generations: int
    reuse: bool
    _made: dict[tuple, Any] = field(default_factory=dict)

    def size(self, full: int) -> int:
        """In whole hundreds, so that 2 % is exact."""
        return max(round(full * self.scale / 100), 1) * 100

    def once[T](self, make: Callable[..., T], *arguments: object) -> T:
        """`make(bench, *arguments)`, from the first part that asked for it."""
        if (make, arguments) not in self._made:
            self._made[make, arguments] = make(self, *arguments)
        return self._made[make, arguments]

    def peer(self, name: str) -> Path:
        return self.once(_peer, name)

    def companies(self, rows: int, changed: bool = False, suffix: str = "parquet") -> Path:
        return self.once(_companies, rows, changed, suffix)


def link(file: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    to.unlink(missing_ok=True)
    os.link(file, to)


def clone(project: Path, to: Path) -> Path:
    """Parquet files are never changed in place, so the copy shares them."""

    def copy(file: str, new: str) -> None:
        (os.link if file.endswith(".parquet") else shutil.copy2)(file, new)

    return shutil.copytree(project, to, copy_function=copy)


def _peer(bench: Bench, name: str) -> Path:
    return install_peer(bench.work / name)


def _companies(bench: Bench, rows: int, changed: bool, suffix: str) -> Path:
    return write_rows(bench.shared / f"companies-{rows}-{'changed' if changed else 'first'}.{suffix}", rows, changed)
