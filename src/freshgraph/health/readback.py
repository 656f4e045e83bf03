"""What a store really holds of one source: each record's latest dated graph, and its entity in `current`."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

from freshgraph import progress
from freshgraph.engine.duck import exact_name
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.quadify.dated import record_objects
from freshgraph.quadify.rendering import Rendering
from freshgraph.resolve.aliases import identities
from freshgraph.targets.protocol import Target

STEPS = steps_beside(__file__)
FACTS_PER_REQUEST = 100_000
LONGEST_LINE = 64_000_000
CSV_BUFFER = 32_000_000
THREADS = min(os.cpu_count() or 1, 8)


def read_back(draft: Draft, rendering: Rendering, target: Target, parts: list[str], until: date | None) -> None:
    """Leaves `looked_up` (n, _key, part, graph, subject) and `read_back` (n, predicate, object)."""
    engine, source, names = draft.engine, rendering.mapping.source_name, rendering.names
    prefix = names.dated_graphs(source)
    graphs = [graph for graph in target.graphs() if graph.startswith(prefix) and "sources" in parts]
    graphs = sorted(graph for graph in graphs if until is None or graph <= f"{prefix}{until}")
    folder = engine.scratch / f"read-back-{draft.now.timestamp()}"
    folder.mkdir()
    predicates = sorted({each.predicate for each in record_objects(rendering)})

    with ThreadPoolExecutor(THREADS) as pool:
        files = [folder / f"graph{n}" for n in range(1, len(graphs) + 1)]
        with progress.step(f"{source}: listing the store's records", len(graphs)) as advance:
            for _ in pool.map(target.write_subjects, graphs, files):
                advance(1)
        engine.table(
            "dated_subjects",
            STEPS["dated_subjects"],
            files=_tsv(files, "subject"),
            graphs=[f"<{graph}>" for graph in graphs] or [""],
            records=f"<{names.records(source)}",
        )
        keys = sql("SELECT _key FROM dated_subjects UNION ALL SELECT _key FROM $all", all=draft.scan(source, "aliases"))
        subjects = engine.table(
            "looked_up",
            STEPS["looked_up"],
            identities=identities(draft, rendering, source, keys),
            current=f"<{names.current}>",
            has_current="current" in parts,
        )

        size = math.ceil(FACTS_PER_REQUEST / len(predicates))
        files = [folder / f"facts{start}" for start in range(0, subjects, size)]
        with progress.step(f"{source}: reading the store", len(files)) as advance:
            waiting = []
            for index, file in enumerate(files):
                wanted = engine.value(STEPS["wanted"], first=index * size, last=(index + 1) * size - 1)
                waiting.append(pool.submit(target.write_facts, wanted, predicates, file))
                while len(waiting) > (2 * THREADS if file != files[-1] else 0):
                    waiting.pop(0).result()
                    advance(1)
    engine.view("read_back", STEPS["read_back"], files=_tsv(files, "n", "predicate", "object"), predicates=predicates)


def _tsv(files: list[Path], *columns: str) -> Sql:
    if not files:
        return Sql(f"(SELECT 0 AS file_index, {', '.join(f'NULL::VARCHAR AS {c}' for c in columns)} WHERE false)")
    # No line is longer than its file.
    longest = min(max(file.stat().st_size for file in files) + 1, LONGEST_LINE)
    return sql(
        "read_csv($files, auto_detect = false, header = true, delim = '\t', quote = '', escape = '',"
        " new_line = '\\n', hive_partitioning = false, columns = $columns,"
        " max_line_size = $longest, buffer_size = $buffer)",
        longest=longest,
        buffer=max(longest + 1, CSV_BUFFER),
        files=list(map(exact_name, files)),
        columns=Sql(str(dict.fromkeys(columns, "VARCHAR"))),
    )
