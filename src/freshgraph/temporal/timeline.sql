-- contested: entities whose values policy or a steward may have chosen. Any other just has its one record's spans.
SELECT entity FROM woven_known GROUP BY entity HAVING count(*) > 1 OR $replays
UNION SELECT entity FROM decided;

-- decided: from when stewards' decisions on values count.
SELECT w.entity, as_of FROM $decisions AS d JOIN woven AS w ON records[1] = source || '/' || _key WHERE predicate IS NOT NULL;

-- turns: each time at which anything about such an entity changes. Policy sees each as an entity of its own.
SELECT entity, _now, row_number() OVER in_order AS nth, lead(_now) OVER in_order AS _next,
       count(*) OVER (PARTITION BY entity) AS turns, entity || nth AS turn
FROM (SELECT entity, unnest([since, until]) AS _now FROM woven_spans SEMI JOIN contested USING (entity)
      UNION SELECT entity, as_of FROM decided)
WHERE _now IS NOT NULL WINDOW in_order AS (PARTITION BY entity ORDER BY _now);

-- at_turns: each span, once for every turn to which it matters.
(SELECT s.* EXCLUDE (nth) REPLACE (turn AS entity), _now FROM (
    SELECT s.*, unnest(range(a.nth, if(b.nth IS NULL OR predicate IN $replayed, a.turns + 1, b.nth))) AS nth
    FROM woven_spans AS s JOIN turns AS a ON s.entity = a.entity AND since = a._now
    LEFT JOIN turns AS b ON s.entity = b.entity AND until = b._now
) AS s JOIN turns USING (entity, nth));

-- chosen: what policy chose at each turn.
SELECT t.entity, predicate, object, about, _now, _next
FROM ($current) LEFT JOIN (SELECT subject, predicate, object, min(about) AS about FROM ($links) GROUP BY ALL)
     USING (subject, predicate, object)
JOIN turns AS t ON subject = turn;

-- timeline: every row, each as long as it can be.
WITH calm AS NOT MATERIALIZED ($calm), pieces AS (
    SELECT entity, predicate, unnest(string_split(value, chr(10))) AS object, about, since, until
    FROM calm WHERE value <> '' AND (is_set OR value <> objects)
    UNION ALL SELECT entity, '', '', NULL, since, until FROM woven_spans WHERE predicate = '' OR link IS NOT NULL
    UNION ALL $chosen
), described AS (
    SELECT * EXCLUDE (about, until), coalesce(until, 'infinity') AS until, CASE WHEN about IS NOT NULL THEN nullif(array_to_string(
        list_filter(string_split(about, chr(10)), lambda line: split_part(line, ' ', 1) NOT IN $structural), chr(10)), '')
        END AS attributes
    FROM pieces
), reaching AS (
    SELECT *, max(until) OVER (same ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reached,
           max(until) OVER (PARTITION BY entity, predicate, object, attributes) AS last
    FROM described WINDOW same AS (PARTITION BY entity, predicate, object, attributes ORDER BY since, until)
    QUALIFY reached IS NULL OR reached < since
)
SELECT CASE WHEN predicate = '' THEN 'entity' WHEN starts_with(object, $entities) THEN 'relationship' ELSE 'fact' END AS what,
       entity, predicate, object, attributes, since AS valid_from,
       nullif(coalesce(lead(reached) OVER (PARTITION BY entity, predicate, object, attributes ORDER BY since), last),
              'infinity') AS valid_to
FROM reaching
UNION ALL
SELECT if(starts_with(value, $entities), 'relationship', 'fact'), entity, predicate, value, NULL, since, until
FROM calm WHERE NOT is_set AND value = objects
UNION ALL SELECT 'record', entity, '', $record, NULL, since, until FROM woven_spans WHERE predicate = ''
UNION ALL SELECT 'redirect', entity, '', own, NULL, NULL, NULL FROM woven WHERE own <> entity;

-- restate: notes the entities of the woven records that are to be written afresh.
INSERT INTO restated SELECT DISTINCT entity FROM woven SEMI JOIN (FROM concerned WHERE restate) USING (source, _key);

-- differing: terms, without the constant ones of each record that has only gained later versions and was never deleted.
WITH steady AS (
    SELECT _key, [$constant] AS _constant FROM $terms
    WHERE _key NOT IN (SELECT _key FROM concerned WHERE restate AND source = $source)
    GROUP BY _key
    HAVING bool_and(_state = 'row' AND $signal = '')
       AND min(_version) FILTER (_generation > $known) > max(_version) FILTER (_generation <= $known)
       AND min(_at) FILTER (_generation > $known) >= max(_at) FILTER (_generation <= $known)
)
SELECT t.* REPLACE ($blanked) FROM $terms AS t LEFT JOIN steady USING (_key);
