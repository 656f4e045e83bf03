-- said: what a source's live records have said of each predicate, at each revision. A reference is `<record/source/key>`.
SELECT entity, source, _key, _nth, _latest, _at, unnest([$predicates]) AS predicate, unnest([$objects]) AS objects,
       unnest([$are_sets]) AS is_set
FROM woven_revisions SEMI JOIN (FROM woven_revisions WHERE _latest AND _live) USING (_key)
JOIN (FROM woven WHERE source = $source) USING (_key) LEFT JOIN woven_lists USING (_key);

-- spans: each value, from when it came until it changed. A record's only revision needs no sorting.
SELECT * EXCLUDE (_nth, _latest, _at), _at AS since, CAST(NULL AS TIMESTAMP) AS until FROM ($said)
WHERE _latest AND _nth = 1 AND objects <> ''
UNION ALL BY NAME
FROM (
    SELECT * EXCLUDE (_nth, _latest, _at), lead(since) OVER (PARTITION BY _key, predicate ORDER BY _nth) AS until FROM (
        SELECT *, max(_at) OVER so_far AS since FROM ($said) WHERE NOT (_latest AND _nth = 1)
        WINDOW so_far AS (PARTITION BY _key, predicate ORDER BY _nth)
        QUALIFY objects IS DISTINCT FROM lag(objects) OVER so_far
    )
) WHERE objects <> '' AND until IS NULL OR predicate IN $replayed;

-- paced: with the days since the source was last seen to say anything of the record.
SELECT s.*, greatest(date_diff('day', seen._at, since), 1) AS days
FROM ($spans) AS s ASOF LEFT JOIN ($seen) AS seen ON $same_key AND since > seen._at;

-- references: the terms of each value that refers to records.
SELECT objects, unnest(string_split(objects, chr(10))) AS object
FROM (SELECT objects FROM woven_said UNION SELECT objects FROM woven_picks)
WHERE starts_with(objects, '<record/') OR contains(objects, chr(10) || '<record/');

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
FROM (SELECT * EXCLUDE (entity) FROM meant) JOIN woven ON records[1] = source || '/' || _key
WHERE predicate IS NOT NULL AND entity IN (SELECT entity FROM woven_records WHERE live)
QUALIFY row_number() OVER (PARTITION BY entity, predicate
                           ORDER BY kind = 'verify' AND predicate IN $protected DESC, _generation DESC, id) = 1;
