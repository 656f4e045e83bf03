"""What stays of an erased key: a keyed hash, by which later reads are kept from bringing it back."""

import secrets

from freshgraph.config.mapping import Mapping
from freshgraph.engine.sql import Sql, sql
from freshgraph.hashing import digest
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import ERASURE_SECRET, ERASURES
from freshgraph.sieve.parts import key_of_whole
from freshgraph.sieve.references import Gone, Sieve, references_in


def remember(draft: Draft, source: str, keys: list[str]) -> None:
    keep_hashes(draft, source, sql("SELECT unnest($keys) AS _key", keys=keys))
    state = draft.state(ERASURES)
    state.erased_in, state.erased_from = draft.generation, sorted({*state.erased_from, source})


def keep_hashes(draft: Draft, source: str, keys: Sql) -> None:
    if not draft.ledger.state(draft.head, ERASURES).erased_in:
        draft.ledger.storage.create(ERASURE_SECRET, secrets.token_hex(32).encode())
    draft.state(ERASURES).secret_digest = digest(_secret(draft))
    # Sorted, so that their order does not tell which are of one row.
    draft.append(ERASURES, "erased", Sql(f"SELECT DISTINCT {hash_of(draft, source)} AS hash FROM ({keys}) ORDER BY 1"))


def erased_among(draft: Draft, source: str, keys: Sql) -> list[str]:
    if source not in draft.state(ERASURES).erased_from:
        return []
    found = draft.engine.rows(
        "SELECT _key FROM (SELECT DISTINCT _key FROM ($keys)) WHERE $hash IN (FROM $erased)",
        keys=keys,
        hash=hash_of(draft, source),
        erased=draft.scan(ERASURES, "erased"),
    )
    return [key for (key,) in found]


def erased_since(draft: Draft) -> bool:
    """Whether an erasure has been committed since the draft was begun."""
    return draft.ledger.state(draft.ledger.head(), ERASURES).erased_in > draft.head.generation


def sieve_for(draft: Draft, mapping: Mapping, rows: Sql) -> Sieve | None:
    """None if a batch's rows name no erased record."""
    references, gone = references_in(mapping), Gone()
    named = [(mapping.source_name, Sql("_key")), *((r.target, Sql(f"unnest({r.keys})")) for r in references)]
    for source, key in named:
        gone.setdefault(source, []).extend(erased_among(draft, source, Sql(f"SELECT {key} AS _key FROM {rows}")))
    within = key_of_whole(draft, mapping)
    if within and (wholes := erased_among(draft, mapping.part_of or "", Sql(f"SELECT {within} AS _key FROM {rows}"))):
        # What an erased row gives later, through a new item or a new entry of `also`, is erased too.
        made = "SELECT DISTINCT _key FROM $rows WHERE $within IN $wholes"
        gone[mapping.source_name] += (
            key for (key,) in draft.engine.rows(made, rows=rows, within=within, wholes=wholes)
        )
    return Sieve(mapping.source_name, references, gone) if any(gone.values()) else None


def hash_of(draft: Draft, source: str) -> Sql:
    """Of the column `_key`."""
    return sql("left(sha256($start || _key), 32)", start=f"{_secret(draft)}/{source}/")


def _secret(draft: Draft) -> str:
    return draft.ledger.erasure_secret(draft.state(ERASURES))
