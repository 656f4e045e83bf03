-- changes: what the generation adds to the judged entities, and removes. A value that is stated again is neither.
SELECT subject, predicate, object, bool_or(added) AS added FROM ($changes)
WHERE part = 'current' AND subject IN (SELECT entity FROM judged)
GROUP BY subject, predicate, object HAVING bool_or(added) <> bool_or(NOT added);

-- first_of_entity: this source's keys, less those whose entity an earlier source has too.
SELECT _key FROM judged WHERE source = $source AND entity NOT IN (SELECT entity FROM judged WHERE source < $source);

-- lots: the entities that have a shape.
SELECT subject, (row_number() OVER (ORDER BY subject) - 1) // $size AS lot
FROM (SELECT DISTINCT subject FROM shaped_facts WHERE $shaped AND subject IN (SELECT entity FROM judged));

-- in_lots: their facts, with whether each held before and holds now.
SELECT lot, subject, predicate, object, added IS NOT TRUE AS was, is_now IS NOT NULL AS is_now
FROM (SELECT DISTINCT *, true AS is_now FROM shaped_facts)
FULL JOIN (FROM shaped_changes WHERE NOT added OR predicate IN (SELECT predicate FROM shaped_facts))
    USING (subject, predicate, object)
JOIN shaped_lots USING (subject) ORDER BY lot;

-- lot: one of them.
SELECT subject, predicate, object, was, is_now FROM shaped_quads WHERE lot = $lot;

-- beside_tried: the present facts of the entities for which other values are tried.
SELECT subject, predicate, object FROM shaped_quads WHERE is_now AND subject IN (SELECT entity FROM tried);

-- none: no violations.
SELECT '' AS entity, '' AS predicate, '' AS value, '' AS message, true AS stops, '' AS compared, true AS is_new WHERE false;
