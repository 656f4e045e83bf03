-- waiting: the batch's other values for each field that has a bad one, in earlier versions or in other records.
WITH fields AS (
    SELECT DISTINCT entity, _key, predicate FROM violations JOIN judged USING (entity)
    WHERE is_new AND stops AND value <> '' AND source = $source
), stated AS (
    SELECT _key, unnest([$cells]) AS cell FROM $stored SEMI JOIN fields USING (_key)
    WHERE _generation = $generation AND _state = 'row'
)
SELECT DISTINCT * FROM (
    SELECT entity, predicate, unnest(string_split(cell.term, chr(10))) AS value FROM fields JOIN stated USING (_key)
    WHERE cell.predicate = predicate AND cell.alone AND cell.term <> ''
) ANTI JOIN (SELECT subject AS entity, predicate, object AS value FROM shaped_quads) USING (entity, predicate, value);

-- blamed: for each new violation, the cell that gave its value. Failing that, the entity's last rows in the batch,
-- with their cells for that predicate. Under a changed mapping a stored cell can be to blame too.
WITH news AS (
    SELECT entity, _key, message, if(by_other, compared, predicate) AS predicate, if(by_other, '', value) AS value
    FROM (SELECT *, compared <> '' AND NOT (entity || predicate IN (SELECT subject || predicate FROM shaped_changes)) AS by_other
          FROM violations WHERE is_new AND stops)
    JOIN judged USING (entity) WHERE source = $source
), candidates AS (
    SELECT _key, $content AS content, [$cells] AS cells, _generation = $generation AS is_fresh,
           rank() OVER (PARTITION BY _key ORDER BY _version DESC, _read_at DESC) AS nth
    FROM $stored SEMI JOIN news USING (_key) WHERE (_generation = $generation OR $anew) AND _state = 'row'
    QUALIFY row_number() OVER (PARTITION BY _key, _version, _read_at ORDER BY _generation DESC) = 1
), matched AS (
    SELECT *, list_filter(cells, lambda c: c.predicate = predicate AND (is_fresh OR c.alone)) AS stating,
           list_filter(stating, lambda c: list_contains(string_split(c.term, chr(10)), value)) AS giving
    FROM news JOIN candidates USING (_key)
    WHERE is_fresh OR entity || predicate IN (SELECT subject || predicate FROM shaped_changes)
), chosen AS (
    FROM matched WINDOW violation AS (PARTITION BY entity, predicate, value, message),
                        record AS (PARTITION BY entity, predicate, value, message, _key)
    QUALIFY if(value <> '' AND bool_or(giving <> []) OVER violation,
               nth = min(nth) FILTER (giving <> []) OVER record, nth = 1 AND (is_fresh OR stating <> []))
)
SELECT _key, content, message, unnest(coalesce(nullif(giving, []), nullif(stating, []), [NULL])) AS cell FROM chosen;

-- stops: those cells, or else their rows. A cell that is stopped already did not mend the entity on its own.
WITH marked AS (
    SELECT b.*, bool_and(coalesce(cell.alone, false) AND s._key IS NULL) OVER (PARTITION BY b._key) AS by_cell
    FROM blamed AS b
    LEFT JOIN stops AS s ON b._key = s._key AND cell.col = s.col AND cell.text IS NOT DISTINCT FROM s.value
), reasons AS (
    SELECT _key, content, concat(cell.col || ': ', message) AS reason FROM marked WHERE NOT by_cell
    UNION SELECT _key, content, concat(col, ' "', value, '": ', substr(cause, length($start) + 2))
    FROM stops JOIN (SELECT DISTINCT _key, content FROM marked WHERE NOT by_cell) USING (_key) WHERE col IS NOT NULL
)
SELECT _key, cell.col, cell.text, $start || ' ' || string_agg(DISTINCT message, ' ' ORDER BY message)
FROM marked WHERE by_cell GROUP BY _key, cell.col, cell.text
UNION ALL
SELECT _key, NULL, content, $start || ' ' || string_agg(reason, ' ' ORDER BY reason)
FROM reasons ANTI JOIN (SELECT _key, value AS content FROM stops WHERE col IS NULL) USING (_key, content)
GROUP BY _key, content;

-- let_in: why the values were stopped that someone has since approved, by entity.
SELECT entity, cause FROM $reviews JOIN (FROM judged WHERE source = $source) USING (_key)
WHERE status = 'approved' AND kind <> 'shape';

-- reviews: one for each violation that stands, under its entity's first record, unless its value was let in on purpose.
WITH standing AS (
    SELECT fingerprint(concat_ws('/', source, _key, predicate, value, message)) AS id, 'shape' AS kind, _key,
           nullif(predicate[2 : -2], '') AS col, CASE WHEN value <> '' THEN shown(value) END AS value, message AS cause,
           entity
    FROM violations JOIN (FROM judged QUALIFY row_number() OVER (PARTITION BY entity ORDER BY source, _key) = 1) USING (entity)
    WHERE source = $source
)
SELECT * EXCLUDE (entity), 'open' AS status FROM standing AS s
ANTI JOIN (FROM shape_reviews WHERE status <> 'resolved') AS r USING (id)
ANTI JOIN let_in AS a ON s.entity = a.entity AND contains(a.cause, s.cause)
UNION ALL BY NAME
SELECT * REPLACE ('resolved' AS status) FROM shape_reviews ANTI JOIN standing USING (id)
WHERE kind = 'shape' AND status = 'open' AND _key IN (SELECT _key FROM ever_judged WHERE source = $source);
