-- misfits: cells that do not fit, in fresh statements and in each key's last. Only the last one's still stand.
WITH unfit AS (SELECT * FROM terms WHERE _state = 'row' AND $any_unfit),
last_words AS (
    SELECT _key, _version, _read_at, _generation, true AS _standing
    FROM terms SEMI JOIN unfit USING (_key) WHERE _state IN ('row', 'absent')
    QUALIFY row_number() OVER (PARTITION BY _key ORDER BY _version DESC, _read_at DESC, _generation DESC) = 1
), found AS (
    SELECT _key, _version, _read_at, _place, _row, coalesce(_standing, false) AS _standing, unnest([$cells], recursive := true)
    FROM unfit JOIN stated USING (_key, _version, _read_at, _generation)
    LEFT JOIN last_words USING (_key, _version, _read_at, _generation)
    WHERE _standing OR _generation = $generation
)
SELECT fingerprint(concat_ws('/', $source, _key, col, value)) AS id, 'cell' AS kind, _key, _place AS place,
       _row AS row, col, left(value, 500) AS value, misfit AS cause, _version, _read_at, _standing
FROM found WHERE unfit
QUALIFY row_number() OVER (PARTITION BY id ORDER BY _standing DESC, _version, _read_at) = 1;

-- unreadable: rows set aside. One that a newer good version has overtaken no longer stands.
WITH newest AS (
    SELECT _key, max(_version) AS _newest FROM (FROM known UNION ALL BY NAME FROM fresh)
    SEMI JOIN set_aside USING (_key) WHERE _state = 'row' GROUP BY _key
)
SELECT _id AS id, 'row' AS kind, _key, _place AS place, _row AS row, _fault AS cause,
       CAST(json_object('cells', json_object($cells), 'others', $others,
                        'readings', count(*) OVER (PARTITION BY _id)) AS VARCHAR) AS detail,
       $offset + _version AS _version, $read_at AS _read_at, _at,
       NOT ($late OR $by_version AND coalesce($offset + _version < _newest, false)) AS _standing
FROM set_aside LEFT JOIN newest USING (_key)
QUALIFY row_number() OVER (PARTITION BY _id ORDER BY _key NULLS LAST) = 1;

-- with_causes: a stopped cell's is its shape's message.
SELECT s.* REPLACE (coalesce(t.cause, s.cause) AS cause) FROM seen AS s
LEFT JOIN stops AS t ON s._key = t._key AND s.col = t.col AND s.value IS NOT DISTINCT FROM t.value;

-- opened: faults that are news. One that is already history goes on record as resolved.
-- A value that was let in once and is stopped again needs another review.
SELECT s.* EXCLUDE (_standing), CASE WHEN _standing THEN 'open' ELSE 'resolved' END AS status
FROM seen AS s LEFT JOIN reviewed AS r USING (id)
WHERE r.id IS NULL OR _standing AND (r.status = 'resolved' OR r.status = 'approved' AND s.kind = 'cell');

-- overtaken: open rows for which this batch has a good version, by key or, with no key, by their other cells.
SELECT id FROM reviewed AS r JOIN good AS g USING (_key)
WHERE $offset + g._version > r._version
   OR r._read_at < $read_at AND coalesce($offset + g._version = r._version, true)
UNION ALL
SELECT id FROM reviewed WHERE _key IS NULL AND kind = 'row' AND (detail ->> 'others') IN (SELECT $others FROM fresh);

-- rejected: this batch's rows that were set aside or have a cell that does not fit, be it news or not.
SELECT (SELECT count(*) FROM seen WHERE kind = 'row') + count(DISTINCT _key) FROM (
    SELECT _key FROM seen WHERE kind = 'cell'
    UNION ALL SELECT _key FROM reviewed ANTI JOIN mended USING (id) WHERE kind = 'cell' AND status = 'open'
) SEMI JOIN good USING (_key);
