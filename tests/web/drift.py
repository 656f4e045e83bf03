"""A source that drifts, for tests of the pages."""

import re
from datetime import UTC, datetime, timedelta

MARKUP = "<script>document.title='run'</script><b>Firm</b>"
STAMP = "2024-03-01T09:00:00Z"


def steady(ws, sweeps=2):
    """60 firms, loaded, and found in order by a sweep in each of the last weeks."""
    columns = {"name": "schema:name", "url": {"predicate_uri": "schema:url", "obj_datatype": "uri"}}
    extract = {"mode": "watermark", "path": "data/crm.csv", "modified_at": "updated_at"}
    ws.mapping(schedule="manual", extract=extract, predicate_mapping=columns)
    drift(ws)
    ws.project.refresh("crm")
    for weeks in range(sweeps, 0, -1):
        ws.project.reconcile("crm", date=datetime.now(UTC).date() - timedelta(weeks=weeks))


def drift(ws, changed=0, gone=0, new=0):
    """Edits that leave the timestamps alone, so that only a sweep can notice them."""
    rows = {n: [f"Firm {n}", f"https://example.com/{n}"] for n in range(1, 61 + new) if not 60 - gone < n <= 60}
    for n in range(1, changed + 1):
        rows[n][0] = {1: MARKUP, 2: "=1+1"}.get(n, f"Firm {n} Ltd")
    if changed:
        rows[1][1] = "javascript:alert(1)"
    lines = [f"{n:02},{name},{url},{'2024-02-01T09:00:00Z' if n > 60 else STAMP}\n" for n, (name, url) in rows.items()]
    ws.write("data/crm.csv", "id,name,url,updated_at\n" + "".join(lines))


def every_route(app):
    """(method, path), with a made-up value for each parameter."""
    paths = app.openapi()["paths"]
    return [(method.upper(), re.sub(r"{\w+}", "x", path)) for path, methods in paths.items() for method in methods]
