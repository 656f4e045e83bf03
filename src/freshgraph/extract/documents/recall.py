"""A mapping's memory, tied to what a draft knows of erasures and reviews."""

import json
from urllib.parse import unquote

from freshgraph.compiler.cells import Kind, cell
from freshgraph.compiler.lexical import Value, iri_safe
from freshgraph.config.mapping import Mapping
from freshgraph.config.text import FACTS
from freshgraph.engine.sql import Sql
from freshgraph.extract.documents.memory import Memory
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import ERASURES
from freshgraph.ledger.reviews import latest_reviews
from freshgraph.sieve.hashes import erased_among


def memory_of(draft: Draft, mapping: Mapping, *, keeps: bool) -> Memory:
    def erased(source: str, keys: list[str]) -> set[str]:
        if not keys or source not in draft.state(ERASURES).erased_from:
            return set()
        draft.engine.load("named_keys", {"text": list(keys)})
        cells = f"SELECT {cell(Sql('text'), Kind.TEXT)} AS named FROM named_keys"
        spelt = Sql(f"SELECT {iri_safe(Value(Sql('named')))} AS _key FROM ({cells})")
        return set(map(unquote, erased_among(draft, source, spelt)))

    def approved() -> list[dict[str, str]]:
        reviews = latest_reviews(draft, f"{whole}_{FACTS}")
        rows = draft.engine.rows(f"SELECT detail FROM {reviews} WHERE kind = 'row' AND status = 'approved'")
        listed = (json.loads(detail or "{}").get("cells") or {} for (detail,) in rows)
        return [{name: each["text"] for name, each in cells.items() if each and each["text"]} for cells in listed]

    whole = mapping.part_of or mapping.source_name
    return Memory(draft.ledger.storage, whole, keeps, erased, approved, bool(draft.state(whole).rendering))
