-- suspect: each key (and in watermark mode, version) with an unreadable row, or with more than one row.
SELECT $identity, count(*) - count(_fault) AS _readable FROM batch GROUP BY ALL
HAVING count(*) > 1 OR count(_fault) > 0;

-- doubtful: the rows that are unreadable or repeated, each with an id that is the same whenever it is read.
-- Of a snapshot's repeats only the highest version counts, and of exact repeats only the first.
-- A later date's file corrects an earlier one's, as it would have in a batch of its own.
WITH rows AS (
    SELECT *, $content AS _content FROM batch WHERE _fault IS NOT NULL
    UNION ALL
    (SELECT *, $content AS _content FROM batch SEMI JOIN repeated USING ($identity) WHERE _fault IS NULL
     QUALIFY rank() OVER (PARTITION BY $identity ORDER BY _version DESC NULLS LAST, $file_date DESC) = 1
         AND row_number() OVER (PARTITION BY $identity, _version, _content ORDER BY $file_date DESC, _place, _row) = 1)
), identified AS (
    SELECT *, fingerprint(concat_ws('/', $source, _key, _content,
                                    row_number() OVER (PARTITION BY _key, _content ORDER BY _place, _row))) AS _own_id
    FROM rows
)
SELECT * EXCLUDE (_own_id, _content), min(_own_id) OVER (PARTITION BY _place, _row) AS _id FROM identified;

-- judged: doubtful rows, with `_fault` on those to set aside. An approved row wins over its twins.
WITH marked AS (
    SELECT *, _key IS NOT NULL AND _id IN (SELECT id FROM approved_rows) AS _approved,
           count(*) FILTER (_fault IS NULL) OVER (PARTITION BY $identity) AS _twins
    FROM doubtful
    QUALIFY _fault IS NOT NULL OR row_number() OVER (PARTITION BY $identity ORDER BY _approved DESC, _id) = 1
         OR NOT bool_or(_approved) OVER (PARTITION BY $identity)
)
SELECT * EXCLUDE (_approved, _twins) REPLACE (
    CASE WHEN _approved THEN NULL WHEN _fault IS NOT NULL THEN _fault WHEN _twins > 1 THEN $twin_fault END AS _fault),
    _approved AND _fault IS NOT NULL AS _mended
FROM marked;

-- good: one row for each key (and in watermark mode, version).
SELECT * EXCLUDE (_fault) FROM batch ANTI JOIN overruled USING ($identity) WHERE _fault IS NULL
UNION ALL BY NAME
(SELECT * EXCLUDE (_fault, _id, _mended) FROM judged WHERE _fault IS NULL
 QUALIFY row_number() OVER (PARTITION BY $identity ORDER BY _mended DESC, _id) = 1);

-- twins: one row for each set of twins, so that a mapping without the columns they differ in can still read it.
SELECT _key, _version, min(_at) AS _at, min(_place) AS _place, arg_min(_row, _place) AS _row, $agreed
FROM set_aside WHERE _fault = $twin_fault GROUP BY _key, _version;

-- bad_events: each with an id that is the same whenever it is read. A table's rows have no lasting numbers.
SELECT *, fingerprint(concat_ws('/', $source, _place, $line, _key, _fault, $content,
                                row_number() OVER (PARTITION BY _place, $line, _fault, $content ORDER BY _row))) AS _id
FROM batch WHERE _fault IS NOT NULL;
