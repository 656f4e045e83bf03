"""What shapes add to a watermark run: the same on a larger graph, and more for a larger change."""

import json
from pathlib import Path

from benchmarks import large
from benchmarks.bench import Bench, clone, link
from benchmarks.changes import write_change
from benchmarks.dataset import write_project
from benchmarks.measure import Measurement, freshgraph, median
from freshgraph import Project

RECORDS, CHANGES = (100_000, 1_000_000), (1000, 10_000)
SHAPES = """
    @prefix sh: <http://www.w3.org/ns/shacl#> . @prefix schema: <https://schema.org/> .
    @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
    <urn:company> sh:targetSubjectsOf schema:legalName; sh:property
        [sh:path schema:legalName; sh:maxCount 1; sh:pattern "^Company"],
        [sh:path schema:numberOfEmployees; sh:minCount 1; sh:datatype xsd:integer; sh:minInclusive 0],
        [sh:path schema:addressCountry; sh:in ("US" "DE" "FR" "GB" "JP" "BR")],
        [sh:path schema:url; sh:nodeKind sh:IRI] .
"""


def run(bench: Bench, folder: Path) -> None:
    first: Measurement | None = None
    for full in RECORDS:
        records = bench.size(full)
        write_project(plain := folder / f"plain-{full}", extract=large.WATERMARK, **large.SETTINGS)
        link(bench.companies(records), plain / large.WATERMARK["path"])
        freshgraph("--project", plain, "refresh")
        ((shaped := clone(plain, folder / f"shaped-{full}")) / "shapes").mkdir()
        (shaped / "shapes/company.ttl").write_text(SHAPES)
        for changed in map(bench.size, CHANGES[: 1 if full < max(RECORDS) else None]):
            without, within = (_changing(project, records, changed) for project in (plain, shaped))
            title = f"watermark run, {changed:,} of {records:,} records"
            bench.report.row(f"{title}, no shapes", without)
            if first and changed == bench.size(CHANGES[0]):
                bench.report.row(f"{title}, with shapes", within, first.seconds, at_most=1.5)
            else:
                bench.report.row(f"{title}, with shapes", within)
            first = first or within
    (shaped / "shapes/company.ttl").write_text(SHAPES.replace("sh:minInclusive 0", "sh:maxInclusive -1"))
    write_change(shaped, records, 5, Project(shaped).ledger.head().generation)
    found = json.loads(freshgraph("--project", shaped, "refresh", "--json").stdout)["sources"]["crm"]["rejected"]
    bench.report.check(f"  a shape that nothing meets stops {found} values", "the 5 changed", found == 5)


def _changing(project: Path, records: int, changed: int) -> Measurement:
    runs = []
    for _ in range(3):
        write_change(project, records, changed, Project(project).ledger.head().generation)
        runs.append(freshgraph("--project", project, "refresh"))
    return median(runs)
