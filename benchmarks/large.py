"""The ledgers of 1,000,000 and 10,000,000 records. They are slow to make, so parts take clones of them."""

from pathlib import Path

from benchmarks.bench import Bench, clone, link
from benchmarks.dataset import write_project
from benchmarks.measure import Measurement, freshgraph

SIZES = (1_000_000, 10_000_000)
CAP_GB = 4
# The engine's limit leaves room under the cap for Python, Arrow and the engine's own buffers.
SETTINGS = {"targets": {}, "memory": "2.5GB"}
WATERMARK = {"mode": "watermark", "path": "data/rows.parquet", "modified_at": "updated"}


def loaded(bench: Bench, rows: int) -> tuple[Path, Measurement]:
    """The project, and its first load under the cap."""
    write_project(project := bench.shared / f"large-{rows}", extract=WATERMARK, **SETTINGS)
    link(bench.companies(rows), project / WATERMARK["path"])
    first = freshgraph("--project", project, "refresh", cap_gb=CAP_GB)
    if bench.reuse and not (bench.work / project.name).exists():
        clone(project, bench.work / project.name)
    return project, first


def copy_of(bench: Bench, rows: int, to: Path) -> Path:
    kept = bench.work / f"large-{rows}"
    return clone(kept if bench.reuse and kept.exists() else bench.once(loaded, rows)[0], to)
