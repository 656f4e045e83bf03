-- lapsed: findings about records that have changed since the sweep.
SELECT DISTINCT _key FROM known WHERE _generation > $swept;

-- repairs: what the source said, dated by the sweep and ranked just above the version that it corrects.
WITH heads AS (SELECT _key, max(_version) AS _version, max(_read_at) AS _read_at, max(_at) AS _at FROM known GROUP BY _key)
SELECT _key, greatest(h._version, $own_version) AS _version,
       greatest($read_at, h._read_at + INTERVAL 1 MICROSECOND) AS _read_at, CAST($generation AS BIGINT) AS _generation,
       greatest($at, h._at, $era_began) AS _at, CASE WHEN in_source THEN 'row' ELSE 'absent' END AS _state,
       true AS _repair, _place, _row, $cells
FROM mending AS m LEFT JOIN heads AS h USING (_key) WHERE source_slip;

-- as_batch: those statements as a batch's rows.
SELECT * REPLACE (_version - $offset AS _version), _version AS _in_era, CAST(NULL AS VARCHAR) AS _fault, 'row' AS _op FROM fresh;

-- rewritten: all that the ledger has of records on which a store slipped, and away with what only the store had.
SELECT true AS added, part, graph, subject, predicate, object FROM ledger_quads
UNION ALL
SELECT false, * FROM (SELECT unnest(surplus, recursive := true) FROM mending WHERE store_slip)
ANTI JOIN ledger_quads USING (graph, subject, predicate, object);
