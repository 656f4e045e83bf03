"""Small sources, and ways to look at a project, for the tests of the promises."""

import subprocess
import sys

from tests.support.workspace import BASE, CURRENT, META, SCHEMA, Workspace

DAY1, DAY2, DAY3, DAY4 = (f"2024-03-0{day}" for day in range(1, 5))
SIZED = {"name": "schema:name", "size": {"predicate_uri": "schema:size", "obj_datatype": "integer"}}
WITHDRAWN = "urn:freshgraph:withdrawn"


def table(*rows, header="id,name"):
    return "\n".join([header, *rows]) + "\n"


def numbered(count, name="n", first=0):
    return [f"{number},{name}{number}" for number in range(first, first + count)]


def sibling(ws, name):
    """Another project with the same mappings, and no data or state."""
    other = Workspace(ws.root.parent / name)
    for path in (ws.root / "mappings").iterdir():
        other.write(f"mappings/{path.name}", path.read_bytes())
    return other


def watermarked(ws, name="crm", columns=None, guards=None, **extract):
    ws.mapping(
        name,
        extract={"mode": "watermark", "path": f"data/{name}.csv", "modified_at": "at", **extract},
        predicate_mapping=columns or {"name": "schema:name"},
        guards=guards or {},
    )


def poll(ws, *rows, header="id,name,at", name="crm", **options):
    """Make these rows the whole of a watermark source, and refresh it."""
    ws.write(f"data/{name}.csv", table(*rows, header=header))
    return ws.project.refresh([name], **options)


def about(ws, key, graph, source="crm"):
    """What one graph says of one record, by the last word of each predicate."""
    wanted = (f"{BASE}record/{source}/{key}", graph)
    return {
        quad.predicate.value.replace("#", ":").replace("/", ":").split(":")[-1]: quad.object.value
        for quad in ws.quads()
        if (quad.subject.value, quad.graph_name.value) == wanted
    }


def days(ws, source="crm"):
    """The days that have a graph."""
    prefix = f"{BASE}graph/source/{source}/"
    graphs = {quad.graph_name.value for quad in ws.quads()}
    return sorted(graph.removeprefix(prefix) for graph in graphs if graph.startswith(prefix))


def withdrawn(ws):
    found = (q for q in ws.quads() if (q.predicate.value, q.graph_name.value) == (WITHDRAWN, META))
    return sorted(quad.subject.value.rsplit("/", 1)[1] for quad in found)


def current(ws, predicate="name"):
    """The objects of one predicate in `current`, as terms."""
    wanted = (SCHEMA + predicate, CURRENT)
    return {quad.object for quad in ws.quads() if (quad.predicate.value, quad.graph_name.value) == wanted}


def side_by_side(ws, *commands):
    """Start each command in a process of its own, all at once, and give their outputs."""
    start = [sys.executable, "-m", "freshgraph", "--project", str(ws.root)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([*start, *command], **pipes) for command in commands]
    outputs = [process.communicate(timeout=600) for process in processes]
    assert [process.returncode for process in processes] == [0] * len(commands), outputs
    return [stdout for stdout, _ in outputs]
