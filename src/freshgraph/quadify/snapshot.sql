-- superseded: statements up to this snapshot that are not their key's last. Narrow, so cheap to sort.
SELECT _key, _version, _read_at, _generation
FROM earlier SEMI JOIN (SELECT hash(_key) AS _hash FROM earlier GROUP BY _hash HAVING count(*) > 1) ON hash(_key) = _hash
QUALIFY row_number() OVER (PARTITION BY _key ORDER BY _version DESC, _read_at DESC, _generation DESC) > 1;

-- before: the snapshot before this one, as far as the ledger knows.
SELECT * FROM earlier ANTI JOIN superseded USING (_key, _version, _read_at, _generation) WHERE _state <> 'absent';

-- said: this snapshot. A row set aside speaks for the key that it names.
SELECT _key, 'row' AS _state, _place, _row, $cells FROM good
UNION ALL BY NAME
SELECT _key, 'twins' AS _state, _place, _row, $cells FROM twins
UNION ALL BY NAME
SELECT DISTINCT _key, 'kept' AS _state
FROM set_aside ANTI JOIN good USING (_key) ANTI JOIN twins USING (_key) WHERE _key IS NOT NULL;

-- differences: where it departs from the one before.
SELECT coalesce(s._key, b._key) AS _key, $rank, coalesce(s._state, 'absent') AS _state, s._place, s._row, $said_cells
FROM said AS s FULL JOIN before AS b ON s._key = b._key
WHERE s._state IS DISTINCT FROM b._state OR $cells_differ;

-- timeline: every statement about the affected keys, stored or about to be.
SELECT * FROM (SELECT * FROM known UNION ALL BY NAME SELECT * FROM fresh)
QUALIFY row_number() OVER (PARTITION BY _key, _version, _read_at ORDER BY _generation DESC) = 1;

-- pins: only differences are stored, so the next snapshot relied on what is being corrected. It now says so itself.
WITH relied_on AS (
    SELECT * FROM timeline WHERE (_version, _read_at) <= $this
    QUALIFY row_number() OVER (PARTITION BY _key ORDER BY _version DESC, _read_at DESC) = 1
)
SELECT _key, $rank, coalesce(r._state, 'absent') AS _state, r._place, r._row, $cells
FROM (SELECT _key FROM corrections) ANTI JOIN (SELECT _key FROM timeline WHERE (_version, _read_at) = $next) USING (_key)
LEFT JOIN relied_on AS r USING (_key);

-- restated: the statements to store, with corrections in place of any of the same rank.
SELECT * FROM fresh ANTI JOIN corrections USING (_key, _version, _read_at)
UNION ALL BY NAME SELECT * FROM corrections;

-- matches: each readable statement that a row with no key could be, by the cells that the row does have.
-- Blanking a statement to each pattern of filled cells makes this an equi-join.
WITH patterned AS (SELECT _version, _read_at, [$filled] AS _filled, [$texts] AS _texts FROM unkeyed),
blanked AS (
    SELECT _key, _version, _read_at, _filled, [$blanked] AS _texts
    FROM timeline CROSS JOIN (SELECT DISTINCT _filled FROM patterned WHERE list_contains(_filled, true))
    WHERE _state = 'row'
)
SELECT DISTINCT _key, b._version, b._read_at, p._version AS _in_version, p._read_at AS _in_read_at
FROM blanked AS b JOIN patterned AS p USING (_filled, _texts);

-- protection: absent keys whose last readable statement does, or no longer does, match a row of this snapshot.
WITH stated AS (
    SELECT _key, _state FROM timeline WHERE (_version, _read_at) <= $this
    QUALIFY row_number() OVER (PARTITION BY _key ORDER BY _version DESC, _read_at DESC) = 1
), last_word AS (
    SELECT _key, _version, _read_at FROM timeline WHERE (_version, _read_at) < $this AND _state IN ('row', 'absent')
    QUALIFY row_number() OVER (PARTITION BY _key ORDER BY _version DESC, _read_at DESC) = 1
), protected AS (
    SELECT DISTINCT _key FROM last_word JOIN matches USING (_key, _version, _read_at)
    WHERE (_in_version, _in_read_at) = $this
)
SELECT s._key, $rank, CASE WHEN p._key IS NULL THEN 'absent' ELSE 'matched' END AS _state
FROM stated AS s LEFT JOIN protected AS p ON s._key = p._key
WHERE s._state = CASE WHEN p._key IS NULL THEN 'matched' ELSE 'absent' END;

-- losses: of the snapshot before, how many records and values there were, and how many this one drops.
SELECT count(*) FILTER (f._state = 'absent'), count(*), $per_column
FROM before AS b LEFT JOIN (SELECT * FROM fresh WHERE (_version, _read_at) = $this) AS f ON b._key = f._key;

-- last_words: each key's last statement up to a snapshot.
FROM $stored WHERE (_version, _read_at) <= $this
QUALIFY row_number() OVER (PARTITION BY _key ORDER BY _version DESC, _read_at DESC, _generation DESC) = 1;
