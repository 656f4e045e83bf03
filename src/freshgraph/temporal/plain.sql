-- entities: the kind is in the IRI.
SELECT entity, split_part(entity, '/', -2) AS kind, valid_from, valid_to FROM ($rows) WHERE what = 'entity';

-- aliases: a record's IRI starts with the same base as its entity's. No database takes a NUL, so one stays encoded.
SELECT entity, alias, split_part(record, '/', 1) AS source,
       replace(readable_key(record[instr(record, '/') + 1 :]), chr(0), '%00') AS key, valid_from, valid_to
FROM (SELECT *, object[2 : -2] AS alias, CASE WHEN what = 'record'
             THEN alias[length(entity) - length(split_part(entity, '/', -2)) - length(split_part(entity, '/', -1)) :] END AS record
      FROM ($rows) WHERE what IN ('record', 'redirect'));

-- values: each `object` taken apart. `number` is text that is a number in JSON and fits Postgres' numeric.
SELECT *, CASE WHEN datatype IN $numbers AND strlen(value) <= 1000
               AND regexp_full_match(value, '-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?') THEN value END AS number
FROM (
    SELECT *, CASE WHEN suffix IS NULL THEN object[2 : -2] ELSE unescaped(object[2 : -length(suffix) - 2]) END AS value,
           CASE WHEN suffix IS NULL THEN 'uri' WHEN NOT starts_with(suffix, '^') THEN 'string'
                WHEN starts_with(suffix, '^^<' || $xsd) THEN suffix[length($xsd) + 4 : -2] ELSE suffix[4 : -2] END AS datatype,
           CASE WHEN starts_with(suffix, '@') THEN suffix[2 :] END AS language
    FROM (SELECT *, CASE WHEN starts_with(object, '"') THEN split_part(object, '"', -1) END AS suffix FROM ($rows))
);

-- facts: a date's instant is its start in UTC.
SELECT entity, predicate[2 : -2] AS predicate, value, datatype, language, number,
       CASE WHEN datatype IN ('date', 'dateTime', 'dateTimeStamp') AND regexp_matches(value, '^[0-9]{4}-')
            THEN calendar_time(utc(TRY_CAST(value AS TIMESTAMPTZ))) END AS instant, valid_from, valid_to
FROM ($values);

-- attribute_lines: each value in each distinct set of attributes.
SELECT attributes, split_part(line, ' ', 1)[2 : -2] AS name, line[instr(line, ' ') + 1 :] AS object
FROM (SELECT attributes, unnest(string_split(attributes, chr(10))) AS line
      FROM (SELECT DISTINCT attributes FROM ($rows) WHERE what = 'relationship' AND attributes IS NOT NULL));

-- relationships: attributes are a JSON object by predicate, with an array for one that has several values.
WITH members AS (
    SELECT attributes, name, count(*) AS size, string_agg(coalesce(number,
        CASE WHEN datatype = 'boolean' AND value IN ('true', 'false') THEN value END, to_json(value)::VARCHAR), ',' ORDER BY object) AS items
    FROM ($values) GROUP BY attributes, name
), documents AS (
    SELECT attributes, string_agg(to_json(name)::VARCHAR || ':' || if(size > 1, '[' || items || ']', items), ',' ORDER BY name) AS body
    FROM members GROUP BY attributes
)
SELECT entity, predicate[2 : -2] AS predicate, object[2 : -2] AS object, concat('{', body, '}') AS attributes, valid_from, valid_to
FROM (FROM ($rows) WHERE what = 'relationship') LEFT JOIN documents USING (attributes);
