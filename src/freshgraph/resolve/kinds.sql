-- as_known: the members as they were in an earlier generation. A record that had not moved yet was its own entity.
WITH since AS (SELECT DISTINCT n FROM $moves WHERE _generation > $known), then_ AS (
    FROM $moves SEMI JOIN since USING (n) WHERE _generation <= $known
    QUALIFY row_number() OVER (PARTITION BY n ORDER BY _generation DESC) = 1
)
FROM $members ANTI JOIN since USING (n)
UNION ALL BY NAME
SELECT n, source, _key, live, coalesce(t.slot, n) AS slot, t.own_id, coalesce(t.entity, n) AS entity, t.entity_id
FROM $members AS m SEMI JOIN since USING (n) LEFT JOIN then_ AS t USING (n) WHERE source <> '' OR t.slot IS NOT NULL;

-- followers: each record that its source merged away, in its survivor's entity, which may not have been seen yet.
-- Its own id leads there too, unless the entity that it founded goes on without it.
WITH merged AS MATERIALIZED ($merged), leaving AS MATERIALIZED (
    SELECT m.*, survivor FROM $members AS m JOIN merged USING (source, _key)
), goals AS (
    SELECT source, _key AS survivor, entity, coalesce(entity_id, $own_id) AS id
    FROM $members SEMI JOIN (SELECT source, survivor AS _key FROM merged) USING (source, _key)
), staying AS (
    SELECT DISTINCT entity FROM $members AS m SEMI JOIN leaving USING (entity) ANTI JOIN leaving USING (n)
    WHERE source <> ''
), placed AS (
    SELECT n, source, _key, live, slot, own_id, slot IN (FROM staying) AS id_stays,
           coalesce(g.id, fingerprint(source || '/' || survivor)) AS entity_id,
           coalesce(g.entity, CAST(hash(source, survivor) >> 2 AS BIGINT)) AS entity
    FROM leaving LEFT JOIN goals AS g USING (source, survivor)
)
SELECT * EXCLUDE (id_stays) REPLACE (if(id_stays, entity_id, own_id) AS own_id) FROM placed;
