"""How long each on-call page takes with 100 sources, two years of weekly sweeps and 100,000 open reviews."""

import random
import statistics
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

import yaml
from fastapi.testclient import TestClient

from benchmarks.report import Report
from freshgraph.api.project import Project
from freshgraph.engine.duck import open_engine
from freshgraph.engine.sql import Sql
from freshgraph.health.drift_alerts import judge_sweep
from freshgraph.ledger.draft import Draft, transact
from freshgraph.results import DRIFT, SweepCounts
from freshgraph.web.access import Visitor
from freshgraph.web.app import create_app

SOURCES = [f"source_{number:03}" for number in range(100)]
SWEEPS, RECORDS = 104, 1000


def run(report: Report, folder: Path) -> None:
    project = build(folder / "pages")
    client = TestClient(create_app(project.config.root, lambda: Visitor("bench", lambda _: True, lambda _: True)))
    first, alert = SOURCES[0], max(project.alerts(), key=lambda each: each.source)
    pages = {
        "overview": "/",
        "one of its small charts": f"/sources/{first}/chart.svg?size=small",
        "source": f"/sources/{first}",
        "its chart": f"/sources/{first}/chart.svg",
        "all alerts": "/alerts",
        "alert with its records": f"/alerts/{alert.id}",
        "its CSV": f"/alerts/{alert.id}/records.csv",
        "review queue": "/reviews",
        "its last page": "/reviews?page=2000",
        "review": f"/reviews/{project.reviews(SOURCES[-1], limit=1)[0].id}",
        "search with many hits": "/entities?q=firm",
        "search of every source in vain": "/entities?q=nowhere",
        "entity": f"/entities/{first}?key=7",
    }
    requests = {title: partial(client.get, path) for title, path in pages.items()}
    requests["acknowledging, and the page after it"] = partial(
        client.post, f"/alerts/{alert.id}/acknowledge", headers={"Sec-Fetch-Site": "same-origin"}
    )
    for title, request in requests.items():
        seconds = statistics.median(_timed(request) for _ in range(3))
        # A page feels slow after a second; people allow a search a little longer.
        limit = 2 if title.startswith("search") else 1
        report.check(f"{'page: ' + title:44}{seconds:10.2f}s", f"under {limit} s", seconds < limit)


def build(root: Path) -> Project:
    """One source is really loaded, drifts and is swept. The rest are copies, each with files of its own."""
    (root / "mappings").mkdir(parents=True)
    (root / "freshgraph.yaml").write_text("base: https://kg.example.com/\n")
    for source in SOURCES:
        mapping = {
            "source_name": source,
            "primary_key": "id",
            "extract": {"mode": "watermark", "path": "firms.csv", "modified_at": "at"},
            "predicate_mapping": {"name": "schema:name"},
        }
        (root / "mappings" / f"{source}.yaml").write_text(yaml.safe_dump(mapping))
    project = Project(root)
    for suffix, step in [("", project.refresh), (" Ltd", project.reconcile)]:
        rows = (f"{key},Firm {key}{suffix},2024-03-01T09:00:00Z\n" for key in range(RECORDS))
        (root / "firms.csv").write_text("id,name,at\n" + "".join(rows))
        step(SOURCES[0])
    with open_engine() as engine:
        transact(project.ledger, engine, partial(_multiply, project=project))
    assert project.status().open_reviews == len(SOURCES) * RECORDS
    return project


def _multiply(draft: Draft, project: Project) -> None:
    model, [real] = draft.state(SOURCES[0]), draft.health(SOURCES[0]).sweeps
    noise = random.Random(0)
    for number, source in enumerate(SOURCES):
        mapping, state, health = project.config.mapping(source), draft.state(source), draft.health(source)
        if number:
            assert model.rendering
            state.rendering = model.rendering.model_copy(update={"mapping": mapping})
            state.records, state.open_reviews, state.last_read_at = RECORDS, model.open_reviews, model.last_read_at
            for table, segments in model.tables.items():
                own_ids = f"REPLACE (fingerprint(id || '{source}') AS id)" if table == "reviews" else ""
                draft.append(source, table, Sql(f"SELECT * {own_ids} FROM {draft.read(segments)}"))
        health.sweeps = []
        for week in range(1, SWEEPS + 1):
            counts = {kind: level + noise.randint(0, 3) for kind, level in zip(DRIFT, (5, 40, 90), strict=True)}
            # Every tenth source ends on an alert.
            counts |= {"different": RECORDS} if week == SWEEPS and number % 10 == 0 else {}
            changes = {"id": week, "at": real.at - timedelta(weeks=SWEEPS - week), "alerting": counts}
            samples = dict.fromkeys(DRIFT, real.samples["different"])
            health.sweeps.append(
                real.model_copy(update=changes | {"counts": SweepCounts(**counts), "samples": samples})
            )
        judge_sweep(health, mapping, project.config.settings.alerts, health.sweeps[-1])


def _timed(request: Callable) -> float:
    began = time.perf_counter()
    request().raise_for_status()
    return time.perf_counter() - began
