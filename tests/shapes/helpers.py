"""A small shaped source, and its review queue."""

import io

import pyoxigraph

from tests.promises.helpers import SIZED

HEADER = "id,name,size"
PREFIXES = "@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix schema: <https://schema.org/> .\n"
POSITIVE = '[sh:path schema:size; sh:minInclusive 0; sh:message "Le zéro"@fr, "A size is never negative."@en]'
NAMED = '[sh:path schema:name; sh:minCount 1; sh:pattern "^[a-z]"; sh:message "It needs a name."]'
WATERMARK = {"mode": "watermark", "path": "data/crm.csv", "modified_at": "at"}


def shaped(ws, *properties, **mapping):
    ws.mapping(**{"type": "schema:Thing", "predicate_mapping": SIZED} | mapping)
    return ws.write(
        "shapes/all.ttl", f"{PREFIXES}<urn:thing> sh:targetClass schema:Thing; sh:property {', '.join(properties)} ."
    )


def queue(ws):
    return [(each.kind, each.key, each.column, each.value, each.cause) for each in ws.project.reviews()]


def equals_its_export(ws):
    ws.project.export(out := io.BytesIO())
    return set(pyoxigraph.parse(out.getvalue(), pyoxigraph.RdfFormat.N_QUADS)) == ws.quads()
