"""Each feature through the command line, Python and a DAG's tasks. There are no targets: it shows where to look."""

import json
import os
import shutil
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

from benchmarks import cases
from benchmarks.bench import Bench, clone
from benchmarks.cases import Case
from benchmarks.measure import freshgraph, program
from benchmarks.postgres_server import postgres_server
from freshgraph import Project

# Rows of a source, records in a store, and sources.
SIZES = ((1_000, 1_000, 10), (100_000, 10_000, 100))


def run(bench: Bench, folder: Path) -> None:
    print("Python's and the tasks' times leave out start-up.", flush=True)
    with postgres_server() as server:
        os.environ["AIRFLOW_CONN_BENCH"] = database = f"{server}/postgres"
        for rows, records, sources in SIZES:
            chosen = [
                *cases.refreshes(bench, folder / "prepared", bench.size(rows), database),
                cases.many_sources(folder / "prepared/sources", max(round(sources * bench.scale), 2)),
                *cases.on_a_store(bench, folder / "prepared/store", bench.size(records)),
            ]
            _table(bench, folder, chosen)
            shutil.rmtree(folder / "prepared")


def _table(bench: Bench, folder: Path, chosen: list[Case]) -> None:
    seconds: dict[str, dict[str, float]] = {case.title: {} for case in chosen}
    written: dict[str, set[int]] = {case.title: set() for case in chosen}
    for interface in ("CLI", "Python", "task"):
        offered = [case for case in chosen if case.dags or interface != "task"]
        copies = [(case, clone(case.project, folder / interface / str(n))) for n, case in enumerate(offered)]
        times = _by_cli(copies) if interface == "CLI" else _in_process(interface, copies, folder / "cases.json")
        for case, copy in copies:
            seconds[case.title][interface] = times[case.title]
            written[case.title].add(_written(case, copy))
        shutil.rmtree(folder / interface)
    for case in chosen:
        counts = written[case.title]
        agree = {f"{min(counts):,} {case.writes} by each": len(counts) == 1 and min(counts) > 0} if case.writes else {}
        bench.report.side_by_side(case.title, seconds[case.title], agree)


def _by_cli(copies: list[tuple[Case, Path]]) -> dict[str, float]:
    times = {}
    for case, copy in copies:
        with chdir(copy):
            times[case.title] = freshgraph("--project", copy, *case.cli).seconds
    return times


def _in_process(interface: str, copies: list[tuple[Case, Path]], file: Path) -> dict[str, float]:
    file.write_text(json.dumps([asdict(case) | {"project": str(copy)} for case, copy in copies]))
    program("calling", interface, file)
    return json.loads(file.read_text())


def _written(case: Case, copy: Path) -> int:
    if case.writes == "erasures":
        return len(Project(copy).erasures())
    old, new = Project(case.project).ledger, Project(copy).ledger
    generations = range(old.head().generation + 1, new.head().generation + 1)
    return sum(change.rows for generation in generations for change in new.manifest(generation).changes)
