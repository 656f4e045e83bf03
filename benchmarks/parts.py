"""Every part by name, in the order in which they run. Each gets the run's `Bench` and a scratch folder."""

from collections.abc import Callable
from pathlib import Path

from benchmarks import (
    as_of,
    backfill,
    documents,
    first_load,
    flat,
    interfaces,
    matching,
    memory,
    pages,
    pipeline,
    postgres,
    quadify,
    r2rml,
    scd2,
    startup,
    sweep,
    traffic,
    validation,
)
from benchmarks.bench import Bench


def _traffic(bench: Bench, folder: Path) -> None:
    for rows in traffic.SIZES:
        traffic.run(bench.report, folder / str(rows), max(bench.size(rows), traffic.CHANGED))


PARTS: dict[str, Callable[[Bench, Path], None]] = {
    "quadify.sizes": quadify.sizes,
    "quadify.shapes": quadify.shapes,
    "r2rml": r2rml.run,
    "pipeline.dlt": scd2.run,
    "pipeline.store": pipeline.run,
    "sweep": lambda bench, _: sweep.run(bench.report, pipeline.largest_project(bench)),
    "flat.size": flat.by_size,
    "flat.generations": flat.by_generations,
    "backfill.days": backfill.run,
    "backfill.startup": startup.run,
    "memory.load": memory.load_and_refresh,
    "memory.matching": memory.match,
    "interfaces": interfaces.run,
    "first_load": lambda bench, folder: first_load.run(bench.report, folder, bench.size(first_load.ROWS)),
    "traffic": _traffic,
    "matching": lambda bench, folder: matching.run(
        bench.report, folder, bench.peer("splink"), bench.size(matching.RECORDS)
    ),
    "pages": lambda bench, folder: pages.run(bench.report, folder),
    "postgres": lambda bench, folder: postgres.run(bench.report, folder, bench.scale),
    "validation": validation.run,
    "documents.accuracy": documents.accuracy,
    "documents.throughput": documents.throughput,
    "as_of": as_of.run,
}
