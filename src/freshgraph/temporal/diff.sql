-- spellings: N-Triples terms as JSON. An IRI has nothing to escape.
CREATE OR REPLACE TEMP MACRO iri_json(term) AS coalesce('"' || term[2 : -2] || '"', 'null');
CREATE OR REPLACE TEMP MACRO time_json(ts) AS coalesce('"' || instant_text(ts) || '"', 'null');
CREATE OR REPLACE TEMP MACRO array_json(members) AS concat('[', array_to_string(list_sort(members), ','), ']');
CREATE OR REPLACE TEMP MACRO literal_json(term, suffix) AS concat(
    '{"value":', to_json(unescaped(term[2 : -2 - length(suffix)])),
    CASE WHEN suffix = '' THEN ',"datatype":"http://www.w3.org/2001/XMLSchema#string"'
         WHEN starts_with(suffix, '@') THEN ',"language":"' || suffix[2 :] || '"'
         ELSE ',"datatype":' || iri_json(suffix[3 :]) END, '}');
CREATE OR REPLACE TEMP MACRO term_json(term) AS
    CASE WHEN starts_with(term, '<') THEN '{"iri":' || iri_json(term) || '}'
         WHEN ends_with(term, '"') THEN literal_json(term, '') ELSE literal_json(term, split_part(term, '"', -1)) END;

-- statements: for each relationship, all that its rdf:Statement nodes say.
WITH by_predicate AS (SELECT subject AS node, predicate, list(object) AS terms FROM $nodes GROUP BY ALL), by_node AS (
    SELECT node, first(terms) FILTER (predicate = $subject) AS subjects, first(terms) FILTER (predicate = $object) AS objects,
           first(terms) FILTER (predicate = $predicate) AS predicates,
           min(time_of(terms[1])) FILTER (predicate = $valid_from) AS since,
           min(time_of(terms[1])) FILTER (predicate = $valid_to) AS until,
           list(iri_json(predicate) || ':' || array_json(list_transform(terms, lambda term: term_json(term))))
               FILTER (predicate NOT IN ($type, $subject, $predicate, $object)) AS attributes
    FROM by_predicate GROUP BY node
)
SELECT entity, predicate, object, min(node) AS node, min(since) AS since, max(until) AS until, array_json(list(concat(
           '{"statement":', iri_json(node), ',"attributes":{', array_to_string(list_sort(attributes), ','), '}}'))) AS said
FROM (SELECT *, unnest(objects) AS object FROM (SELECT *, unnest(predicates) AS predicate FROM (
    SELECT *, unnest(subjects) AS entity FROM by_node)))
GROUP BY entity, predicate, object;

-- fact_changes: one row for each attribute and relationship that differs. `detail` is its own part of the JSON.
SELECT subject AS entity, 'attribute_modified' AS type, predicate, '' AS object, NOT bool_or(added) AS ends,
       NULL AS node, NULL::TIMESTAMP AS since, NULL::TIMESTAMP AS until,
       concat(',"predicate":', iri_json(predicate), ',"old":', array_json(list(value) FILTER (NOT added)),
              ',"new":', array_json(list(value) FILTER (added))) AS detail
FROM (SELECT *, term_json(object) AS value FROM $quads WHERE NOT $is_edge) GROUP BY subject, predicate
UNION ALL
SELECT entity, 'relationship_' || CASE WHEN added THEN 'asserted' WHEN NOT added THEN 'terminated' ELSE 'modified' END,
       predicate, object, added IS FALSE, coalesce(now.node, was.node), coalesce(now.since, was.since),
       if(now.node IS NULL, was.until, now.until),
       concat(',"predicate":', iri_json(predicate), ',"object":', iri_json(object),
              ',"old":', coalesce(was.said, '[]'), ',"new":', coalesce(now.said, '[]'))
FROM (SELECT added, subject AS entity, predicate, object FROM $quads WHERE $is_edge)
FULL JOIN ($was) AS was USING (entity, predicate, object) FULL JOIN ($now) AS now USING (entity, predicate, object)
WHERE added IS NOT NULL OR was.said IS DISTINCT FROM now.said;

-- changed: the quads that one side has and the other has not.
SELECT true AS added, * FROM now_current ANTI JOIN was_current USING (subject, predicate, object)
UNION ALL SELECT false, * FROM was_current ANTI JOIN now_current USING (subject, predicate, object);

-- lines: those changes, and the entities that came and went, in order.
WITH records AS (
    SELECT entity, min(record) AS record FROM (FROM was_records UNION ALL FROM now_records) WHERE live GROUP BY entity
), changes AS (
    SELECT entity, 1 AS nth, type, predicate, object, detail FROM ($facts)
    UNION ALL SELECT DISTINCT entity, 0, 'entity_appeared', '', '', '' FROM now_records
    WHERE live AND entity NOT IN (SELECT entity FROM was_records WHERE live)
    UNION ALL SELECT was.entity, 2, 'entity_left', '', '', ',"into":' || iri_json(min(nullif(now.entity, was.entity)))
    FROM was_records AS was LEFT JOIN now_records AS now USING (record)
    WHERE was.live AND was.entity NOT IN (SELECT entity FROM now_records WHERE live) GROUP BY was.entity
)
SELECT concat(',', chr(10), '{"type":"', type, '","entity":', iri_json(entity), ',"kind":', to_json($kind),
              ',"record":', to_json(record), detail, '}')
FROM changes LEFT JOIN records USING (entity) ORDER BY record, entity, nth, predicate, object;
