"""Debezium events to test with, and ways to read what they left in the ledger."""

import io
import json
from collections import defaultdict
from datetime import UTC, datetime

import pyoxigraph

from tests.support.workspace import BASE, CURRENT, META

DAY = 86_400_000
START = int(datetime(2024, 3, 1, tzinfo=UTC).timestamp() * 1000)


def event(op, lsn, after=None, before=None, day=0, table="t", **source):
    source = {"db": "d", "table": table, "lsn": lsn, "ts_ms": START + day * DAY, **source}
    return json.dumps({"before": before, "after": after, "source": source, "op": op, "ts_ms": START + 9 * DAY})


def stream(ws, columns=("name",), name="crm", extract=None, **mapping):
    """Maps each column to the schema.org predicate of its name, unless `columns` says more."""
    specs = columns if isinstance(columns, dict) else dict.fromkeys(columns)
    ws.mapping(
        name,
        extract=extract or debezium(name),
        predicate_mapping={c: {"predicate_uri": f"schema:{c}", **(spec or {})} for c, spec in specs.items()},
        **mapping,
    )


def debezium(name="crm", **settings):
    return {"mode": "cdc", "format": "debezium", "path": f"data/{name}/*", **settings}


def deliver(ws, file, *lines, name="crm"):
    return ws.write(f"data/{name}/{file}", "".join(f"{line}\n" for line in lines))


def run(ws, name="crm"):
    """Into the ledger only, which is quicker than a refresh."""
    project = ws.project
    return project.quadify(name, project.extract(name)).sources[name]


def exported(ws):
    out = io.BytesIO()
    ws.project.export(out)
    return set(pyoxigraph.parse(out.getvalue(), pyoxigraph.RdfFormat.N_QUADS))


def records(ws, name="crm", quads=None):
    """Each live record's values in `current`: a text, or a sorted list of several."""
    quads, prefix = quads or exported(ws), f"{BASE}record/{name}/"
    keys = {
        quad.object: quad.subject.value.removeprefix(prefix)
        for quad in quads
        if quad.graph_name.value == META and quad.predicate.value.endswith("specializationOf")
        if quad.subject.value.startswith(prefix)
    }
    found = defaultdict(lambda: defaultdict(list))
    for quad in quads:
        if quad.graph_name.value == CURRENT and quad.subject in keys:
            found[keys[quad.subject]][quad.predicate.value.rpartition("/")[2]].append(quad.object.value)
    return {key: {p: sorted(v) if v[1:] else v[0] for p, v in values.items()} for key, values in found.items()}


def names(ws, name="crm"):
    return {key: values["name"] for key, values in records(ws, name).items()}
