"""`quadify` against Morph-KGC and maplib, at several sizes and on other shapes."""

import json
import tempfile
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.dataset import BASE, DAYS
from benchmarks.equivalence import statements
from benchmarks.measure import Failed, Measurement, freshgraph, measure, steady
from benchmarks.peers import morph
from benchmarks.shapes import COMPANIES, OTHERS, Shape

# Rows: how many times faster than Morph-KGC and than maplib.
TARGETS = {10_000: (1, 1), 100_000: (1, 1), COMPANIES.rows: (15, 10)}


def sizes(bench: Bench, folder: Path) -> None:
    for rows, ratios in {bench.size(full): ratios for full, ratios in TARGETS.items()}.items():
        by_morph = bench.once(morph_on_companies, rows)
        times = _compare(bench, folder, COMPANIES, rows, bench.companies(rows, changed=True), by_morph, ratios)
        for series, seconds in times.items():
            bench.report.point(series, rows, seconds)


def shapes(bench: Bench, folder: Path) -> None:
    for shape in OTHERS:
        file, out = shape.write_rows(folder, rows := bench.size(shape.rows)), folder / "morph.nq"
        by_morph = morph.materialize(bench.peer("morph"), shape, file, out, DAYS[1]), out
        try:
            _compare(bench, folder, shape, rows, file, by_morph, (1, 1))
        except Failed as failure:
            bench.report.failure(f"quadify, {rows:,} rows, {shape.name}", failure)
        out.unlink()


def morph_on_companies(bench: Bench, rows: int) -> tuple[Measurement, Path]:
    """Its run, and its quads."""
    out = Path(tempfile.mkdtemp(dir=bench.shared)) / "morph.nq"
    return morph.materialize(bench.peer("morph"), COMPANIES, bench.companies(rows, changed=True), out, DAYS[1]), out


def _compare(
    bench: Bench,
    folder: Path,
    shape: Shape,
    rows: int,
    file: Path,
    by_morph: tuple[Measurement, Path],
    ratios: tuple[int, int],
) -> dict[str, float]:
    mapping, out, triples = shape.write_mapping(folder), folder / "ours.nq", folder / "maplib.nt"

    def once() -> Measurement:
        out.unlink(missing_ok=True)
        return freshgraph("quadify", mapping, file, "--date", DAYS[1], "--base", BASE, "-o", out)

    ours = steady(once)
    with out.open("rb") as stream:
        expected = sum(block.count(b"\n") for block in iter(lambda: stream.read(1 << 24), b""))
    said, times = statements(out, expected), {"quadify": ours.seconds}
    out.unlink()
    peers = {"Morph-KGC": by_morph, "maplib": (_maplib(bench, shape, file, triples), triples)}
    for (name, (peer, theirs)), ratio in zip(peers.items(), ratios, strict=True):
        bench.report.row(f"quadify, {rows:,} rows, {shape.name}: {name}", ours, peer.seconds, ratio, memory_gb=1)
        same = said.same_as(statements(theirs, expected), graphs=theirs.suffix == ".nq")
        bench.report.check(f"  {said.count:,} quads, {len(said.sample):,} compared by value", f"same as {name}'s", same)
        times[name] = peer.seconds
    triples.unlink()
    return times


def _maplib(bench: Bench, shape: Shape, file: Path, out: Path) -> Measurement:
    facts = {column: fact[:2] for column, fact in shape.facts.items()}
    described = json.dumps({"records": f"{BASE}record/crm/", "key": shape.key, "facts": facts})
    return measure(bench.peer("maplib"), Path(__file__).parent / "peers/maplib_map.py", file, out, described)
