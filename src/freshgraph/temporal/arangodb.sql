-- mentions: each entity's lives, and with no times whatever else needs a vertex.
INSERT INTO mentions BY NAME
SELECT what, entity, valid_from, valid_to FROM exported WHERE what = 'entity'
UNION SELECT 'entity', if(what = 'relationship', object, entity), NULL, NULL FROM exported WHERE what IN ('relationship', 'redirect');

-- entities: one vertex for all of an entity's lives, so that edges need not change with them. One with none is never valid.
WITH lives AS (
    SELECT entity, kind, epoch_ms(valid_from) AS since,
           CASE WHEN valid_from IS NOT NULL THEN coalesce(epoch_ms(valid_to), $no_end) END AS until
    FROM ($rows)
)
SELECT md5(entity) AS _key, entity AS iri, kind, coalesce(min(since), $no_end) AS valid_from, coalesce(max(until), $no_end) AS valid_to,
       list_sort(coalesce(list({valid_from: since, valid_to: until}) FILTER (since IS NOT NULL), [])) AS lives
FROM lives GROUP BY entity, kind;

-- aliases: a key leaves out the end, so that a row which has been closed replaces its open self.
SELECT md5(concat_ws(' ', entity, alias, valid_from)) AS _key, 'entities/' || md5(entity) AS entity, alias AS iri, source, key,
       coalesce(epoch_ms(valid_from), $no_start) AS valid_from, coalesce(epoch_ms(valid_to), $no_end) AS valid_to
FROM ($rows);

-- facts: `value` is always the exact text, since ArangoDB's numbers are doubles.
SELECT md5(concat_ws(' ', entity, predicate, valid_from, datatype, coalesce(language, ''), value)) AS _key,
       'entities/' || md5(entity) AS entity, predicate, value, datatype, language,
       CASE WHEN isfinite(TRY_CAST(number AS DOUBLE)) THEN TRY_CAST(number AS DOUBLE) END AS number, epoch_ms(instant) AS instant,
       epoch_ms(valid_from) AS valid_from, coalesce(epoch_ms(valid_to), $no_end) AS valid_to
FROM ($rows);

-- relationships: the user's attributes are nested, so none can clash with ArangoDB's or ours.
SELECT md5(concat_ws(' ', entity, predicate, object, valid_from, attributes)) AS _key,
       'entities/' || md5(entity) AS _from, 'entities/' || md5(object) AS _to, predicate, attributes::JSON AS attributes,
       epoch_ms(valid_from) AS valid_from, coalesce(epoch_ms(valid_to), $no_end) AS valid_to
FROM ($rows);
