"""What a store really holds of one source: each record's latest dated graph, and its entity in `current`."""

import math
import os
import uuid
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from datetime import date
from pathlib import Path

from freshgraph import progress
from freshgraph.compiler.dated import node_iris, record_objects
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.duck import Engine, exact_name, text_bytes
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.quadify.nquads import dated_days
from freshgraph.resolve.kinds import entities_of
from freshgraph.targets.protocol import CutShort, Target

STEPS = steps_beside(__file__)
FACTS_PER_REQUEST = 100_000
LONGEST_LINE = 64_000_000
CSV_BUFFER = 32_000_000
# Asking for one subject costs about as much as passing five in a scan of the whole graph.
LOOK_UP_COST = 5
# Up to this many versions for each live record, scanning them all beats first finding the latest.
SHORT_HISTORY = 1.25
_FACT: tuple[str, ...] = ("subject", "predicate", "object")
THREADS = min(os.cpu_count() or 1, 8)


def read_back(
    draft: Draft, rendering: Rendering, target: Target, parts: list[str], until: date | None, links: list[str]
) -> None:
    """Leaves `looked_up` (g, _key, part, graph, subject, own) and `read_back` (g, subject, predicate, object).

    `g` numbers the graphs. The ledger's counts only choose how to read each; all that is compared is the store's.
    `links` names the relationships that have nodes in the store.
    """
    engine, source, names = draft.engine, rendering.mapping.source_name, rendering.names
    prefix, known = names.dated_graphs(source), draft.scan(source, "aliases")
    sizes = {f"{prefix}{day}": records for day, records in dated_days(draft, source).items()}
    dated = [graph for graph in {*target.graphs(), *sizes} if graph.startswith(prefix) and "sources" in parts]
    dated = sorted(graph for graph in dated if until is None or graph <= f"{prefix}{until}")
    live, scans = draft.state(source).records, target.limits.scan_records is None
    everyone = sum(draft.state(name).records for name in draft.head.sources)

    with ThreadPoolExecutor(THREADS) as pool, progress.step(f"{source}: reading the store"):
        reads = _Reads(engine, target, pool, [*dated, names.current], rendering)
        if scans and "current" in parts and everyone <= LOOK_UP_COST * live:
            reads.facts(len(dated))
        if scans and sum(sizes.values()) <= SHORT_HISTORY * live:
            files, columns = {reads.facts(g): g for g in range(len(dated))}, _FACT
        else:
            records = sql(
                "SELECT $start || _key || '>' AS record FROM $all", start=f"<{names.records(source)}", all=known
            )
            files, columns = reads.subjects([sizes.get(graph, 0) for graph in dated], records), _FACT[:1]
        reads.wait()
        engine.table(
            "listed",
            "SELECT DISTINCT $numbers[CAST(file_index AS BIGINT) + 1] AS g, subject FROM $files",
            numbers=list(files.values()) or [0],
            files=_tsv(list(files), *columns),
        )
        engine.table("dated_subjects", STEPS["dated_subjects"], records=f"<{names.records(source)}")
        keys = sql("SELECT _key FROM dated_subjects UNION ALL SELECT _key FROM $all", all=known)
        engine.table(
            "looked_up",
            STEPS["looked_up"],
            identities=entities_of(draft, rendering, source, keys),
            graphs=[f"<{graph}>" for graph in reads.graphs],
            current=len(dated),
            has_current="current" in parts,
            nodes=node_iris(links),
            has_nodes=bool(links),
        )
        for g, wanted, size in engine.rows(STEPS["demand"]):
            if g in reads.numbers:
                continue
            if scans and size and size <= LOOK_UP_COST * wanted:
                reads.facts(g)
            else:
                reads.look_up(g)
        reads.wait()
    answers = _tsv(reads.files, *_FACT)
    engine.view(
        "read_back", STEPS["read_back"], files=answers, numbers=reads.numbers or [0], predicates=reads.predicates
    )


class _Reads:
    """Requests that run side by side, each into a file of its own."""

    def __init__(self, engine: Engine, target: Target, pool: Executor, graphs: list[str], rendering: Rendering) -> None:
        self.engine, self.target, self.pool, self.graphs = engine, target, pool, graphs
        self.predicates = sorted({each.predicate for each in record_objects(rendering)})
        self.files: list[Path] = []
        self.numbers: list[int] = []
        self.running: list[Future[None]] = []

    def subjects(self, sizes: list[int], records: Sql) -> dict[Path, int]:
        """Lists the first graphs. One that is too large for that is asked which of `records` it has."""
        limit, files = self.target.limits.scan_records or math.inf, {}
        listings = {g: self._listing(g, None) for g, size in enumerate(sizes) if size <= limit}
        unlisted = [g for g in range(len(sizes)) if g not in listings]
        for g, (file, listing) in listings.items():
            try:
                listing.result()
                files[file] = g
            except CutShort:
                unlisted.append(g)
        for lot in self.engine.stream(records, rows=FACTS_PER_REQUEST) if unlisted else ():
            among = " ".join(lot.column(0).to_pylist())
            for g in unlisted:
                file, listing = self._listing(g, among)
                files[file] = g
                self.running.append(listing)
                self.wait(2 * THREADS)
        return files

    def _listing(self, g: int, among: str | None) -> tuple[Path, Future[None]]:
        file = self._new_file()
        return file, self.pool.submit(self.target.write_subjects, self.graphs[g], among, file)

    def facts(self, g: int, subjects: str | None = None) -> Path:
        file = self._new_file()
        self.running.append(self.pool.submit(self.target.write_facts, self.graphs[g], subjects, self.predicates, file))
        self.files.append(file)
        self.numbers.append(g)
        return file

    def look_up(self, g: int) -> None:
        if not self.predicates:
            return
        per_request = math.ceil(FACTS_PER_REQUEST / len(self.predicates))
        for lot in self.engine.stream(sql(STEPS["wanted"], g=g), rows=per_request):
            self.facts(g, str(text_bytes(lot.column(0))[:-1], "utf-8"))
            self.wait(2 * THREADS)

    def wait(self, leaving: int = 0) -> None:
        while len(self.running) > leaving:
            self.running.pop(0).result()

    def _new_file(self) -> Path:
        return self.engine.scratch / f"{uuid.uuid4().hex}.tsv"


def _tsv(files: list[Path], *columns: str) -> Sql:
    if not files:
        return Sql(f"(SELECT 0 AS file_index, {', '.join(f'NULL::VARCHAR AS {c}' for c in columns)} WHERE false)")
    # No line is longer than its file. DuckDB cannot split a file among threads if a line may fill a buffer.
    longest = min(max(file.stat().st_size for file in files) + 1, LONGEST_LINE)
    return sql(
        "read_csv($files, auto_detect = false, header = true, delim = '\t', quote = '', escape = '',"
        " new_line = '\\n', hive_partitioning = false, columns = $columns,"
        " max_line_size = $longest, buffer_size = $buffer, parallel = false)",
        longest=longest,
        buffer=max(longest + 1, CSV_BUFFER),
        files=list(map(exact_name, files)),
        columns=Sql(str(dict.fromkeys(columns, "VARCHAR"))),
    )
