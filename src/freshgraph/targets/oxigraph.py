"""The embedded store. Only one process can have it open, so everyone takes turns on a lock beside it."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pyoxigraph as ox
from filelock import FileLock

from freshgraph import progress
from freshgraph.compiler.names import Names, term
from freshgraph.config.vocabulary import PREFIXES
from freshgraph.engine.sql import Sql
from freshgraph.errors import TargetMismatch, TransientError, UsageError
from freshgraph.failures import lack_of_room
from freshgraph.quadify.nquads import as_file
from freshgraph.targets.protocol import Limits, Load, Marker
from freshgraph.targets.query import Answer, answer_of, evaluate

_STORE_FILE = re.compile(r"CURRENT|IDENTITY|LOCK|LOG(\.old\.\d+)?|(MANIFEST|OPTIONS)-\d+.*|.*\.(sst|log|dbtmp)")
_WIPING = "wiping"
_COPYING, _COPIED, _MOVING = "copying", "copied", "moving"
# Below this a bulk load's fixed cost, and the small files it leaves in the store, outweigh its speed.
BULK_QUADS = 5000


class OxigraphTarget:
    limits = Limits(update_quads=100_000, bulk_from=BULK_QUADS)

    def __init__(self, path: Path) -> None:
        self.path = path
        self._open()

    def spelled(self, term: Sql) -> Sql:
        return term

    def marker(self, names: Names) -> Marker | None:
        meta = ox.NamedNode(names.meta)
        said = {str(quad.predicate): quad.object for quad in self.store.quads_for_pattern(meta, None, None, meta)}
        values: list[Any] = [said.get(term(f"fg:{name}")) for name in ("generation", "hash", "graphs")]
        return None if None in values else Marker(int(values[0].value), values[1].value, values[2].value)

    def mark(self, names: Names, marker: Marker) -> None:
        meta = f"<{names.meta}>"
        self.store.update(
            f"DELETE WHERE {{ GRAPH {meta} {{ {meta} ?p ?o }} }}; INSERT DATA {{ GRAPH {meta} {{ {meta}"
            f' fg:generation {marker.generation}; fg:hash "{marker.hash}"; fg:graphs "{marker.graphs}" }} }}',
            prefixes=PREFIXES,
        )

    def graphs(self) -> list[str]:
        return [graph.value for graph in self.store.named_graphs()]

    def holds_any(self, graphs: list[str]) -> bool:
        return any(self._has_quads(ox.NamedNode(graph)) for graph in graphs)

    def clear(self, graphs: list[str], names: Names, marker: Marker) -> None:
        ours = set(graphs)
        others = [graph for graph in self.store.named_graphs() if graph.value not in ours]
        if not any(map(self._has_quads, [ox.DefaultGraph(), *others])):
            # Nothing of anyone else's is here, and deleting files is far quicker than deleting quads.
            del self.store
            (self.path / _WIPING).touch()
            self._open()
            self.mark(names, marker)
        meta = ox.NamedNode(names.meta)
        for graph in map(ox.NamedNode, graphs):
            quads = (quad for quad in self.store.quads_for_pattern(None, None, None, graph) if quad.subject != meta)
            while triples := [f"{quad.triple} ." for quad in islice(quads, self.limits.update_quads)]:
                self.update(names, [f"GRAPH {graph} {{ {' '.join(triples)} }}"], [])
            if graph != meta:
                self.store.remove_graph(graph)

    def update(self, names: Names, removed: list[str], added: list[str]) -> None:
        self.store.update(f"DELETE DATA {{ {' '.join(removed)} }}; INSERT DATA {{ {' '.join(added)} }}")

    def add(self, names: Names, nquads: Iterable[memoryview]) -> None:
        bulk_load(self.store, nquads)

    def finish(self, names: Names, load: Load) -> None:
        if load.result.rebuilt and load.result.added >= BULK_QUADS:
            # RocksDB compacts in the background, which no short run stays open for, and stalls writes until it has.
            with progress.step(f"{load.result.target}: compacting"):
                self.store.optimize()
        self.mark(names, load.goal)

    def resume(self, names: Names) -> Load | None:
        return None

    def purge(self) -> None:
        """Oxigraph never forgets a string, so the store is replaced by a copy."""
        copy = ox.Store(folder := self.path / _COPYING)
        self.store.dump(dump := folder / "quads.nq", ox.RdfFormat.N_QUADS)
        copy.bulk_load(path=dump, lenient=True)
        dump.unlink()
        copy.optimize()
        del copy, self.store
        folder.rename(self.path / _COPIED)
        self._open()

    def query(self, sparql: str, names: Names, prefixes: dict[str, str]) -> Answer:
        return answer_of(evaluate(self.store, sparql, names.current, prefixes))

    def probe(self, names: Names) -> Iterator[str]:
        """Opening the store has tried all there is."""
        yield from ()

    def write_subjects(self, graph: str, among: str | None, file: Path) -> None:
        only = "" if among is None else f"VALUES ?s {{ {among} }}"
        self._write_answer(f"SELECT REDUCED ?s {{ {only} GRAPH <{graph}> {{ ?s ?p ?o }} }}", file)

    def write_facts(self, graph: str, subjects: str | None, predicates: list[str], file: Path) -> None:
        facts = f"GRAPH <{graph}> {{ ?s ?p ?o }}"
        if subjects is not None:
            facts = f"{{ VALUES ?s {{ {subjects} }} LATERAL {{ {facts} }} }}"
        # Each IRI in an answer costs a look-up in the store's dictionary; a number costs none.
        numbered = " ".join(f"({predicate} {n})" for n, predicate in enumerate(predicates, 1))
        known = f"OPTIONAL {{ VALUES (?p ?known) {{ {numbered} }} }}"
        self._write_answer(f"SELECT ?s (COALESCE(?known, ?p) AS ?predicate) ?o {{ {facts} {known} }}", file)

    def _write_answer(self, select: str, file: Path) -> None:
        solutions: Any = self.store.query(select)
        # Given a path, pyoxigraph would wait for this scratch file to reach the disk.
        with file.open("wb", buffering=1 << 20) as out:
            solutions.serialize(out, ox.QueryResultsFormat.TSV)

    def _has_quads(self, graph: Any) -> bool:
        return next(self.store.quads_for_pattern(None, None, None, graph), None) is not None

    def _adopt_copy(self) -> None:
        """Each step can be taken up again after a crash. The store's own folder may be a mount, so it stays."""
        if (self.path / "CURRENT").exists():
            shutil.rmtree(self.path / _COPYING, ignore_errors=True)
        if (self.path / _COPIED / "CURRENT").exists():
            for file in self.path.iterdir():
                if _STORE_FILE.fullmatch(file.name):
                    file.unlink()
            (self.path / _COPIED).rename(self.path / _MOVING)
        if (moving := self.path / _MOVING).is_dir():
            for file in moving.iterdir():
                if _STORE_FILE.fullmatch(file.name):
                    file.rename(self.path / file.name)
            moving.rmdir()

    def _open(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        self._adopt_copy()
        files = list(self.path.iterdir())
        own = [file for file in files if _STORE_FILE.fullmatch(file.name)]
        if (self.path / _WIPING).exists():
            for file in own:
                file.unlink()
            (self.path / _WIPING).unlink()
        elif any(file.name not in ("lost+found", ".gitkeep") for file in files) and not any(
            file.name in ("CURRENT", "LOCK", "LOG") for file in own
        ):
            raise UsageError(f'{self.path} holds other files. Give the target a folder of its own in "path:".')
        try:
            self.store = ox.Store(self.path)
        except OSError as error:
            if lack_of_room(error):
                raise
            raise TransientError(
                f"The store {self.path} cannot be opened: {error}. If another program has it open, close that."
            ) from error
        except RuntimeError as error:
            raise TargetMismatch(
                f"The store {self.path} is damaged ({error}). Delete that folder, and the next load fills it again."
            ) from error


@contextmanager
def open_oxigraph(path: Path) -> Iterator[OxigraphTarget]:
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f"{path.name}.lock"))
    with progress.step("Waiting for the store"):
        lock.acquire()
    try:
        target = OxigraphTarget(path)
        try:
            yield target
        finally:
            # pyoxigraph closes a store only when the last reference to it goes.
            vars(target).pop("store", None)
    finally:
        lock.release()


def bulk_load(store: ox.Store, nquads: Iterable[memoryview]) -> None:
    store.bulk_load(as_file(nquads), ox.RdfFormat.N_QUADS)
