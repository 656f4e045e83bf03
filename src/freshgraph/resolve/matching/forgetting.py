"""Takes erased records out of an entity's members."""

from freshgraph.engine.sql import Sql, sql
from freshgraph.ledger.manifest import ENTITY
from freshgraph.resolve.kinds import OWN_ID, Kind

# An id that other records' entity has stays behind, in a member with no source. Otherwise the whole entity goes.
_REMAINING = """
    WITH staying AS (FROM $members ANTI JOIN forgotten USING (n)),
    lasting AS (SELECT entity FROM staying WHERE source <> '')
    FROM staying WHERE source <> '' OR entity IN (FROM lasting)
    UNION ALL BY NAME
    SELECT n, '' AS source, id AS _key, false AS live, slot, id AS own_id, entity, entity_id, component
    FROM (SELECT *, $own_id AS id FROM forgotten) WHERE slot IN (FROM lasting)
"""


def forget_members(kind: Kind, records: list[str]) -> None:
    if not records:
        return
    members, engine = kind.table("members"), kind.engine
    named = "FROM $all WHERE source || '/' || _key IN $records"
    if not engine.table("forgotten", named, all=members.rows, records=records):
        return
    members.replace(sql(_REMAINING, members=members.rows, own_id=OWN_ID))
    kind.draft.rewrite(
        ENTITY + kind.name,
        "moves",
        lambda rows: Sql(f"FROM {rows} SEMI JOIN forgotten USING (n)"),
        lambda rows: Sql(f"FROM {rows} ANTI JOIN forgotten USING (n)"),
    )
