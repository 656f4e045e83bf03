-- changed: a generation's quads that events speak of.
SELECT added, part, subject, predicate, object, lot_of(subject) AS lot FROM $changes
WHERE part = 'current' OR part = 'meta' AND predicate IN ($of, $same_as, $withdrawn, $merged_into, $ended);

-- doubtful: quads that may be added though they were there already.
SELECT DISTINCT part, subject, predicate, object FROM (FROM changed WHERE added) AS n
SEMI JOIN (FROM changed WHERE NOT added) AS r
ON n.subject = r.subject AND n.predicate = r.predicate AND (n.object = r.object OR nearly_equal(n.object, r.object));

-- without_repeats: of the doubtful quads, only those that the generation really changes.
FROM changed ANTI JOIN doubtful USING (part, subject, predicate, object)
UNION ALL
SELECT added, part, subject, predicate, object, lot FROM (
    SELECT bool_or(added) AS added, part, subject, predicate, object, lot
    FROM changed SEMI JOIN doubtful USING (part, subject, predicate, object) GROUP BY ALL
) LEFT JOIN (SELECT *, true AS held FROM held) USING (subject, predicate, object)
WHERE added <> coalesce(held, false);

-- owned_nodes: each node of an entity that has a changed one, with that entity's lot.
WITH owners AS (
    SELECT subject, object FROM nodes WHERE predicate = $subject
    UNION SELECT subject, object FROM changed_nodes WHERE predicate = $subject
)
SELECT DISTINCT subject, lot_of(object) AS lot FROM owners
WHERE object IN (SELECT object FROM owners SEMI JOIN changed_nodes USING (subject));

-- stated: for each record and node, the last source day that the generation wrote, and the valid times it gave then.
SELECT subject, max(day) AS day,
       CASE WHEN max(day) FILTER (predicate = $valid_from) = max(day)
            THEN arg_max(moment, day) FILTER (predicate = $valid_from) END AS stated_from,
       CASE WHEN max(day) FILTER (predicate = $valid_to) = max(day)
            THEN arg_max(moment, day) FILTER (predicate = $valid_to) END AS stated_to
FROM (SELECT subject, predicate, CAST(graph[-11 : -2] AS DATE) AS day,
             CASE WHEN predicate IN ($valid_from, $valid_to) THEN time_of(object) END AS moment
      FROM $changes WHERE part = 'sources' AND added)
GROUP BY subject;

-- fates: what `meta` says has become of each record.
SELECT subject, min(object) FILTER (predicate = $of AND added) AS joins,
       min(object) FILTER (predicate = $of AND NOT added) AS leaves,
       min(object) FILTER (predicate = $withdrawn AND added) AS kind_of_delete,
       bool_or(predicate = $withdrawn AND NOT added) AS was_withdrawn,
       min(object) FILTER (predicate = $merged_into AND added) AS survivor,
       min(time_of(object)) FILTER (predicate = $ended AND added) AS ended
FROM changed WHERE part = 'meta' AND predicate <> $same_as GROUP BY subject;

-- record_events: those as events. A record that is new, and does not give the entity its id, has merged with it.
WITH fated AS (
    SELECT f.*, named(subject) AS record, coalesce(joins, leaves, o.entity) AS entity, own
    FROM fates AS f LEFT JOIN owners AS o USING (subject)
), founders AS (
    SELECT *, leaves IS NULL AND coalesce(own = joins, true) AS founds FROM fated
), events AS (
    SELECT subject, record, entity, 'entity_discovered' AS type, '' AS detail, NULL::TIMESTAMP AS ended
    FROM founders WHERE joins IS NOT NULL AND founds
    UNION ALL
    SELECT subject, record, entity, if(leaves IS NULL OR retired IS NOT NULL, 'merged', 'split'),
           ',"from":' || iri_json(coalesce(leaves, own)), NULL
    FROM (FROM founders WHERE joins IS NOT NULL AND NOT founds)
    LEFT JOIN (SELECT subject AS retired FROM changed WHERE part = 'meta' AND predicate = $same_as AND added) ON retired = leaves
    UNION ALL
    SELECT subject, record, entity, 'withdrawn', concat(
               ',"delete":', CASE WHEN survivor IS NOT NULL THEN '"merged"' ELSE coalesce(kind_of_delete, '"unsaid"') END,
               ',"survivor":', coalesce(CAST(to_json(named(survivor)) AS VARCHAR), 'null')), ended
    FROM fated WHERE kind_of_delete IS NOT NULL OR survivor IS NOT NULL OR leaves IS NOT NULL AND joins IS NULL
    UNION ALL
    SELECT subject, record, entity, 'restored', '', NULL FROM fated
    WHERE was_withdrawn AND kind_of_delete IS NULL AND (leaves IS NULL OR joins IS NOT NULL)
)
SELECT entity, type, record, detail, day, lot_of(entity) AS lot,
       CASE WHEN type = 'withdrawn' THEN coalesce(if(stated_to < ended, stated_to, NULL), ended)
            WHEN type IN ('entity_discovered', 'restored') THEN stated_from END AS valid_at
FROM events LEFT JOIN stated USING (subject) WHERE entity IS NOT NULL;

-- causes: for each entity of which the generation restates just one record, that record.
SELECT entity, lot_of(entity) AS lot, named(min(subject)) AS record, min(day) AS day, min(stated_from) AS stated_from,
       min(coalesce(stated_to, ended)) AS stated_to
FROM stated JOIN owners USING (subject) LEFT JOIN fates USING (subject) GROUP BY entity HAVING count(*) = 1;

-- lines: one lot's events, in order. A relationship that is replaced ends when its successor starts.
WITH events AS (
    SELECT entity, type, '' AS predicate, record AS object, record, day, valid_at, detail FROM record_events WHERE $in_lot
    UNION ALL
    SELECT entity, type, predicate, object, record, c.day, CASE
               WHEN node IS NULL THEN if(ends AND c.stated_to <= $known, c.stated_to, c.stated_from)
               WHEN NOT ends THEN coalesce(since, c.stated_from)
               WHEN n.stated_from > since AND n.stated_from <= $known THEN n.stated_from
               WHEN least(coalesce(n.stated_to, until), c.stated_to) <= $known THEN least(coalesce(n.stated_to, until), c.stated_to)
           END, detail
    FROM ($facts) LEFT JOIN (FROM causes WHERE $in_lot) AS c USING (entity)
    LEFT JOIN (FROM stated WHERE $is_node) AS n ON n.subject = node
)
SELECT concat('{"schema":', $schema, ',"id":"', $generation, '-', fingerprint(concat(type, entity, predicate, object)), '",', $stamp,
              ',"type":"', type, '","entity":', iri_json(entity), ',"kind":"', split_part(entity, '/', -2),
              '","record":', coalesce(CAST(to_json(record) AS VARCHAR), 'null'),
              ',"source_day":', coalesce('"' || day || '"', 'null'), ',"valid_at":', time_json(valid_at), detail, '}', chr(10))
FROM events ORDER BY right(entity, 25), entity, list_position($order, type), predicate, object;
