-- heads: what is known of each key.
SELECT _key, max(_version) FILTER (_state <> 'twins') AS _newest,
       max(_version) FILTER (_at < $horizon) AS _newest_archivable,
       min(_version) FILTER (_at >= $horizon) AS _oldest_recent,
       max(_version) FILTER (_repair) AS _repaired, max(_at) FILTER (_repair) AS _repaired_at,
       max(_at) FILTER (_version <= $era_foot) AS _earlier_era_at
FROM known GROUP BY _key;

-- offered: each good row, beside what is known of its key.
WITH versioned AS (
    SELECT * REPLACE ($offset + _version AS _version)
    FROM (SELECT *, $state AS _state FROM good UNION ALL BY NAME SELECT *, 'twins' AS _state FROM twins)
),
read_before AS (
    SELECT * FROM known SEMI JOIN versioned USING (_key, _version) WHERE _read_at <= $read_at
    QUALIFY row_number() OVER (PARTITION BY _key, _version ORDER BY _read_at DESC, _generation DESC) = 1
)
SELECT g._key, g._version, $read_at AS _read_at, CAST($generation AS BIGINT) AS _generation, g._state,
       g._place, g._row, $cells,
       coalesce(r._state = g._state AND NOT $cells_differ, false) AS _reread,
       -- A version that outranks a repair, or an earlier era, is not dated before it, or history would end there.
       CASE WHEN _reread THEN r._at ELSE greatest(coalesce(g._at, r._at, $read_at), h._earlier_era_at,
            CASE WHEN g._version >= h._repaired THEN h._repaired_at END) END AS _at,
       g._version < h._newest AS _stale,
       h._key IS NOT NULL AND (_stale OR g._at < $horizon OR g._version <= h._newest_archivable
                               OR h._oldest_recent < h._newest_archivable) AS _reaches_back
FROM versioned AS g
LEFT JOIN read_before AS r ON g._key = r._key AND g._version = r._version
LEFT JOIN ($heads) AS h ON g._key = h._key;

-- tombstones: an end for every stored key that the batch does not name, at the foot of the new era.
SELECT DISTINCT _key, $version AS _version, $read_at AS _read_at, CAST($generation AS BIGINT) AS _generation,
       $read_at AS _at, 'absent' AS _state
FROM known ANTI JOIN (SELECT _key FROM good UNION ALL SELECT _key FROM set_aside) USING (_key);
