"""A mapping of documents as the ordinary mappings that it stands for: one for each entity, and one of facts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from freshgraph.config.document import Document
from freshgraph.config.text import FACTS, source_for

_MADE = (
    *("primary_key", "predicate_mapping", "entity", "type", "derive", "filter", "each", "also", "keep"),
    *("deletes", "valid_from", "valid_to"),
)
_EVIDENCE = {
    "document": "fg:document",
    "span": "fg:span",
    "confidence": {"predicate_uri": "fg:confidence", "obj_datatype": "decimal"},
    "model": "fg:model",
}


def is_of_documents(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("extract"), dict) and "text" in value["extract"]


def text_sources(document: Document) -> Iterator[Document]:
    whole, source = document.value, str(document.value.get("source_name"))
    text = whole["extract"]["text"] if isinstance(whole["extract"]["text"], dict) else {}
    listed = text["entities"] if isinstance(text.get("entities"), dict) else {}
    named = {
        label: each for label, each in listed.items() if isinstance(each, dict) and isinstance(each.get("entity"), str)
    }
    entities = [each["entity"] for each in named.values()]
    problems = [
        *document.problems,
        *(
            document.problem((key,), f'a source of documents has no "{key}".', "Remove it.")
            for key in _MADE
            if key in whole
        ),
    ]
    # Doubts are part of reading text, so their share says nothing against a batch.
    guards = {"max_rejected": 1} | (whole["guards"] if isinstance(whole.get("guards"), dict) else {})
    shared = whole | {"primary_key": "key", "valid_from": "since", "deletes": {"kind": "error"}, "guards": guards}

    def made(name: str, gives: str, **own: Any) -> Document:
        part = {"part_of": source, "shared": True} if name != source else {}
        extract = whole["extract"] | {"text": text | {"gives": gives}}
        return replace(
            document, value=shared | {"source_name": name, "extract": extract} | part | own, problems=list(problems)
        )

    for label, each in named.items():
        mapped = {"name": each.get("name") or "schema:name"}
        name = source_for(source, entities, each["entity"])
        yield made(
            name, label, entity=each["entity"], type=each.get("type"), predicate_mapping=mapped, keep=list(_EVIDENCE)
        )
    sides = {
        f"{side}_{nth}": {"predicate_uri": f"rdf:{side}", "references": source_for(source, entities, entity)}
        for side in ("subject", "object")
        for nth, entity in enumerate(entities)
    }
    mapped = sides | _EVIDENCE | {"predicate": {"predicate_uri": "rdf:predicate", "obj_datatype": "uri"}}
    mapped |= {"since": {"predicate_uri": "schema:startDate", "obj_datatype": "date"}}
    mapped |= {"until": {"predicate_uri": "schema:endDate", "obj_datatype": "date"}, "ended_by": "fg:endedBy"}
    name = f"{source}_{FACTS}" if named else source
    yield made(name, FACTS, type="fg:Inferred", valid_to="until", predicate_mapping=mapped)
