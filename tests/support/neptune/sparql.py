"""The SPARQL endpoint."""

import json

import pyoxigraph as ox

from tests.support.neptune.values import Refusal, as_stored, respelled

_LATE = b'{"code":"TimeLimitExceededException","detailedMessage":"Operation terminated (deadline exceeded)"}'


def update(store, text):
    try:
        store.update(as_stored(text))
    except SyntaxError as error:
        raise Refusal(400, "MalformedQueryException", str(error)) from None
    return b'[{"type": "UpdateEvent"}, {"type": "Commit"}]'


def query(store, form, max_rows):
    if "LATERAL" in form["query"]:
        raise Refusal(400, "MalformedQueryException", "LATERAL is not SPARQL 1.1")
    default = [ox.NamedNode(graph) for graph in form.getlist("default-graph-uri")]
    dataset = {"default_graph": default} if default else {"use_default_graph_as_union": True}
    try:
        result = store.query(form["query"], **dataset)
    except SyntaxError as error:
        raise Refusal(400, "MalformedQueryException", str(error)) from None
    if isinstance(result, ox.QueryTriples):
        return result.serialize(format=ox.RdfFormat.N_TRIPLES)
    answer = json.loads(result.serialize(format=ox.QueryResultsFormat.JSON))
    rows = answer.get("results", {}).get("bindings", [])
    for term in (term for row in rows for term in row.values() if "datatype" in term):
        term["value"] = respelled(term["datatype"], term["value"])
    body = json.dumps(answer).encode()
    return body[: len(body) // 2] + _LATE if max_rows and len(rows) > max_rows else body
