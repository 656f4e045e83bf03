-- said: the spans of a source's woven records.
SELECT entity, source, s.*, coalesce($is_set, false) AS is_set
FROM ($spans) AS s JOIN (FROM woven WHERE source = $source) USING (_key) LEFT JOIN woven_lists USING (_key);

-- standing: spans as they stood at `_now`. Those that had ended count only where a policy replays a live record's past.
SELECT * EXCLUDE (_now, _ended) REPLACE (CASE WHEN _ended THEN until END AS until)
FROM (SELECT *, coalesce(until <= _now, false) AS _ended FROM $spans)
WHERE since <= _now AND (NOT _ended OR predicate IN $replayed);

-- while_live: the rest of that step, where there is such a policy.
QUALIFY NOT _ended OR bool_or(predicate = '' AND NOT _ended) OVER (PARTITION BY entity, source, _key);

-- live: the records that say anything then. A relationship can be older than the record that tells of it.
SELECT DISTINCT entity, source, _key FROM woven_said WHERE until IS NULL AND (predicate = '' OR link IS NOT NULL);

-- paced: with the days since the source was last seen to say anything of the record.
SELECT s.*, greatest(date_diff('day', seen._at, since), 1) AS days
FROM ($spans) AS s ASOF LEFT JOIN ($seen) AS seen ON $same_key AND since > seen._at;

-- references: the terms of each value that refers to records.
SELECT objects, unnest(string_split(objects, chr(10))) AS object
FROM (SELECT DISTINCT objects FROM (SELECT objects FROM $spans UNION ALL SELECT objects FROM woven_picks)
      WHERE starts_with(objects, '<record/') OR contains(objects, chr(10) || '<record/'));

-- followed: each such value, with entities in place of records.
SELECT objects, set_text(list(coalesce(entity, if(starts_with(object, '<record/'), '', object)))) AS value
FROM woven_references LEFT JOIN ($targets) USING (object) GROUP BY objects;

-- picks: for each field, its protected verification, or else the last decision that a steward made on it.
-- One whose predicate the mappings have replaced goes by its field's name.
WITH meant AS (
    SELECT * REPLACE (coalesce($predicates[list_position($predicates, predicate)], $predicates[list_position($fields, field)]) AS predicate)
    FROM $decisions
)
SELECT entity, predicate, objects, basis, as_of AS _at, kind, id, source, _key
FROM (SELECT * EXCLUDE (entity) FROM meant) JOIN woven_at ON records[1] = source || '/' || _key
WHERE predicate IS NOT NULL AND coalesce(as_of <= _now, true) AND entity IN (SELECT entity FROM woven_live)
QUALIFY row_number() OVER (PARTITION BY entity, predicate
                           ORDER BY kind = 'verify' AND predicate IN $protected DESC, generation DESC, id) = 1;
