"""Sorting and joined text do not spill to disk well, so entities are woven a bounded number at a time.

A lot is the (source, _key) of whole entities' records.
"""

from freshgraph.engine.sql import Sql, joined
from freshgraph.resolve.kinds import Kind
from freshgraph.resolve.matching.components import find_components

FACTS_PER_LOT = 2_000_000


def in_lots(kind: Kind, records: Sql) -> list[Sql]:
    count = kind.engine.table(
        "projected",
        "SELECT source, _key, coalesce(entity, hash(_key) >> 1) AS lot FROM ($records)"
        " LEFT JOIN $members USING (source, _key)",
        records=records,
        members=kind.members,
    )
    lots = _lots_for(kind, count)
    return [Sql(f"SELECT source, _key FROM projected WHERE lot % {lots} = {lot}") for lot in range(lots)]


def in_lots_across(was: Kind, kind: Kind, records: Sql, *, finer: int = 1) -> list[Sql]:
    """These records with all that share an entity with them, before or after a change. Leaves those as `unsettled`."""
    engine = kind.engine
    count = engine.table("unsettled", joined((each.with_siblings(records) for each in (was, kind)), " UNION "))
    if (lots := _lots_for(kind, count * finer)) == 1:
        return [Sql("SELECT source, _key FROM unsettled")] if count else []
    engine.table(
        "unsettled",
        "SELECT source, _key, coalesce(now.entity, hash(_key) >> 1) AS now, coalesce(was.entity, now.slot) AS was"
        " FROM unsettled LEFT JOIN $was AS was USING (source, _key) LEFT JOIN $now AS now USING (source, _key)",
        was=was.members,
        now=kind.members,
    )
    moves = Sql("SELECT least(was, now) AS a, greatest(was, now) AS b FROM unsettled WHERE was <> now")
    find_components(engine, "lots", moves)
    # Records that are no members go by ranges of their ids, so that a target visits each of its pages for one lot only.
    by_id = f"CAST('0x' || left(fingerprint(source || '/' || _key), 4) AS BIGINT) * {lots} // 65536"
    engine.table(
        "unsettled",
        f"SELECT source, _key, if(was IS NULL, {by_id}, coalesce(root, now) % {lots}) AS lot"
        " FROM unsettled LEFT JOIN lots ON now = n",
    )
    return [Sql(f"SELECT source, _key FROM unsettled WHERE lot = {lot}") for lot in range(lots)]


def _lots_for(kind: Kind, records: int) -> int:
    width = max((len(each.terms) for each in kind.renderings.values()), default=0) + 1
    return records * width // FACTS_PER_LOT + 1
