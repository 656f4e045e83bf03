-- gathered: the statements of the batches so far. Late snapshots can each restate the same later one.
FROM gathered ANTI JOIN fresh USING (_key, _version, _read_at) UNION ALL BY NAME FROM fresh;

-- out_of_order: versions that a later day's do not outrank. What they did to `current` cannot be told afterwards.
SELECT count(*) FROM gathered AS a JOIN gathered AS b ON a._key = b._key
WHERE a._read_at < b._read_at AND a._version >= b._version;

-- days: for each day that moved `current`, the records that changed, were withdrawn or may have ended, and the values lost.
WITH steps AS (
    SELECT * EXCLUDE (_live), lag(_live, 1, false) OVER in_order AS _was_live, $before
    FROM new_revisions WHERE _ends_day WINDOW in_order AS (PARTITION BY _key ORDER BY _nth)
), advancing AS (
    SELECT *, _was_live AND $ends AS _ends
    FROM (FROM steps ANTI JOIN old_revisions USING ($columns))
    LEFT JOIN (SELECT _key, _at AS _reached FROM old_revisions WHERE _latest) USING (_key)
    WHERE _at >= greatest($since, _reached)
)
SELECT count(*) FILTER (_live), count(*) FILTER (_was_live AND NOT _live), count(*) FILTER (_ends), $going
FROM advancing GROUP BY _day;
