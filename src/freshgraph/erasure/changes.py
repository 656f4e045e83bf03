"""Takes erased records out of every generation's changes, once no target needs those to remove them."""

import re
import uuid

from freshgraph.compiler.names import term
from freshgraph.engine.sql import Sql, any_of, sql, steps_beside
from freshgraph.erasure.scope import Quoting, Scope
from freshgraph.hashing import checksum
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.manifest import Segment

STEPS = steps_beside(__file__)


def purge_changes(draft: Draft, scope: Scope, erased_in: int) -> None:
    """Can be repeated. The caller holds the writer's lock."""
    ledger, engine = draft.ledger, draft.engine
    manifests = [ledger.manifest(number) for number in range(1, draft.head.generation + 1)]
    record = f"^<(?:{'|'.join(map(re.escape, draft.bases))})record/([^>#]+)"
    lists = {name: getattr(scope, name) or ["none"] for name in ("records", "siblings", "ids", "vanished")}
    goes = any_of([sql(STEPS["goes"], **lists), *(_quotes(each, scope) for each in scope.quoting)])

    def named(segments: list[Segment]) -> Sql:
        order = sql("$numbers[CAST(file_index AS BIGINT) + 1]", numbers=[each.generation for each in segments])
        rows = Sql(f"(SELECT *, file_index AS _nth, {order} AS _file FROM {draft.read(segments)})")
        return sql(STEPS["named"], changes=rows, record=record)

    changes = [each for manifest in manifests for each in manifest.changes]
    engine.table("vouched", "SELECT '' AS predicate, '' AS value WHERE false")
    if changes and scope.siblings:
        engine.table(
            "vouched", STEPS["vouched"], named=named(changes), specialization=term("prov:specializationOf"), **lists
        )
    fresh: dict[str, Segment] = {}
    for (nth,) in engine.rows(f"SELECT DISTINCT _nth FROM ({named(changes)}) WHERE {goes}") if changes else ():
        rest = f"SELECT added, part, graph, subject, predicate, object FROM ({named([changes[nth]])}) WHERE NOT {goes}"
        fresh[changes[nth].path] = _store_beside(draft, changes[nth], Sql(rest))

    touched = [each for manifest in manifests for each in manifest.touched]
    goes = sql("(source IS NULL OR source || '/' || _key IN $records)", **lists)
    for (nth,) in engine.rows(f"SELECT DISTINCT file_index FROM {draft.read(touched)} WHERE {goes}"):
        rest = f"FROM {draft.read([touched[nth]])} WHERE NOT {goes}"
        fresh[touched[nth].path] = _store_beside(draft, touched[nth], Sql(rest))

    # The newest first, so that a store which is behind the erasure is rebuilt from the moment that anything is missing.
    for manifest in reversed(manifests):
        if manifest.generation == erased_in or fresh.keys() & {
            each.path for each in manifest.changes + manifest.touched
        }:
            manifest.changes = [fresh.get(each.path, each) for each in manifest.changes]
            manifest.touched = [fresh.get(each.path, each) for each in manifest.touched]
            manifest.purged |= manifest.generation == erased_in
            ledger.amend(manifest)
    needed = {each.path for manifest in manifests for each in manifest.changes + manifest.touched}
    for path in (f"{folder}/{name}" for folder in ("changes", "touched") for name in ledger.storage.children(folder)):
        if path not in needed:
            ledger.storage.delete(path)


def _quotes(quoting: Quoting, scope: Scope) -> Sql:
    text = """unescaped(regexp_extract(object, '^.(.*?)(>|"(@[\\w-]+|\\^\\^<[^>]*>)?)$', 1))"""
    return sql(
        "CASE WHEN predicate = $predicate AND $own THEN coalesce($named, false) ELSE false END",
        predicate=quoting.predicate,
        own=any_of(sql("starts_with(subject, $start)", start=f"<{start}") for start in quoting.subjects),
        named=quoting.reference.spelled_in(text, scope.gone),
    )


def _store_beside(draft: Draft, segment: Segment, rows: Sql) -> Segment:
    """Even with no rows, since a generation that changed the graph must go on saying so."""
    name = f"{segment.generation:012d}-{uuid.uuid4().hex[:12]}.parquet"
    count = draft.engine.write_parquet(rows, file := draft.engine.scratch / name)
    stored = Segment(path=f"{segment.path.rpartition('/')[0]}/{name}", rows=count, sha256=checksum(file))
    draft.ledger.storage.take(file, stored.path)
    return stored
